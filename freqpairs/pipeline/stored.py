"""Read back the folder that a run wrote, whichever release that was."""

import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa

from freqpairs.analysis.columns import ITEM_COLUMNS
from freqpairs.analysis.table_rows import rows_of
from freqpairs.arrays.types import plain_type
from freqpairs.backends.base import Backend
from freqpairs.backends.paths import Path, reason
from freqpairs.errors import UsageError, printable
from freqpairs.io.output.part_reader import PartReader, json_types, type_named
from freqpairs.options.output import WriteOptions
from freqpairs.stages.result_rows import ResultRows, SortKeys
from freqpairs.summary import FILE_NAME, Summary, read_summary

_LARGEST_SUMMARY = 64 << 20


class StoredResult:
    def __init__(self, backend: Backend, location: str) -> None:
        self._backend = backend
        self._folder = backend.path(location)
        self.summary = _summary_in(self._folder)
        self._output = self.summary.output or {}

    def reading(self) -> contextlib.AbstractContextManager[None]:
        """Report whatever does not make sense in the enclosed work as damage to the result."""
        return _reading(self._folder)

    def recorded_schema(self) -> pa.Schema | None:
        """Release 0.1.0 recorded none."""
        columns = self.summary.columns
        return pa.schema((name, type_named(kind)) for name, kind in columns.items()) if columns else None

    def inferred_schema(self, usual: pa.Schema, segment_column: str | None) -> pa.Schema:
        """The `usual` columns, with the types of items and segments that the parts themselves show."""
        if self._output["format"] == "parquet":
            import pyarrow.parquet as pq  # It is slow to load, and other formats do without it.

            with _opened(self._parts()[0]) as file:
                stored = pq.ParquetFile(file, coerce_int96_timestamp_unit="us").schema_arrow
            return pa.schema((field.name, plain_type(field.type)) for field in stored)
        types: dict[str, pa.DataType] = {}
        if self._output["format"] == "json":
            keys = [name for name in usual.names if name == segment_column or any(name in two for two in ITEM_COLUMNS)]
            for part in self._parts():
                with _opened(part) as file:
                    types |= json_types(file, keys)
        return pa.schema((field.name, types.get(field.name, field.type)) for field in usual)

    def rows(self, schema: pa.Schema, order: SortKeys, *, check_count: bool) -> ResultRows:
        """Read and check every part."""
        backend, folder, summary, output = self._backend, self._folder, self.summary, self._output
        if lacking := [name for name, _ in order if name not in schema.names]:
            raise _damaged(folder, f"its summary lacks the column {lacking[0]}")
        with self.reading():
            parts = self._parts()
        reader = PartReader(output["format"], schema, bool(output.get("csv_escaped_cells")), output.get("checksums"))
        mend = partial(_with_infinities, summary) if reader.format == "json" and not summary.columns else None
        read = partial(_tables, reader, mend)
        if folder.local:
            tables = backend.parallelize([[part] for part in parts]).flat_map(read)
        else:  # Only the driver can open these.
            tables = backend.parallelize([list(read(part)) for part in parts])
        rows = rows_of(backend, tables, schema, order)
        if check_count and rows.count != summary.pairs:
            raise _damaged(folder, f"it has {rows.count:,} rows, and its summary says {summary.pairs:,}")
        if _summary_in(folder) != summary:
            raise UsageError(f"the result {folder} was replaced while it was read. Try again")
        return rows

    def summary_for_rewriting(self, schema: pa.Schema) -> Summary:
        """The summary without its options for writing, as whatever is written from here has its own."""
        kept = {name: value for name, value in self.summary.options.items() if name not in WriteOptions.specs()}
        return replace(self.summary, options=kept).with_columns(schema)

    def _parts(self) -> list[Path]:
        return [self._folder / name for name in self._output["files"] if name.startswith("part-")]


def _summary_in(folder: Path) -> Summary:
    with _reading(folder):
        if not (folder.exists() and (folder / FILE_NAME).exists()):
            fault = f"has no {FILE_NAME}" if folder.exists() else "does not exist"
            raise UsageError(f"{folder} {fault}. Name the folder that a run wrote with --output")
        content = (folder / FILE_NAME).read(_LARGEST_SUMMARY)
    try:
        return read_summary(content)
    except UsageError as error:
        raise UsageError(f"in {folder}, {error}") from None


def _tables(reader: PartReader, mend: Callable[[pa.Table], pa.Table] | None, part: Path) -> Iterator[pa.Table]:
    with _reading(part), _opened(part) as file:
        tables = reader.tables(part.name, file)
        yield from map(mend, tables) if mend else tables


def _with_infinities(summary: Summary, table: pa.Table) -> pa.Table:
    """In JSON, release 0.1.0 wrote infinity as a plain null, as it did the odds ratio of an item in every basket."""
    names = table.column_names
    baskets = np.asarray(table["baskets"] if "baskets" in names else summary.baskets)
    is_undefined = np.zeros(len(table), bool)
    # The first column is an item or a segment, whatever it is called.
    for name in {"count_a", "count_b", "antecedent_count", "consequent_count"}.intersection(names[1:]):
        is_undefined |= np.asarray(table[name]) == baskets
    for place, name in enumerate(names[1:], start=1):
        measure = summary.options.get("rank_by", "") if name == "score" else name
        if measure.startswith(("conviction", "odds_ratio")):
            cells = np.asarray(table[name].fill_null(np.inf))
            table = table.set_column(place, name, pa.array(cells, mask=is_undefined & (measure == "odds_ratio")))
    return table


def _opened(part: Path) -> IO[bytes]:
    if part.local:
        return part.open()
    with part.open() as stream:  # A remote file is read whole, as each seek in it would be a request.
        return io.BytesIO(stream.read())


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot read the result {path}: {reason(error)}") from None
    except (ValueError, LookupError, TypeError, pa.ArrowNotImplementedError) as error:
        raise _damaged(path, printable(str(error))[:200]) from None


def _damaged(path: Path, fault: str) -> UsageError:
    return UsageError(f"the result {path} is not as it was written: {fault}. Write it again, to a new folder")
