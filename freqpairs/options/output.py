"""The options that say where a result goes, and where its job runs."""

from dataclasses import dataclass

from freqpairs.options import values
from freqpairs.options.base import OptionSet, option


@dataclass(frozen=True)
class WriteOptions(OptionSet):
    """How to write a result. The library's `write` takes these too."""

    # fmt: off
    output_format: str = option(
        "output", "parquet (default), csv or json", values.one_of("parquet", "csv", "json"), "FORMAT",
        default="parquet")
    single_file: bool = option(
        "output", "write one sorted file")
    csv_verbatim: bool = option(
        "output", "do not put an apostrophe before text that a spreadsheet would run as a formula")
    overwrite: bool = option(
        "output", "replace an earlier result, once the new one is complete")
    # fmt: on


@dataclass(frozen=True)
class JobOptions(OptionSet):
    """The options that only the command line has. The library has a method or an argument for each."""

    # fmt: off
    output: str | None = option(
        "output", "write the result to this folder (default: print a table)", values.text, "DIR")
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

    def check(self) -> None:
        self.exclusive("output", "output_table")
        self.exclusive("master", "remote")


# Each command lists which of the options above it takes. These two sets are where such a list starts.
BACKEND_OPTIONS = "master", "remote", "verbose"
PUBLISHING_OPTIONS = *WriteOptions.specs(), "output", "output_table", "show"
