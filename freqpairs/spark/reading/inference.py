"""Have Spark find the columns of files that only it can parse."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from freqpairs.errors import RunError, UsageError, excerpt, redact
from freqpairs.io.files.input_files import InputFile
from freqpairs.options import Options
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.failures import plain_errors
from freqpairs.spark.frames import arrow_schema
from freqpairs.spark.reading.file_reader import read_files


def infer_schema(
    backend: SparkBackend, format: str, files: Sequence[InputFile], options: Options
) -> tuple[pa.Schema, dict[str, str]]:
    """The columns as Spark finds them, and the options to read them with."""
    mode = "DROPMALFORMED" if options.skip_bad_rows else "FAILFAST"
    settings = {"mergeSchema": "true", "mode": mode, "timeZone": "UTC"} | dict(options.read_option)
    is_json_lines = format == "json" and not any(key.lower() in ("multiline", "linesep") for key in settings)
    try:
        with plain_errors():
            if is_json_lines:
                _require_one_value_a_line(read_files(backend.session, "text", files))
            return arrow_schema(read_files(backend.session, format, files, settings).schema), settings
    except RunError as error:
        raise UsageError(f"cannot read {files[0].shown} as {format}. {error}") from None


def _require_one_value_a_line(lines: DataFrame) -> None:
    """Spark would read a line's first value and drop the rest. Joining files with no last line end makes such lines."""
    # The tests go from the cheapest to the dearest, as most lines fail the first.
    may_have_two = r"contains(substr(value, 2), '{') AND value RLIKE '[}\\]][\\s,\\x{FEFF}]*[{\\[]'"
    value_count = r"json_array_length(concat('[', trim(TRAILING ', \t' FROM value), ']'))"
    starts_as_json = "(json_object_keys(value) IS NOT NULL OR json_array_length(value) IS NOT NULL)"
    crowded = lines.where(f"CASE WHEN {may_have_two} AND NOT {value_count} <=> 1 THEN {starts_as_json} END")
    example = crowded.select("value", sql.input_file_name()).first()
    if example is not None:
        text, name = example
        raise UsageError(
            f"{redact(name)} has more than one JSON value on a line: {excerpt(text)}. Put each on a line of its own"
        )
