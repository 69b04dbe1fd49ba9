"""What the library returns."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa
from pyspark.sql import DataFrame

from freqpairs import summary as summaries
from freqpairs.analysis.carts import suggest
from freqpairs.analysis.profile import Shape
from freqpairs.boundary import library_errors, require_frame
from freqpairs.errors import UsageError
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.publish import Destination
from freqpairs.io.publish_table import TableDestination
from freqpairs.io.write import write_rows
from freqpairs.options import Options, WriteOptions
from freqpairs.stages.result_rows import ResultRows
from freqpairs.stages.runtime import Run
from freqpairs.summary import Summary

log = logging.getLogger("freqpairs")


@dataclass(frozen=True)
class Found:
    """A finished count, whichever command asked for it."""

    run: Run
    rows: ResultRows
    items: Callable[[], ResultRows]
    summary: Summary
    options: Options
    cleaning: Cleaning
    inputs: Callable[[], Sequence[str]]
    shape: Shape | None = None

    def publish(self, destination: Destination, options: WriteOptions) -> Summary:
        with self.run.stage("write"), destination.draft() as folder:
            started = time.perf_counter()
            output = write_rows(self.rows, folder, options)
            notices = list(self.summary.notices)
            if escaped := output.get("csv_escaped_cells"):
                notices.append(
                    f"{escaped:,} cells that a spreadsheet would run as formulas, or that start with an apostrophe, "
                    "got a leading apostrophe. To write them as they are, give --csv-verbatim"
                )
                log.warning(notices[-1])
            seconds = self.summary.seconds | {"write": round(time.perf_counter() - started, 3)}
            recorded = self.summary.options | options.recorded()
            summary = replace(self.summary, output=output, notices=notices, seconds=seconds, options=recorded)
            (folder / summaries.FILE_NAME).write(summary.to_json().encode())
        return summary

    def publish_table(self, destination: TableDestination) -> None:
        with self.run.stage("write"):
            destination.publish(self.rows.frame(), self.summary)


class Result:
    """Stays cached in Spark until `unpersist`, or the end of a `with` block. Its DataFrames are valid until then."""

    def __init__(self, found: Found) -> None:
        self._open: Found | None = found
        self.summary: Summary = found.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    def __repr__(self) -> str:
        summary = self.summary
        return f"<freqpairs {summary.command}: {summary.pairs:,} rows from {summary.baskets:,} baskets>"

    @property
    def items(self) -> DataFrame:
        """The frequent items: `item`, `item_count`, `support`."""
        return self._found.items().frame()

    def head(self, count: int = 20) -> pa.Table:
        """The first rows in sorted order, on the driver."""
        with library_errors(), self._found.run.stage("sort", quiet=True):
            return self._found.rows.head(max(0, count))

    def write(self, path: str | os.PathLike[str], **options: Any) -> Summary:
        """Publish a folder, whole or not at all. Takes `output_format`, `single_file`, `csv_verbatim`, `overwrite`."""
        with library_errors():
            found, settings = self._found, WriteOptions.parse(options)
            destination = Destination(found.rows.spark, os.fspath(path), found.inputs(), overwrite=settings.overwrite)
            return found.publish(destination, settings)

    def write_table(self, name: str, *, overwrite: bool = False) -> None:
        """Publish a catalog table."""
        with library_errors():
            found = self._found
            found.publish_table(TableDestination(found.rows.spark, name, found.options.table, overwrite=overwrite))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page about the result, to the driver's disk. Needs the `report` extra."""
        from freqpairs.analysis.report import Report

        with library_errors():
            Report(os.fspath(path), self.summary.command).write(self._found.run, self._found.rows, self.summary)

    def unpersist(self) -> None:
        if self._open:
            self._open.run.release()
        self._open = None

    @property
    def _found(self) -> Found:
        if self._open is None:
            raise UsageError("this result has been unpersisted. Use it inside its `with` block, or write it first")
        return self._open


class PairsResult(Result):
    @property
    def pairs(self) -> DataFrame:
        return self._found.rows.frame()


class RulesResult(Result):
    @property
    def rules(self) -> DataFrame:
        return self._found.rows.frame()


class RecommendResult(Result):
    @property
    def recommendations(self) -> DataFrame:
        return self._found.rows.frame()

    def suggest(
        self, carts: DataFrame, *, basket_col: str | Sequence[str], item_col: str, per_cart: int = 10
    ) -> DataFrame:
        """The best items for each cart that it does not hold yet: the cart's key, `rank`, `item`, `score`.

        `carts` has an item a row, or an array of items. If the result has segments, it has that column too.
        """
        with library_errors():
            require_frame(carts, "suggest takes a Spark DataFrame")
            found, layout = self._found, Options.parse({"basket_col": basket_col, "item_col": item_col})
            if not layout.basket_col or not isinstance(per_cart, int) or per_cart < 1:
                raise UsageError("suggest needs a basket_col, and a per_cart of at least 1")
            segment = found.options.segment_col
            return suggest(self.recommendations, carts, layout.basket_col, item_col, segment, per_cart, found.cleaning)


class ProfileResult(Result):
    def __init__(self, found: Found) -> None:
        super().__init__(found)
        assert found.shape is not None
        self.shape: Shape = found.shape

    @property
    def thresholds(self) -> DataFrame:
        """`min_count`, `min_support`, `frequent_items`, `pairs`, `work`."""
        return self._found.rows.frame()
