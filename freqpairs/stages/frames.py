"""Carry Arrow tables between Spark SQL and the RDDs that the stages run on, with no Python object per row."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark import RDD
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import BinaryType, StructField, StructType

# Spark hands each Arrow batch from Python to its own row format whole.
ROWS_PER_BATCH = 50_000


def arrow_schema(schema: StructType) -> pa.Schema:
    # Newer PySpark must be told a zone for timestamps, and older knows none but UTC.
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(schema, **zone)


def to_tables(frame: DataFrame, table_bytes: int) -> RDD[pa.Table]:
    """The rows of a DataFrame, as tables of about `table_bytes`."""
    spark = frame.sparkSession
    large = str(spark.conf.get("spark.sql.execution.arrow.useLargeVarTypes", "false")).lower() == "true"
    schema = arrow_schema(frame.schema)
    sent = pa.schema(field.with_type(_with_large_text(field.type)) for field in schema) if large else schema

    def gather(messages: Iterable[bytes]) -> Iterator[pa.Table]:
        batches, size = [], 0
        for message in messages:
            batches.append(pa.ipc.read_record_batch(pa.py_buffer(message), sent))
            size += batches[-1].nbytes
            if size >= table_bytes:
                yield pa.Table.from_batches(batches).cast(schema)
                batches, size = [], 0
        if batches:
            yield pa.Table.from_batches(batches).cast(schema)

    # What Spark's own Arrow export runs on. The public mapInArrow would need a second Python worker and copy.
    messages = frame._jdf.toArrowBatchRdd().toJavaRDD()
    return RDD(messages, spark.sparkContext, NoOpSerializer()).mapPartitions(gather)


def to_frame(spark: SparkSession, tables: RDD[pa.Table], schema: StructType) -> DataFrame:
    target = arrow_schema(schema)

    def serialize(table: pa.Table) -> Iterator[tuple[bytes]]:
        for batch in table.cast(target).combine_chunks().to_batches(ROWS_PER_BATCH):
            yield (batch.serialize().to_pybytes(),)

    def deserialize(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for message in batch.column(0):
                yield pa.ipc.read_record_batch(pa.py_buffer(message.as_py()), target)

    envelope = StructType([StructField("batch", BinaryType())])
    messages = spark.createDataFrame(tables.flatMap(serialize), envelope, verifySchema=False)
    return messages.mapInArrow(deserialize, schema)


def _with_large_text(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind):
        return pa.list_(_with_large_text(kind.value_type))
    return {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}.get(kind, kind)
