"""Carry Arrow tables between Spark SQL and the stages, with no Python object per row."""

import importlib.util
import inspect
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark import __version__ as spark_version
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from freqpairs.arrays import plain_column
from freqpairs.arrays.types import with_leaves
from freqpairs.backends.base import Data
from freqpairs.errors import UsageError
from freqpairs.spark.backend import SparkBackend
from freqpairs.stages.result_rows import ResultRows

# PySpark 3.5 needs distutils, which Python 3.12 lacks. A packed environment runs no hook that would supply it.
if spark_version.startswith("3.") and not importlib.util.find_spec("distutils"):
    importlib.import_module("setuptools")

# Spark converts each Arrow batch from Python to its own row format at once, so batches must be small.
ROWS_PER_BATCH = 50_000
# Spark has no unsigned numbers. These are what its Parquet reader makes of them.
_SIGNED = {pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20, 0)}


def arrow_schema(schema: StructType) -> pa.Schema:
    """The Arrow types in which Spark sends these columns."""
    # Newer PySpark must be told a zone for timestamps, and older knows none but UTC.
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}
    try:
        return to_arrow_schema(schema, **zone)
    except TypeError as error:
        raise UsageError(f"the input has a column of a type that cannot hold items: {error}") from None


def spark_schema(schema: pa.Schema) -> StructType:
    """The Spark types that can hold these columns."""
    signed = pa.schema((field.name, with_leaves(field.type, lambda leaf: _SIGNED.get(leaf, leaf))) for field in schema)
    try:
        return from_arrow_schema(signed, prefer_timestamp_ntz=True)
    except TypeError as error:
        raise UsageError(f"a column has a type that Spark lacks: {error}. Save it as text or numbers") from None


def to_tables(backend: SparkBackend, frame: DataFrame, table_bytes: int) -> Data[pa.Table]:
    """The rows of a DataFrame, as tables of about `table_bytes`."""
    schema = arrow_schema(frame.schema)

    def joined(batches: list[pa.RecordBatch]) -> pa.Table:
        table = pa.Table.from_batches(batches).cast(schema)
        return pa.table([plain_column(column) for column in table.columns], schema.names)

    def gather(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        held, size = [], 0
        for batch in batches:
            held.append(batch)
            size += batch.get_total_buffer_size()
            if size >= table_bytes:
                yield joined(held)
                held, size = [], 0
        if held:
            yield joined(held)

    return backend.batches_of(frame).map_partitions(gather)


def lend_frame(rows: ResultRows) -> DataFrame:
    """A DataFrame for the library's caller, who may keep it for longer than the result."""
    backend = rows.backend
    assert isinstance(backend, SparkBackend)
    backend.lent_frames = True
    return to_frame(backend, rows.tables, rows.schema)


def to_frame(
    backend: SparkBackend, tables: Data[pa.Table], schema: pa.Schema, session: SparkSession | None = None
) -> DataFrame:
    """A partition of the DataFrame for each of `tables`, with its rows in their order."""
    columns = spark_schema(schema)
    target = arrow_schema(columns)

    batches = tables.flat_map(lambda table: table.cast(target).combine_chunks().to_batches(ROWS_PER_BATCH))
    return backend.frame_of(batches, columns, session or backend.session)
