"""Input that Spark reads as a DataFrame: the caller's own, a catalog table, or a source that `--format` names.

Its rows are those of `collect()`, and `--where` means what it means to that session. Only the terms that test the
elements of a nested log are left to the tasks, which apply them as they do for files.
"""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, ByteType, DataType, IntegerType, LongType, ShortType, StringType, StructType

from freqpairs.arrays.types import plain_type
from freqpairs.errors import UsageError
from freqpairs.io.columns import Wanted, find_column, loosely, no_column, quoted
from freqpairs.io.files.input_files import InputFile
from freqpairs.io.layouts.times import Clock
from freqpairs.io.row_filters import FILTERED, RowFilters, Where, condition_of, needed
from freqpairs.io.tables import Input, Part, Tables, in_blocks
from freqpairs.io.typed.columnar_files import ColumnarFiles
from freqpairs.io.typed.projection import ColumnPath, field_in_lists
from freqpairs.io.unnesting import Unnesting
from freqpairs.options import Options
from freqpairs.options.time import Period, written
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.catalog import described, read_table
from freqpairs.spark.frames import arrow_schema, to_tables
from freqpairs.spark.reading.filtering import checked_where
from freqpairs.stages.rows import Counters
from freqpairs.stages.tuning import Tuning

if TYPE_CHECKING:
    from freqpairs.conditions.condition import Condition
    from freqpairs.io.source import Source

# No setting, calendar or collation changes how Spark reads these types, so Arrow reads the same values.
_TYPES_READ_ALIKE = ByteType(), ShortType(), IntegerType(), LongType(), StringType()


class _Resolved(NamedTuple):
    """A column that the user named."""

    name: str  # This is how the DataFrame spells it.
    column: Column
    lists: tuple[ColumnPath, ...] = ()  # These are the lists that the path of a field goes through.


class FrameInput(Input):
    """The rows of a DataFrame, as tables for the layouts."""

    def __init__(self, source: "Source", name: str, options: Options, tuning: Tuning, backend: SparkBackend) -> None:
        if options.fill_down:
            raise UsageError(f"--fill-down needs rows in order, as a file has them, and {name} has no order")
        self.name = name
        self._tuning = tuning
        self._backend = backend
        self._options = options
        self.details = {"format": "dataframe" if source.frame is not None else options.format or "table"}
        self._frame = _frame_of(source, options, backend)
        on_rows, self._on_elements = self._split_condition(options)
        options = replace(options, where=on_rows)
        self._where = on_rows  # This is the condition that Spark is still to apply.
        pushed = self._pushed_condition(options)
        if pushed:
            self._frame = checked_where(self._frame, pushed, options.where or "")
            if pushed == options.where:
                self._where = None
        clock = Clock.of(options)
        if clock and options.period != Period():
            self._frame = self._pruned_to(clock.period, self._resolve(clock.name).column)

    def schema(self) -> pa.Schema:
        """The names of the columns, and which are lists. Real types are left out, as Arrow may lack some."""
        is_list = {field.name: isinstance(field.dataType, ArrayType) for field in self._frame.schema}
        return pa.schema((name, pa.list_(pa.null()) if is_list[name] else pa.null()) for name in self._frame.columns)

    def tables(self, wanted: Wanted) -> Tables:
        options, condition = self._options, self._on_elements
        wanted = needed(wanted, condition, options)
        tables = self._read(wanted)
        where = Where.of(condition, tables.schema, (), options, self._backend) if condition else None
        filters = RowFilters.of(wanted, tables.schema, where, options, is_text=False)
        if not filters.unnesting:
            return tables
        return filters.sift(tables, self._backend, self._tuning.table_bytes)

    def _split_condition(self, options: Options) -> "tuple[str | None, Condition | None]":
        """Split `--where` into the terms about whole rows, and those about the elements of the item's list."""
        condition = condition_of(options)
        if condition is None or not options.item_col:
            return options.where, None
        lists = self._resolve(options.item_col).lists
        item_schema = pa.schema([field_in_lists(options.item_col, pa.null(), lists)])
        unnesting = Unnesting.of(item_schema, options, condition.paths)
        if not (unnesting and unnesting.serves_condition):
            return options.where, None
        list_column = loosely(lists[0][0])
        on_rows, on_elements = condition.split(lambda name: loosely(name.split(".")[0]) != list_column)
        return on_rows.text if on_rows else None, on_elements

    def _read(self, wanted: Wanted) -> Tables:
        resolved = [self._resolve(name) for name in wanted.names]
        frame_names = [each.name for each in resolved]
        if not self._where and not wanted.others:
            direct = self._directly(dict(zip(wanted.names, frame_names, strict=True)))
            if direct is not None:
                return direct
        names = list(wanted.names)
        columns = [each.column for each in resolved]
        if wanted.others:
            others = [name for name in self._frame.columns if name not in frame_names]
            names += others
            columns += [sql.col(quoted(name)) for name in others]
        selected = self._select(columns)
        is_marked = bool(self._where)
        table_bytes = self._tuning.table_bytes

        def to_part(table: pa.Table) -> Part:
            if not is_marked:
                return Part(table.rename_columns(names), Counters())
            kept = table.select(range(len(names))).filter(np.asarray(table.column(len(names))))
            return Part(kept.rename_columns(names), Counters({FILTERED: len(table) - len(kept)}))

        types = map(plain_type, arrow_schema(selected.schema).types)
        schema = pa.schema(map(field_in_lists, wanted.names, types, (each.lists for each in resolved)))
        parts = to_tables(self._backend, selected, table_bytes).map(to_part)
        nbytes = 2 * self._backend.stored_bytes(selected, parts)
        return Tables(parts.map_partitions(lambda each: in_blocks(each, table_bytes)), schema, nbytes)

    def _select(self, columns: list[Column]) -> DataFrame:
        """The columns. With a condition, a last one marks the rows that meet it, so that a task can count the rest."""
        aliases = [f"c{index}" for index in range(len(columns))]
        aliased = [column.alias(alias) for column, alias in zip(columns, aliases, strict=True)]
        if not self._where:
            return self._frame.select(*aliased)
        checked_where(self._frame, self._where, self._where)
        marked = self._frame.select(*aliased, sql.coalesce(sql.expr(self._where), sql.lit(False)).alias("kept"))
        # The values of the other rows need not cross the JVM.
        return marked.select(*(sql.when(sql.col("kept"), sql.col(alias)).alias(alias) for alias in aliases), "kept")

    def _pushed_condition(self, options: Options) -> str | None:
        """The part of the condition that Spark applies as it reads, so that the rows that fail it are never counted."""
        condition = condition_of(options)
        if condition is None:
            return None
        # Only a source such as Delta or JDBC knows what a condition lets it skip, and only a filter is a quick join.
        if options.format or condition.has_subquery:
            return condition.text
        if not options.table:
            return None
        partitions = [
            each.name for each in self._backend.session.catalog.listColumns(options.table) if each.isPartition
        ]
        on_partitions, _ = condition.split(lambda name: find_column(name, partitions, self.name) is not None)
        return on_partitions.text if on_partitions else None

    def _pruned_to(self, period: Period, time: Column) -> DataFrame:
        """Let Spark prune by the period. Its ends are cut to the column's type, so the tasks apply it again."""
        time_type = self._frame.select(time).schema[0].dataType
        if time_type.typeName() not in ("timestamp", "timestamp_ntz", "date"):
            return self._frame
        # An end that was left open is replaced by the time itself, which always lies within it.
        since, until = (
            time if end == open_end else sql.lit(written(end)).cast(time_type)
            for end, open_end in zip(period, Period(), strict=True)
        )
        return self._frame.where(time.isNull() | time.between(since, until))

    def _resolve(self, name: str) -> _Resolved:
        names = self._frame.columns
        index = find_column(name, names, self.name)
        if index is not None:
            return _Resolved(names[index], sql.col(quoted(names[index])))
        if "." in name:
            if field := self._field_of_structs(name):
                return field
            with contextlib.suppress(AnalysisException):  # Spark also knows other paths, such as to a map's value.
                return _Resolved(name, self._frame[name])
        raise no_column(name, names, self.name)

    def _field_of_structs(self, name: str) -> _Resolved | None:
        """Follow a name such as `events.item` through structs, and through lists of them."""
        column_type: DataType = self._frame.schema
        column = None
        path: ColumnPath = ()
        lists: list[ColumnPath] = []
        for part in name.split("."):
            while isinstance(column_type, ArrayType):
                column_type = column_type.elementType
                lists.append(path)
            if not isinstance(column_type, StructType):
                return None
            index = find_column(part, column_type.names, self.name)
            if index is None:
                return None
            field = column_type.fields[index]
            column = (
                sql.col(quoted(field.name)) if column is None else _field_inside_lists(column, field.name, len(lists))
            )
            path = (*path, field.name)
            column_type = field.dataType
        return None if column is None else _Resolved(name, column, tuple(lists))

    def _directly(self, frame_names: dict[str, str]) -> Tables | None:
        """Have the tasks read the DataFrame's Parquet themselves, but only where that surely gives the same rows.

        `frame_names` maps each wanted name to the DataFrame's spelling of it.
        """
        wanted = Wanted(tuple(frame_names.values()))
        fields = [field for field in self._frame.schema if field.name in wanted.names]
        if len(fields) != len(frame_names):
            return None
        if any(field.metadata or not _reads_alike(field.dataType) for field in fields):
            return None
        # Spark lists a summary of the other files' footers, but reads no rows from it.
        listed = map(InputFile.of, self._backend.plain_parquet(self._frame))
        files = [file for file in listed if not file.name.startswith(("_metadata", "_common_metadata"))]
        if not files:
            return None
        reader = ColumnarFiles(files, "parquet", Options(), self._tuning, self._backend)
        try:
            schema = reader.columns(wanted, ())
        except UsageError:  # A file may lack a column that was added later, which Spark fills with nulls.
            return None
        scan = reader.scan(wanted, schema, None)
        # Every file must store each column under exactly the DataFrame's name and type.
        type_of = {field.name: plain_type(field.type) for field in arrow_schema(StructType(fields))}
        paths = tuple((name,) for name in wanted.names)
        types = tuple(type_of[name] for name in wanted.names)
        for piece in scan.pieces:
            if piece.columns.projection.paths != paths or piece.columns.projection.types != types:
                return None
        names = list(frame_names)
        table_bytes = self._tuning.table_bytes

        def renamed(parts: Iterator[Part]) -> Iterable[Part]:
            return in_blocks((Part(part.table.rename_columns(names), part.counters) for part in parts), table_bytes)

        parts = scan.run(self._backend, self._tuning).map_partitions(renamed)
        return Tables(parts, pa.schema(zip(names, schema.types, strict=True)), scan.nbytes)


def stored_at(source: "Source", options: Options, backend: SparkBackend) -> list[str]:
    """The files and folders behind the source, as far as they can be known."""
    frame = _frame_of(source, options, backend)
    locations = backend.stored_at(frame)
    if options.table:
        folder = described(backend.session, options.table).get("Location")
        if folder:
            locations.insert(0, folder)
    # One file stands for all those in its folder.
    file_of_folder = {uri.rpartition("/")[0]: unquote(uri) for uri in frame.inputFiles()}
    return [*locations, *file_of_folder.values()]


def _frame_of(source: "Source", options: Options, backend: SparkBackend) -> DataFrame:
    frame: DataFrame | None = source.frame
    if frame is not None:
        return frame
    settings = dict(options.read_option)
    if options.table:
        return read_table(backend.session, options.table, settings)
    return backend.session.read.options(**settings).format(options.format or "").load(list(source.locations) or None)


def _field_inside_lists(column: Column, name: str, depth: int) -> Column:
    """Spark reaches a struct's field through one list, but not through more."""
    if depth <= 1:
        return column.getField(name)
    return sql.transform(column, lambda element: _field_inside_lists(element, name, depth - 1))


def _reads_alike(column_type: DataType) -> bool:
    if isinstance(column_type, ArrayType):
        column_type = column_type.elementType
    return column_type in _TYPES_READ_ALIKE
