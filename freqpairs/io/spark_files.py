"""Have Spark's own readers read exactly the files that were listed."""

from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from freqpairs.errors import UsageError
from freqpairs.io.files import InputFile
from freqpairs.io.hadoop import escape_glob

# With the first two on, Spark would pass over lost data in silence.
_STRICT = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false", "mergeSchema": "true"}


def read_files(
    spark: SparkSession,
    format: str,
    files: Sequence[InputFile],
    options: Mapping[str, str],
    schema: StructType | None = None,
) -> DataFrame:
    for file in files:
        if file.name.startswith(("_", ".")) or ":" in file.name:
            fault = "has a colon" if ":" in file.name else f"starts with '{file.name[0]}'"
            raise UsageError(f"Spark's {format} reader cannot read {file.shown}, as its name {fault}. Rename it")
    reader = spark.read.format(format).options(**{**_STRICT, **options})
    return (reader if schema is None else reader.schema(schema)).load([escape_glob(file.uri) for file in files])


def session_with(spark: SparkSession, settings: Mapping[str, object]) -> SparkSession:
    """A copy of the session with other settings, so that the caller's stay as they are."""
    callers = SparkSession._activeSession, SparkSession._instantiatedSession
    session = SparkSession(spark.sparkContext, spark._jsparkSession.cloneSession())
    SparkSession._activeSession, SparkSession._instantiatedSession = callers
    for key, value in settings.items():
        session.conf.set(key, str(value))
    return session
