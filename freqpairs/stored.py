"""Count once, use often: open a stored result, and suggest from it."""

import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, NoReturn

import numpy as np
import pyarrow as pa

from freqpairs.analysis.carts import Suggestions
from freqpairs.analysis.columns import ITEM_COLUMNS, THRESHOLDS, THRESHOLDS_ORDER, ResultColumns
from freqpairs.analysis.list_index import ListIndex
from freqpairs.analysis.table_rows import rows_of
from freqpairs.arrays.types import plain_type
from freqpairs.backends.base import Backend
from freqpairs.backends.paths import Path, reason
from freqpairs.errors import UsageError, printable
from freqpairs.found import Found
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.output.part_reader import PartReader, json_types, type_named
from freqpairs.io.run import Run
from freqpairs.io.source import Source
from freqpairs.options import Options, WriteOptions
from freqpairs.summary import FILE_NAME, Summary, now, read_summary

# The options that say what a result's columns are and mean.
_SHAPING = "measures", "rank_by", "segment_col", "labels", "fill", "nested", "ignore_case", "within", "ordered"
_LARGEST_SUMMARY = 64 << 20


def open_result(location: str, backend: Backend, spark: object = None) -> Found:
    """All rows are read and checked now, as a later run may replace the folder."""
    with backend.stage("read result", quiet=True):
        folder = backend.path(location)
        summary = _summary_in(folder)
        with _reading(folder):
            output, recorded = summary.output or {}, summary.options
            shaping = {name: recorded[name] for name in _SHAPING if name in recorded}
            try:
                options = Options(**Options.parse_values(shaping))
            except UsageError as error:
                raise ValueError(f"in its summary, {error}") from None
            parts = [folder / name for name in output["files"] if name.startswith("part-")]
            schema = _schema(summary, options, parts)
            order = _order(summary.command, options, schema)
            if lacking := [name for name, _ in order if name not in schema.names]:
                raise ValueError(f"its summary lacks the column {lacking[0]}")
        reader = PartReader(output["format"], schema, bool(output.get("csv_escaped_cells")), output.get("checksums"))
        mend = partial(_with_infinities, options.rankings[0], summary.baskets)
        read = partial(_tables, reader, mend if reader.format == "json" and not summary.columns else None)
        if folder.local:
            tables = backend.parallelize([[part] for part in parts]).flat_map(read)
        else:  # only the driver can open these
            tables = backend.parallelize([list(read(part)) for part in parts])
        rows = rows_of(backend, tables, schema, order)
        if summary.command != "profile" and rows.count != summary.pairs:
            raise _damaged(folder, f"it has {rows.count:,} rows, and its summary says {summary.pairs:,}")
        if _summary_in(folder) != summary:
            raise UsageError(f"the result {folder} was replaced while it was read. Try again")
    # What is written from here has a format of its own.
    kept = {name: value for name, value in recorded.items() if name not in WriteOptions.specs()}
    summary = replace(summary, options=kept).with_columns(schema)
    options = replace(options, labels=None)
    return Found(rows, _no_items, summary, Source((location,), spark=spark), options, Cleaning(is_text=False))


def suggest_from(result: Found, run: Run) -> Found:
    if result.summary.command != "recommend":
        raise UsageError(f"suggest needs a result of recommend, but this is one of {result.summary.command}")
    lists = ListIndex.of(result)

    def work(run: Run) -> Found:
        suggestions = Suggestions(lists, run)
        (carts, left_out), rows = suggestions.census(), suggestions.rows()
        none = "no cart has an item with a list of items that it lacks. Check --item-col, and that the ids are alike"
        summary = replace(
            result.summary.with_columns(rows.schema),
            command="suggest",
            baskets=carts,
            pairs=rows.count,
            left_out=left_out,
            notices=[] if rows.count else [none],
            seconds=dict(run.backend.seconds),
            input=suggestions.input.details,
            options=run.options.recorded(),
            backend=run.backend.name,
            application_id=run.backend.application_id,
            finished_at=now(),
        )
        return Found(rows, _no_items, summary, run.source, run.options, suggestions.input.cleaning)

    return run.carry_out(work)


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


def _schema(summary: Summary, options: Options, parts: list[Path]) -> pa.Schema:
    if summary.columns:
        return pa.schema((name, type_named(kind)) for name, kind in summary.columns.items())
    # The first release did not record it.
    format = (summary.output or {})["format"]
    if format == "parquet":
        import pyarrow.parquet as pq

        with _opened(parts[0]) as file:
            stored = pq.ParquetFile(file, coerce_int96_timestamp_unit="us").schema_arrow
        return pa.schema((field.name, plain_type(field.type)) for field in stored)
    if summary.command == "profile":
        return THRESHOLDS
    keys = [*ITEM_COLUMNS[summary.command], *filter(None, [options.segment_col])]
    types: dict[str, pa.DataType] = {}
    for part in parts if format == "json" else ():
        with _opened(part) as file:
            types |= json_types(file, keys)
    usual = ResultColumns.of(summary.command, options).schema
    return pa.schema((field.name, types.get(field.name, field.type)) for field in usual)


def _order(command: str, options: Options, schema: pa.Schema) -> list[tuple[str, str]]:
    if command == "suggest":
        return [(name, "ascending") for name in schema.names[: schema.names.index("rank") + 1]]
    return list(THRESHOLDS_ORDER if command == "profile" else ResultColumns.of(command, options).order)


def _tables(reader: PartReader, mend: Callable[[pa.Table], pa.Table] | None, part: Path) -> Iterator[pa.Table]:
    with _reading(part), _opened(part) as file:
        tables = reader.tables(part.name, file)
        yield from map(mend, tables) if mend else tables


def _with_infinities(rank_by: str, baskets: int, table: pa.Table) -> pa.Table:
    """The first release wrote infinity as a plain null in JSON, as it did the odds ratio of an item in every basket."""
    names, is_undefined = table.column_names, np.zeros(len(table), bool)
    for name in {"count_a", "count_b", "antecedent_count", "consequent_count"}.intersection(names[1:]):
        is_undefined |= np.asarray(table[name]) == np.asarray(table["baskets"] if "baskets" in names else baskets)
    for place, name in list(enumerate(names))[1:]:
        measure = rank_by if name == "score" else name
        if measure.startswith(("conviction", "odds_ratio")):
            cells = np.asarray(table[name].fill_null(np.inf))
            table = table.set_column(place, name, pa.array(cells, mask=is_undefined & (measure == "odds_ratio")))
    return table


def _opened(part: Path) -> IO[bytes]:
    if part.local:
        return part.open()
    with part.open() as stream:  # which cannot seek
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


def _no_items() -> NoReturn:
    raise UsageError("a stored result does not hold the frequent items. Count again to get them")
