"""From what the user named, to the rows that the stages take."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from freqpairs.errors import RunError, UsageError, printable, redact
from freqpairs.io import parquet, typed
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.columns import Tables, Wanted, listed
from freqpairs.io.files import FILE_FORMATS, TEXT_FORMATS, InputFile, format_of, list_files
from freqpairs.io.layouts import Layout
from freqpairs.io.text.reader import TextFiles
from freqpairs.io.typed_files import file_frame
from freqpairs.io.where import Condition, filter_text, prune_partitions
from freqpairs.options import Options
from freqpairs.options.base import spelled
from freqpairs.stages.rows import Baskets
from freqpairs.stages.runtime import plain_errors
from freqpairs.stages.tuning import Tuning

_TEXT_ONLY = "lines", "separator", "no_header", "skip_lines", "decimal_comma"


@dataclass(frozen=True)
class Source:
    """Files, folders, globs or a catalog table, and how to read them. Nothing is read until it is mined."""

    spark: SparkSession
    locations: tuple[str, ...]
    options: dict[str, Any]

    def __repr__(self) -> str:
        return f"Source({', '.join(map(redact, self.locations or [str(self.options.get('table'))]))})"


class Input(NamedTuple):
    baskets: Baskets
    item_type: pa.DataType
    cleaning: Cleaning
    details: dict[str, Any]  # how the input was read, for the summary


class Reader:
    """Finds the input and picks the way to read it."""

    def __init__(self, data: Source | DataFrame, options: Options, tuning: Tuning) -> None:
        self._options, self._tuning = options, tuning
        self.may_cut = True
        self.files: list[InputFile] = []
        self._locations = data.locations if isinstance(data, Source) else ()
        self._frame: DataFrame | None = None
        self._where = options.where
        if not isinstance(data, Source):
            self.spark, self._frame, self._format, self.name = data.sparkSession, data, "dataframe", "the DataFrame"
            return
        self.spark, self._format = data.spark, options.format or "table"
        self.name = printable(redact(", ".join(data.locations[:3]) or options.table or self._format))
        if options.table:
            self._frame, self._where = typed.catalog_table(self.spark, options)
        elif options.format and (options.format not in FILE_FORMATS or not data.locations):
            self._frame, self._where = typed.other_source(self.spark, data.locations, options), None
        else:
            with _blamed_on_input(f"cannot list {self.name}. Check the path and your access to it"):
                self.files = list_files(self.spark, data.locations, one_kind=not options.format)
            self._format = options.format or format_of(self.files)
        self._listed = len(self.files)
        if self.files and self._where:
            self.files, self._where = prune_partitions(self.spark, self.files, self._where)

    @property
    def is_text(self) -> bool:
        return bool(self.files) and self._format in TEXT_FORMATS

    def locations(self) -> list[str]:
        """Where the input is, so that no output replaces it."""
        if self._locations or self._frame is None:
            return list(self._locations)
        # One file stands for all those in its folder.
        return list({file.rpartition("/")[0]: unquote(file) for file in self._frame.inputFiles()}.values())

    def baskets(self) -> Input:
        options = self._options
        cleaning = Cleaning(self.is_text or bool(options.item_separator), options.ignore_case, options.exclude_item)
        if not (options.item_col or options.one_hot):
            if not self.is_text:
                options = replace(options, item_col=self._only_array_column())
            else:
                text = self._text_files()
                rows, details = text.lines(cleaning)
                baskets = Baskets(rows, False, text.transport.nbytes // 2)
                return Input(baskets, pa.string(), cleaning, self._describe("lines", details))

        layout = Layout.of(options, self.name, is_text=self.is_text)
        tables = self.tables(layout.wanted)
        item_type = layout.item_type(tables.schema)
        cleaning.named(options.exclude_item, item_type)  # a name that cannot be of that type is refused now
        rows = tables.rdd.map(lambda part: layout.rows(*part, cleaning))
        name = "one-hot" if options.one_hot else "rows" if options.basket_col else "lists"
        baskets = Baskets(rows, bool(options.basket_col), tables.nbytes)
        return Input(baskets, item_type, cleaning, self._describe(name, tables.details))

    def tables(self, wanted: Wanted) -> Tables:
        """The wanted columns of the rows that meet `--where`."""
        options = self._options
        if self.is_text:
            if not self._where:
                return self._text_files().tables(wanted)
            condition = Condition(self.spark, self._where)
            extra = tuple(name for name in condition.columns if name not in wanted.names)
            with_condition = Wanted((*wanted.names, *extra), wanted.others, extra)
            tables = self._text_files().tables(with_condition)
            return filter_text(tables, condition, wanted.names, decimal_comma=options.decimal_comma)
        for name in _TEXT_ONLY:
            if getattr(options, name):
                raise UsageError(f"{spelled(name)} is for text files, and {self.name} is not one")
        if self.files and self._format == "parquet" and not (self._where or options.read_option):
            direct = parquet.read_directly(self.spark, self.files, wanted, self._tuning)
            if direct is not None:
                return direct
        frame = self._typed_frame()
        if not (self.files or self._where) and set(wanted.names) <= set(frame.columns):
            direct = parquet.read_directly(self.spark, parquet.scanned_files(frame), wanted, self._tuning)
            if direct is not None and direct.schema.types == typed.arrow_types(frame, wanted.names):
                return direct
        return typed.frame_tables(frame, wanted, self._where, self._tuning, self.name)

    def column_names(self) -> list[str]:
        return self._text_files().column_names() if self.is_text else self._typed_frame().columns

    def _text_files(self) -> TextFiles:
        if self._options.read_option:
            raise UsageError("--read-option is for Spark's sources; text has --separator, --encoding and --quoting")
        return TextFiles(self.spark, self.files, replace(self._options, where=self._where), self._tuning, self.may_cut)

    def _typed_frame(self) -> DataFrame:
        if self._frame is None:
            with _blamed_on_input(f"cannot read {self.name} as {self._format}"):
                self._frame = file_frame(self.spark, self.files, self._format, self._options)
        return self._frame

    def _only_array_column(self) -> str:
        frame = self._typed_frame()
        arrays = [name for name, kind in frame.dtypes if kind.startswith("array")]
        if len(arrays) != 1:
            raise UsageError(
                f"{self.name} has the columns {listed(frame.columns)}. For an item a row, name them with --basket-col "
                "and --item-col; for a list of items, with --item-col; for a column for each item, give --one-hot"
            )
        return arrays[0]

    def _describe(self, layout: str, details: dict[str, str]) -> dict[str, Any]:
        files = {"files": len(self.files), "pruned_files": self._listed - len(self.files)} if self.files else {}
        return {"name": self.name, "format": self._format, "layout": layout, **files, **details}


@contextlib.contextmanager
def _blamed_on_input(problem: str) -> Iterator[None]:
    """For steps that only look at the input, so that a failure is the input's."""
    try:
        with plain_errors():
            yield
    except RunError as error:
        raise UsageError(f"{problem}. {error}") from None
