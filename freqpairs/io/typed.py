"""Sources with typed columns that Spark reads: DataFrames, catalog tables, files and whatever `--format` names."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StructType

from freqpairs.errors import UsageError
from freqpairs.io.columns import Tables, Wanted, find_column, no_column, quoted
from freqpairs.io.where import FILTERED, Condition
from freqpairs.options import Options
from freqpairs.stages.frames import arrow_schema, to_tables
from freqpairs.stages.tuning import Tuning

BAD_ROW = "freqpairs_bad_row"
_REASONS = None, "bad_rows", FILTERED
# What a partition of a source of unknown size is taken to hold at most.
_PARTITION_BYTES = 256 << 20


def frame_tables(frame: DataFrame, wanted: Wanted, where: str | None, tuning: Tuning, source: str) -> Tables:
    names = [name for name in frame.columns if name != BAD_ROW]
    columns = [(name, *_resolve(frame, name, names, source)) for name in wanted.names]
    if wanted.others:
        taken = {own_name for _, own_name, _ in columns}
        columns += [(name, name, sql.col(quoted(name))) for name in names if name not in taken]

    # Rows are marked here and dropped in Python, which counts them.
    reason = sql.lit(0)
    if where:
        reason = sql.when(Condition(frame.sparkSession, where).on(frame), 0).otherwise(2)
    if BAD_ROW in frame.columns:
        reason = sql.when(sql.col(BAD_ROW).isNotNull(), 1).otherwise(reason)
    marked = bool(where) or BAD_ROW in frame.columns
    selected = frame.select(
        *(column.alias(str(index)) for index, (_, _, column) in enumerate(columns)),
        *[reason.cast("byte").alias("reason")] * marked,
    )
    if marked:
        kept = (sql.when(sql.col("reason") == 0, sql.col(name)).alias(name) for name in selected.columns[:-1])
        selected = selected.select(*kept, "reason")
    try:
        kinds = arrow_schema(selected.schema).types
    except TypeError as error:
        raise UsageError(f"{source} has a column of a type that cannot hold items: {error}") from None
    table_names = [name for name, _, _ in columns]

    def without_marked(table: pa.Table) -> tuple[pa.Table, Counter[str]]:
        left_out: Counter[str] = Counter()
        if marked:
            reasons = np.asarray(table["reason"])
            left_out.update({name: int((reasons == code).sum()) for code, name in enumerate(_REASONS) if name})
            table = table.drop_columns("reason").filter(reasons == 0)
        return table.rename_columns(table_names), left_out

    rdd = to_tables(selected, 2 * tuning.block_bytes).map(without_marked)
    stored = int(selected._jdf.queryExecution().optimizedPlan().stats().sizeInBytes().__str__())
    nbytes = min(2 * stored, rdd.getNumPartitions() * _PARTITION_BYTES)
    return Tables(rdd, pa.schema(zip(wanted.names, kinds, strict=False)), False, nbytes, {})


def arrow_types(frame: DataFrame, names: Sequence[str]) -> list[pa.DataType]:
    return list(arrow_schema(StructType([frame.schema[name] for name in names])).types)


def catalog_table(spark: SparkSession, options: Options) -> tuple[DataFrame, str | None]:
    """The table with its partitions pruned, and what is left of the condition."""
    frame, where = spark.read.options(**dict(options.read_option)).table(options.table or ""), options.where
    if where:
        partition_columns = [
            column.name for column in spark.catalog.listColumns(options.table or "") if column.isPartition
        ]
        text, is_all = Condition(spark, where).part_on(partition_columns)
        if text:
            Condition(spark, where).on(frame)
            return frame.where(text), None if is_all else where
    return frame, where


def other_source(spark: SparkSession, locations: Sequence[str], options: Options) -> DataFrame:
    """A source such as Delta or JDBC. It gets the whole condition, as only it knows what that lets it skip."""
    frame = spark.read.format(options.format or "").options(**dict(options.read_option)).load(list(locations) or None)
    if options.where:
        Condition(spark, options.where).on(frame)
        return frame.where(options.where)
    return frame


def _resolve(frame: DataFrame, name: str, names: list[str], source: str) -> tuple[str, Column]:
    index = find_column(name, names, source)
    if index is not None:
        return names[index], sql.col(quoted(names[index]))
    try:
        if "." in name:
            return name, frame[name]  # a field of a struct
    except AnalysisException:
        pass
    raise no_column(name, names, source)
