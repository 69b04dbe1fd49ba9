"""Parquet, ORC and JSON files as a DataFrame, past what Spark's readers would refuse or silently drop."""

import functools
import re
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import LongType, StringType, StructType

from freqpairs.errors import UsageError, excerpt, redact
from freqpairs.io.columns import loosely, quoted
from freqpairs.io.files import InputFile
from freqpairs.io.hadoop import HadoopPath
from freqpairs.io.spark_files import read_files, session_with
from freqpairs.io.typed import BAD_ROW
from freqpairs.options import Options

_NANOSECOND_COLUMN = re.compile(r"^  \w+ int64 (.*) \(TIMESTAMP\(NANOS,(true|false)\)\)", re.MULTILINE)


def file_frame(spark: SparkSession, files: Sequence[InputFile], format: str, options: Options) -> DataFrame:
    if format == "parquet":  # or else Spark refuses a whole file for one such column, as pandas writes them
        spark = session_with(spark, {"spark.sql.legacy.parquet.nanosAsLong": "true"})
    by_root: dict[str | None, list[InputFile]] = {}
    for file in files:
        by_root.setdefault(file.root if file.partitions else None, []).append(file)
    frames = []
    for root, group in by_root.items():
        settings = {**({"basePath": root} if root else {}), **dict(options.read_option)}
        frames.append(
            _json(spark, group, settings, options) if format == "json" else read_files(spark, format, group, settings)
        )
    frame = functools.reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames)
    return _with_timestamps(frame, files[0], options) if format == "parquet" else frame


def _with_timestamps(frame: DataFrame, file: InputFile, options: Options) -> DataFrame:
    """Turn the nanoseconds that Spark read as integers into its own timestamps, which end at microseconds."""
    identities = {loosely(name) for name in (*options.basket_col, options.item_col, options.segment_col) if name}
    for name, in_utc in _NANOSECOND_COLUMN.findall(HadoopPath.of(frame.sparkSession, file.uri).parquet_schema()):
        if name not in frame.columns or frame.schema[name].dataType != LongType():
            continue
        rest = f"pmod({quoted(name)}, 1000)"
        micros = f"(({quoted(name)} - {rest}) div 1000)"
        local = f"TIMESTAMP_NTZ '1970-01-01' + INTERVAL '0.000001' SECOND * {micros}"
        time = sql.expr(f"timestamp_micros({micros})" if in_utc == "true" else local)
        if loosely(name) in identities:  # rounding could make two of them one
            refusal = f"the column {excerpt(name)} has times finer than Spark's microseconds. Save it as integers"
            fail = sql.raise_error(f"freqpairs.errors.UsageError: {refusal}")
            time = sql.when(sql.expr(rest) != 0, fail).otherwise(time)
        frame = frame.withColumn(name, time)
    return frame


def _json(spark: SparkSession, files: Sequence[InputFile], settings: dict[str, str], options: Options) -> DataFrame:
    if options.encoding != "utf-8":
        raise UsageError(f"JSON must be UTF-8, so --encoding does not apply. Save {files[0].shown} as UTF-8")
    settings = {"columnNameOfCorruptRecord": BAD_ROW, "mode": "PERMISSIVE", "allowSingleQuotes": "false", **settings}
    frame = read_files(spark, "json", files, settings)
    if not frame.columns:
        raise UsageError(f"the input has no baskets: {files[0].shown} holds no JSON objects")
    if BAD_ROW in frame.columns and not (options.skip_bad_rows and len(frame.columns) > 1):
        # Spark refuses to read the column of bad rows alone.
        schema = StructType().add(BAD_ROW, StringType()).add("freqpairs_other", StringType())
        rows = read_files(spark, "json", files, settings, schema).where(sql.col(BAD_ROW).isNotNull())
        text, _, name = rows.select(*schema.names, sql.input_file_name()).head(1)[0]
        raise UsageError(
            f"{redact(name)} has a line that is not a JSON object in UTF-8: {excerpt(text)}. Write one object a line "
            "(JSON Lines), or leave such lines out with --skip-bad-rows. If the file is one array, give "
            "--read-option multiLine=true"
        )
    if not {"multiline", "linesep"} & {key.lower() for key in settings}:
        _require_one_value_a_line(read_files(spark, "text", files, {"recursiveFileLookup": "true"}))
    # Spark sorts the columns by name, but --labels goes by their order in the file.
    path = HadoopPath.of(spark, files[0].uri)
    head = path.read(1 << 16, path.codecs()).decode(errors="ignore")
    return frame.select(*map(quoted, sorted(frame.columns, key=lambda name: len(head.partition(f'"{name}"')[0]))))


def _require_one_value_a_line(lines: DataFrame) -> None:
    """Spark reads a line's first value and drops the rest, as where joined files had no last line end."""
    # From the cheapest test to the dearest, as most lines fail the first.
    may_have_two = r"contains(substr(value, 2), '{') AND value RLIKE '[}\\]][\\s,\\x{FEFF}]*[{\\[]'"
    starts_well = "(json_object_keys(value) IS NOT NULL OR json_array_length(value) IS NOT NULL)"
    values = r"json_array_length(concat('[', trim(TRAILING ', \t' FROM value), ']'))"
    crowded = lines.where(f"CASE WHEN {may_have_two} AND NOT {values} <=> 1 THEN {starts_well} END")
    for text, name in crowded.select("value", sql.input_file_name()).head(1):
        raise UsageError(
            f"{redact(name)} has more than one JSON value on a line: {excerpt(text)}. Put each on a line of its own"
        )
