"""Files as input: prune their partition folders, and scan the rest in the way of their format."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from freqpairs.backends.base import Backend
from freqpairs.errors import EmptyInput, UsageError, excerpt
from freqpairs.io import row_filters
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.columns import Wanted, partition_of
from freqpairs.io.files.input_files import TEXT_FORMATS, InputFile, Piece, format_of
from freqpairs.io.files.unpacking import look_into, with_member
from freqpairs.io.layouts.extra_columns import FILE_COLUMN
from freqpairs.io.layouts.times import BAD, Clock, is_typed
from freqpairs.io.tables import Input, Part, Tables, constant
from freqpairs.io.text.files import TextFiles, needs_columns
from freqpairs.lazy import cached_property
from freqpairs.options import Options
from freqpairs.stages.rows import Baskets, Counters
from freqpairs.stages.tuning import Tuning

if TYPE_CHECKING:
    from freqpairs.conditions.condition import Condition
    from freqpairs.io.typed.columnar_files import ColumnarFiles
    from freqpairs.io.typed.json_files import JsonFiles


class FileInput(Input):
    """Listed files in one of the formats that freqpairs reads itself."""

    def __init__(self, listed: list[InputFile], name: str, options: Options, tuning: Tuning, backend: Backend) -> None:
        self.name = name
        self._options = options
        self._tuning = tuning
        self._backend = backend
        # Partition folders may settle part of --where. What is left of it applies to the rows.
        files, self._condition = self._pruned(listed, row_filters.condition_of(options))
        if clock := Clock.of(options):
            files = self._in_period(files, clock)
        zips = look_into([file for file in files if file.compression == "zip"], with_member, backend)
        with_members = {file.uri: file for file in zips}
        self._files = [with_members.get(file.uri, file) for file in files]
        self._format = options.format or format_of(self._files)
        self.is_text = self._format in TEXT_FORMATS
        self.details = {"format": self._format, "files": len(files), "pruned_files": len(listed) - len(files)}
        if options.sheet and self._format != "xlsx":
            raise UsageError(f"--sheet is for workbooks, and {name} is not one")

    def schema(self) -> pa.Schema:
        return self._reader.schema()

    def lines(self, cleaning: Cleaning) -> Baskets:
        """Read text that has a basket on each line."""
        assert isinstance(self._reader, TextFiles)
        scan = self._reader.scan_lines(cleaning)
        if self._condition:
            raise needs_columns("--where", self._files[0])
        if self._options.time_col:
            raise needs_columns("--time-col", self._files[0])
        self.details |= self._reader.details
        return Baskets(scan.run(self._backend, self._tuning), False, scan.nbytes)

    def tables(self, wanted: Wanted) -> Tables:
        """Read the wanted columns, from the files or their partition folders, and filter the rows."""
        options = self._options
        condition = self._condition
        reader = self._reader
        backend = self._backend
        wanted = row_filters.needed(wanted, condition, options)
        layouts = {tuple(file.partitions) for file in self._files}
        in_folders = {name for name in wanted.names for layout in layouts if partition_of(name, layout)}
        schema = reader.columns(wanted, as_text=in_folders)
        untyped = wanted.names if self.is_text else in_folders
        where = row_filters.Where.of(condition, schema, untyped, options, backend) if condition else None
        rows = row_filters.RowFilters.of(wanted, schema, where, options, is_text=self.is_text)
        # With --fill-down no row group may be skipped, as it may hold the values that fill the rows below it.
        scan = reader.scan(wanted, schema, where.filter if where and not options.fill_down else None)
        read_stored_columns = scan.read
        block_bytes = self._tuning.table_bytes
        self.newest = self.newest or scan.newest
        # A time or a value that is bad is found later, and its message must then say which file it came from.
        time_columns = [name for name in options.time_col if name in wanted.names]
        may_have_bad_times = not all(is_typed(schema.field(name).type) for name in time_columns)
        may_have_bad_values = any(name in wanted.names for name in options.value_col)
        adds_file_name = (may_have_bad_times or may_have_bad_values) and len(self._files) > 1

        def read(pieces: Iterator[Piece]) -> Iterator[Part]:
            for piece in pieces:
                stored = read_stored_columns(iter([piece]))
                whole = (part._replace(table=_with_partitions(part.table, piece.file, wanted)) for part in stored)
                for table, counters in rows.filled(whole, block_bytes):
                    if adds_file_name:
                        table = table.append_column(FILE_COLUMN, constant(piece.file.shown, len(table)))
                    yield Part(table, counters)

        self.details |= reader.details
        parts = replace(scan, read=read).run(backend, self._tuning)
        return rows.sift(Tables(parts, schema, scan.nbytes), backend, block_bytes)

    @cached_property
    def _reader(self) -> "TextFiles | JsonFiles | ColumnarFiles":
        """The reader for the format. Each is imported only when needed, as imports take much of a small run's time."""
        options = replace(self._options, where=self._condition.text if self._condition else None)
        files, backend = self._files, self._backend
        if self._format == "xlsx":
            from freqpairs.io.text.workbooks import as_csv

            files = [as_csv(file, options.sheet, backend) for file in files]
            options = replace(options, format="csv", separator=",", encoding="utf-8", quoting="doubled")
        if self.is_text:
            return TextFiles(files, options, self._tuning, backend)
        if self._format == "json" and {key.lower() for key in dict(options.read_option)} <= {"multiline"}:
            from freqpairs.io.typed.json_files import JsonFiles

            return JsonFiles(files, options, self._tuning, backend)
        from freqpairs.io.typed.columnar_files import ColumnarFiles

        return ColumnarFiles(files, self._format, options, self._tuning, backend)

    def _pruned(
        self, files: list[InputFile], condition: "Condition | None"
    ) -> "tuple[list[InputFile], Condition | None]":
        """The files whose folders do not fail the condition, and what is left of it for their rows."""
        if condition is None:
            return files, None
        by_layout: dict[tuple[str, ...], list[InputFile]] = {}
        for file in files:
            by_layout.setdefault(tuple(file.partitions), []).append(file)
        failed: set[str] = set()
        remainders = []
        for layout, group in by_layout.items():
            on_folders, remainder = condition.split(lambda name, layout=layout: partition_of(name, layout) is not None)  # type: ignore[misc]
            remainders.append(remainder)
            if on_folders:
                failed |= {file.uri for file in group} - self._passing(group, on_folders)
        if len(failed) == len(files):
            raise EmptyInput(f"no partition folder meets --where {excerpt(condition.text)}")
        kept = [file for file in files if file.uri not in failed]
        # If the files' folders settle different parts of the condition, the rows must be tested against all of it.
        if len({remainder.text if remainder else None for remainder in remainders}) > 1:
            return kept, condition
        return kept, remainders[0]

    def _in_period(self, files: list[InputFile], clock: Clock) -> list[InputFile]:
        """The files whose partition folders have no time, or one within the period that the options select."""
        times = clock.of_folders(files)
        kept = np.flatnonzero((times <= BAD) | clock.period.meets(times, times))
        if not len(kept):
            raise EmptyInput("no partition folder is in the period")
        self.newest = int(times.max()) if times.max() > BAD else None
        return [files[index] for index in kept]

    def _passing(self, files: list[InputFile], condition: "Condition") -> set[str]:
        """The URIs of the files whose partition folders meet the condition."""
        folders = {name: partition_of(name, files[0].partitions) or "" for name in condition.columns}
        values = [pa.array([file.partitions[folder] for file in files], pa.string()) for folder in folders.values()]
        table = pa.table([*values, np.arange(len(files))], [*folders, "freqpairs_file"])
        where = row_filters.Where.of(condition, table.schema, folders, self._options, self._backend)
        if not where.filter.needs_spark:  # This spares Spark a job.
            return {files[index].uri for index in np.flatnonzero(where.filter.mask(table))}
        parts = self._backend.parallelize([[Part(table, Counters())]])
        kept = where.apply(parts, Wanted(tuple(folders)), self._backend, self._tuning.table_bytes).collect()
        return {files[index].uri for part in kept for index in part.table.column(len(folders)).to_pylist()}


def _with_partitions(table: pa.Table, file: InputFile, wanted: Wanted) -> pa.Table:
    """Add the wanted columns that come from the file's partition folders."""
    if not file.partitions:
        return table
    for place, name in enumerate(wanted.names):
        folder = partition_of(name, file.partitions)
        if folder is not None:
            table = table.add_column(place, name, constant(file.partitions[folder], len(table)))
    return table
