"""The options that say where a result goes, and where its job runs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from freqpairs.errors import UsageError, excerpt, redact
from freqpairs.options import values
from freqpairs.options.base import OptionSet, option

STANDARD_OUTPUT = "-"
# What a name promises, by its extension. Only the first three formats can be written.
_FORMATS = "parquet", "csv", "json"
_FORMAT_OF_EXTENSION = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".csv": "csv",
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **{f".{name}": name for name in ("tsv", "xlsx", "xls", "orc", "feather", "arrow", "avro", "html")},
    **{f".{name}": name for name in ("gz", "bz2", "xz", "zst", "zip")},
}


class WriteOptions(OptionSet):
    """How to write a result. The library's `write` and `write_file` take these too."""

    # fmt: off
    output_format: str = option(
        "output", "parquet, csv or json (default: parquet; for --output-file, by its name, and csv for -)",
        values.one_of(*_FORMATS), "FORMAT", default="parquet")
    single_file: bool = option(
        "output", "put all rows of --output in one sorted part")
    csv_verbatim: bool = option(
        "output", "do not put an apostrophe before text that a spreadsheet would run as a formula")
    overwrite: bool = option(
        "output", "replace an earlier result, once the new one is complete")
    # fmt: on

    @classmethod
    def for_folder(cls, location: str, raw_values: Mapping[str, Any], file_option: str = "--output-file") -> Self:
        """Check the options, and refuse a name that promises something else. `file_option` is the way to get a file."""
        options = cls.parse(raw_values)
        if location == STANDARD_OUTPUT:
            raise UsageError(f"- would be the name of a folder. For the standard output, give it to {file_option}")
        promised = _promised_format(location.rstrip("/" + os.sep))
        if promised in (None, options.output_format):
            return options
        cause = f"{excerpt(redact(location))} would be a folder of {options.output_format} files, despite its name"
        if promised in _FORMATS:
            raise UsageError(f"{cause}. For one file, use {file_option}. For a folder, give --output-format {promised}")
        raise UsageError(f"{cause}. Drop its extension, or use {file_option} with a .csv, .jsonl or .parquet name")

    @classmethod
    def for_file(cls, location: str, raw_values: Mapping[str, Any]) -> Self:
        """Check the options, and take the format from the file's name."""
        options = cls.parse(raw_values)
        has_format = raw_values.get("output_format") is not None
        if location == STANDARD_OUTPUT:
            return options if has_format else replace(options, output_format="csv")
        promised = _promised_format(location)
        shown = excerpt(redact(location))
        if promised is None:
            if has_format:
                return options
            raise UsageError(
                f"the name {shown} does not say which format to write. End it in .csv, .jsonl or .parquet, or give "
                "--output-format"
            )
        if promised not in _FORMATS:
            raise UsageError(f"{shown} cannot be written as {promised}. End the name in .csv, .jsonl or .parquet")
        if has_format and promised != options.output_format:
            raise UsageError(
                f"the name {shown} contradicts --output-format {options.output_format}. Drop that, or change the name"
            )
        return replace(options, output_format=promised)


def _promised_format(location: str) -> str | None:
    return _FORMAT_OF_EXTENSION.get(os.path.splitext(location)[1].lower())


class JobOptions(OptionSet):
    """The options that only the command line has. The library has a method or an argument for each."""

    # fmt: off
    output: str | None = option(
        "output", "write the result to this folder (default: print a table)", values.text, "DIR")
    output_file: str | None = option(
        "output", "write the result as one sorted file, such as pairs.csv; - is the standard output", values.text,
        "FILE")
    output_table: str | None = option(
        "output", "write the result to this catalog table", values.text, "NAME")
    report: str | None = option(
        "output", "write a page of charts", values.text, "FILE.html")
    show: int | None = option(
        "output", "how many rows to print (default: 50, or all of --top)", values.count(1_000_000), "N")
    sort_by: str | None = option(
        "output", "sort the printed rows by this column: numbers from the highest, or add :asc or :desc", values.text,
        "COLUMN")
    carts: tuple[str, ...] = option(
        "source", "the carts: a file, folder or glob; can be repeated", values.many(values.text), "FILE", default=())
    master: str | None = option(
        "job", "run on this Spark master, such as local[*] (default: in this process)", values.text, "URL")
    remote: str | None = option(
        "job", "run on this Spark Connect server, where the paths then are", values.text, "sc://HOST")
    verbose: bool = option(
        "job", "show Spark's own log")
    # fmt: on

    @property
    def writes_rows(self) -> bool:
        return bool(self.output or self.output_file or self.output_table)

    def check(self) -> None:
        self.exclusive("output", "output_file", "output_table")
        self.exclusive("output_file", "output_table")
        if self.output_file == STANDARD_OUTPUT and (self.show or self.sort_by):
            raise UsageError("--show and --sort-by print a table, which would mix with --output-file -; drop one")
        self.exclusive("master", "remote")


# Each command lists which of the options above it takes. These two sets are where such a list starts.
BACKEND_OPTIONS = "master", "remote", "verbose"
PUBLISHING_OPTIONS = *WriteOptions.specs(), "output", "output_file", "output_table", "show"
