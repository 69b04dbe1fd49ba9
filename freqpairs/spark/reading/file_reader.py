"""Spark SQL's reader of files, set up to read exactly the files that it is given and to skip nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from freqpairs.errors import UsageError
from freqpairs.io.files.input_files import InputFile, Piece
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.frames import spark_schema
from freqpairs.spark.remote_files import escape_glob

# With the first two on, Spark would pass over lost data in silence. The third keeps it from reading folders' names.
_STRICT = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false", "recursiveFileLookup": "true"}


def reading_session(backend: SparkBackend, task_bytes: int, records_per_batch: int = 10_000) -> SparkSession:
    """A session that gives each task about `task_bytes` of the files."""
    settings = {
        "spark.sql.files.maxPartitionBytes": task_bytes,
        "spark.sql.files.openCostInBytes": 0,
        "spark.sql.files.minPartitionNum": 1,
        "spark.sql.execution.arrow.maxRecordsPerBatch": records_per_batch,
        # Without this, Spark refuses a whole file for one column of nanoseconds.
        "spark.sql.legacy.parquet.nanosAsLong": "true",
        # Without this, it takes the columns `a` and `A` for one.
        "spark.sql.caseSensitive": "true",
    }
    return backend.session_with(settings)


def read_files(
    session: SparkSession,
    format: str,
    files: Sequence[InputFile],
    options: Mapping[str, str] | None = None,
    schema: pa.Schema | None = None,
) -> DataFrame:
    """A DataFrame of the files. One that Spark would skip or misread because of its name is refused."""
    for file in files:
        if file.name.startswith(("_", ".")) or ":" in file.name:
            fault = "has a colon" if ":" in file.name else f"starts with '{file.name[0]}'"
            raise UsageError(f"Spark's {format} reader cannot read {file.shown}, as its name {fault}. Rename it")
    reader = session.read.format(format).options(**_STRICT).options(**(options or {}))
    if schema is not None:
        reader = reader.schema(spark_schema(schema))
    return reader.load([escape_glob(file.uri) for file in files])


def file_key(size: int, uri: str) -> tuple[int, str]:
    """What identifies a file in Spark's rows. Spark may spell its URI with another number of slashes."""
    return size, re.sub(r":/+", ":/", uri, count=1)


def total_weight(pieces: Iterable[Piece]) -> int:
    return sum(piece.weight for piece in pieces)
