"""Input that Spark reads as a DataFrame: the caller's own, a catalog table, or a source that `--format` names.

Its rows are those of `collect()`, and `--where` means what it means to that session.
"""

import contextlib
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, ByteType, DataType, IntegerType, LongType, ShortType, StringType, StructType

from freqpairs.arrays.types import plain_type
from freqpairs.errors import UsageError
from freqpairs.io.columns import Wanted, find_column, no_column, quoted
from freqpairs.io.files.input_files import InputFile
from freqpairs.io.row_filters import FILTERED, condition_of
from freqpairs.io.tables import Input, Part, Tables, in_blocks
from freqpairs.io.typed.columnar_files import ColumnarFiles
from freqpairs.options import Options
from freqpairs.options.time import Period, written
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.catalog import described, read_table
from freqpairs.spark.frames import arrow_schema, to_tables
from freqpairs.spark.reading.filtering import checked_where
from freqpairs.stages.rows import Counters
from freqpairs.stages.tuning import Tuning

if TYPE_CHECKING:
    from freqpairs.io.source import Source

# No setting, calendar or collation changes what Spark reads of these.
_SURE_TYPES = ByteType(), ShortType(), IntegerType(), LongType(), StringType()


class FrameInput(Input):
    def __init__(self, source: "Source", name: str, options: Options, tuning: Tuning, backend: SparkBackend) -> None:
        if options.fill_down:
            raise UsageError(f"--fill-down needs rows in order, as a file has them, and {name} has no order")
        self.name, self._tuning, self._backend, self._where = name, tuning, backend, options.where
        self.details = {"format": "dataframe" if source.frame is not None else options.format or "table"}
        self._frame = _frame_of(source, options, backend)
        if pushed := self._for_the_source(options):
            self._frame = checked_where(self._frame, pushed, options.where or "")
            self._where = None if pushed == options.where else options.where
        if options.time_col and options.period != Period():
            self._frame = self._near(options.period, self._resolve(options.time_col)[1])

    def schema(self) -> pa.Schema:
        is_list = {field.name: isinstance(field.dataType, ArrayType) for field in self._frame.schema}
        return pa.schema((name, pa.list_(pa.null()) if is_list[name] else pa.null()) for name in self._frame.columns)

    def tables(self, wanted: Wanted) -> Tables:
        frame, where, table_bytes = self._frame, self._where, self._tuning.table_bytes
        columns = [(name, *self._resolve(name)) for name in wanted.names]
        if not (where or wanted.others) and (direct := self._directly({name: own for name, own, _ in columns})):
            return direct
        taken = {own_name for _, own_name, _ in columns}
        columns += [
            (name, name, sql.col(quoted(name))) for name in frame.columns if wanted.others and name not in taken
        ]
        names, chosen = [name for name, _, _ in columns], [column for _, _, column in columns]
        if where:  # rows are marked here and dropped in the task, which counts them
            checked_where(frame, where, where)
            chosen.append(sql.coalesce(sql.expr(where), sql.lit(False)))
        selected = frame.select(*(column.alias(f"c{place}") for place, column in enumerate(chosen)))
        if where:
            *values, mark = selected.columns
            selected = selected.select(*(sql.when(sql.col(mark), sql.col(name)).alias(name) for name in values), mark)

        def without_marked(table: pa.Table) -> Part:
            if not where:
                return Part(table.rename_columns(names), Counters())
            kept = table.select(range(len(names))).filter(np.asarray(table.column(len(names))))
            return Part(kept.rename_columns(names), Counters({FILTERED: len(table) - len(kept)}))

        schema = pa.schema(zip(wanted.names, map(plain_type, arrow_schema(selected.schema).types), strict=False))
        parts = to_tables(self._backend, selected, table_bytes).map(without_marked)
        nbytes = 2 * self._backend.stored_bytes(selected, parts)
        return Tables(parts.map_partitions(lambda each: in_blocks(each, table_bytes)), schema, nbytes)

    def _for_the_source(self, options: Options) -> str | None:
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

    def _near(self, period: Period, time: Column) -> DataFrame:
        """Let Spark prune by the period. Its ends are cut to the column's type, so the tasks apply it again."""
        kind = self._frame.select(time).schema[0].dataType
        if kind.typeName() not in ("timestamp", "timestamp_ntz", "date"):
            return self._frame
        since, until = (
            time if end == open_end else sql.lit(written(end)).cast(kind)
            for end, open_end in zip(period, Period(), strict=True)
        )
        return self._frame.where(time.isNull() | time.between(since, until))

    def _resolve(self, name: str) -> tuple[str, Column]:
        names = self._frame.columns
        if (index := find_column(name, names, self.name)) is not None:
            return names[index], sql.col(quoted(names[index]))
        with contextlib.suppress(AnalysisException):
            if "." in name:
                return name, self._frame[name]  # a field of a struct
        raise no_column(name, names, self.name)

    def _directly(self, own_names: dict[str, str]) -> Tables | None:
        """Have the tasks read the DataFrame's Parquet themselves, but only where that surely gives the same rows."""
        frame, wanted = self._frame, Wanted(tuple(own_names.values()))
        fields = [field for field in frame.schema if field.name in wanted.names]
        if len(fields) != len(own_names) or any(field.metadata or not _is_sure(field.dataType) for field in fields):
            return None
        # Spark lists a summary of the other files' footers, but reads no rows from it.
        listed = map(InputFile.of, self._backend.plain_parquet(frame))
        if not (files := [file for file in listed if not file.name.startswith(("_metadata", "_common_metadata"))]):
            return None
        types = {field.name: plain_type(field.type) for field in arrow_schema(StructType(fields))}
        reader = ColumnarFiles(files, "parquet", Options(), self._tuning, self._backend)
        try:
            schema = reader.columns(wanted, ())
        except UsageError:  # such as a column that was added later, which Spark fills with nulls
            return None
        scan = reader.scan(wanted, schema, None)
        exact = tuple((name,) for name in wanted.names), tuple(types[name] for name in wanted.names)
        if any((piece.columns.selection.paths, piece.columns.selection.types) != exact for piece in scan.pieces):
            return None
        names, table_bytes = list(own_names), self._tuning.table_bytes
        parts = scan.run(self._backend, self._tuning).map(
            lambda part: Part(part.table.rename_columns(names), part.counters)
        )
        parts = parts.map_partitions(lambda each: in_blocks(each, table_bytes))
        return Tables(parts, pa.schema(zip(names, schema.types, strict=True)), scan.nbytes)


def stored_at(source: "Source", options: Options, backend: SparkBackend) -> list[str]:
    frame = _frame_of(source, options, backend)
    folder = described(backend.session, options.table).get("Location") if options.table else None
    # One file stands for all those in its folder.
    files = {uri.rpartition("/")[0]: unquote(uri) for uri in frame.inputFiles()}.values()
    return [*filter(None, [folder]), *backend.stored_at(frame), *files]


def _frame_of(source: "Source", options: Options, backend: SparkBackend) -> DataFrame:
    frame: DataFrame | None = source.frame
    if frame is not None:
        return frame
    settings = dict(options.read_option)
    if options.table:
        return read_table(backend.session, options.table, settings)
    return backend.session.read.options(**settings).format(options.format or "").load(list(source.locations) or None)


def _is_sure(kind: DataType) -> bool:
    return (kind.elementType if isinstance(kind, ArrayType) else kind) in _SURE_TYPES
