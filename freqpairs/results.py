"""What the library returns."""

import contextlib
import html
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import pyarrow as pa

from freqpairs.analysis.carts import Suggestions
from freqpairs.analysis.columns import sort_keys
from freqpairs.analysis.list_index import ListIndex
from freqpairs.analysis.printing import cells, verdict
from freqpairs.analysis.profile import Shape
from freqpairs.backends.base import Backend, NeedsCluster, T
from freqpairs.backends.choice import on_spark
from freqpairs.errors import FreqpairsError, UsageError
from freqpairs.found import Found, table_destination
from freqpairs.given import source_and_options, where_it_lies
from freqpairs.io.memory_input import in_library, library_of
from freqpairs.io.run import Run
from freqpairs.options import WriteOptions, as_keywords
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary

SHOWN_ROWS = 10


@contextlib.contextmanager
def library_errors() -> Iterator[None]:
    """Messages are written for the command line. A caller of the library gets them with its own keywords."""
    try:
        yield
    except FreqpairsError as error:
        raise type(error)(as_keywords(str(error))) from None


class Result:
    """Its tables are of the kind that was given: Spark's, pandas' or Polars' DataFrames, or else Arrow tables.

    On Spark it stays cached until `unpersist`, or the end of a `with` block.
    """

    def __init__(self, found: Found) -> None:
        self._open: Found | None = found
        self._held = [found.backend]
        self._table: Any = None
        self._lists: ListIndex | None = None
        self.summary: Summary = found.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    def __repr__(self) -> str:
        return f"<{self._caption}>"

    def _repr_html_(self) -> str | None:
        """How a notebook shows it."""
        if self._open is None:
            return None
        table = self.head(SHOWN_ROWS)
        rows = [("th", table.column_names), *(("td", row) for row in zip(*cells(table), strict=True))]
        body = "".join(
            f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in row)}</tr>" for tag, row in rows
        )
        more = f"; the first {len(table)}" * (self._found.rows.count > len(table))
        # The two classes keep a notebook from taking the text between dollar signs for mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{self._caption}{more}</caption>{body}</table>'

    @property
    def items(self) -> Any:
        """The frequent items: `item`, `item_count`, `support`."""
        with library_errors():
            return self._as_given(ResultRows.of(self._found.backend, self._found.items()))

    def to_arrow(self) -> pa.Table:
        """All rows, in sorted order."""
        return self._sorting(ResultRows.to_arrow)

    def to_pandas(self) -> Any:
        """All rows, in sorted order."""
        return self.to_arrow().to_pandas()

    def head(self, count: int = 20, *, sort_by: str | None = None) -> pa.Table:
        """The first rows in sorted order, or by the column `sort_by`."""
        return self._sorting(lambda rows: rows.head(max(0, count), sort_keys(sort_by, rows.schema, rows.order)))

    def write(self, path: str | os.PathLike[str], **options: Any) -> Summary:
        """Publish a folder, whole or not at all. Takes `output_format`, `single_file`, `csv_verbatim`, `overwrite`."""

        def publish(found: Found) -> Summary:
            settings = WriteOptions.parse(options)
            run = Run.of(found.source, found.options, found.backend)
            folder = run.destination(os.fspath(path), overwrite=settings.overwrite)
            return found.publish(folder, settings)

        return self._anywhere(publish)

    def write_table(self, name: str, *, overwrite: bool = False) -> None:
        """Publish a catalog table."""
        self._anywhere(
            lambda found: found.publish_table(table_destination(name, found.options, found.backend, overwrite))
        )

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page about the result, to the driver's disk. Needs the `report` extra."""
        from freqpairs.analysis.report import Report

        with library_errors():
            Report(os.fspath(path), self.summary.command).write(self._found.rows, self.summary, self._found.items)

    def unpersist(self) -> None:
        while self._held:
            self._held.pop().release()
        self._open = self._table = self._lists = None

    @property
    def _found(self) -> Found:
        if self._open is None:
            raise UsageError("this result has been unpersisted. Use it inside its `with` block, or write it first")
        return self._open

    @property
    def _rows(self) -> Any:
        with library_errors():
            rows = self._found.rows
            self._table = self._as_given(rows) if self._table is None else self._table
        return self._table

    @property
    def _caption(self) -> str:
        summary = self.summary
        return f"freqpairs {summary.command}: {summary.pairs:,} rows from {summary.baskets:,} baskets"

    def _as_given(self, rows: ResultRows) -> Any:
        source = self._found.source
        if source.spark is None:
            return in_library(self._sorting(lambda _: rows.to_arrow()), library_of(source.frame))
        from freqpairs.spark.frames import lend_frame

        return lend_frame(rows)

    def _sorting(self, work: Callable[[ResultRows], T]) -> T:
        try:
            with library_errors(), self._found.backend.stage("sort", quiet=True):
                return work(self._found.rows)
        except NeedsCluster:
            raise MemoryError("the rows do not fit in memory. Raise the threshold, or write them to a folder") from None

    def _anywhere(self, work: Callable[[Found], T]) -> T:
        """A result of this process goes to Spark for a destination that only Spark can write to."""
        found = self._found

        def with_rows_on(backend: Backend) -> T:
            try:
                return work(replace(found, rows=ResultRows.of(backend, self.to_arrow(), found.rows.order)))
            finally:
                backend.release()

        with library_errors():
            try:
                return work(found)
            except NeedsCluster as needed:
                return on_spark(with_rows_on, str(needed))


class PairsResult(Result):
    @property
    def pairs(self) -> Any:
        return self._rows


class RulesResult(Result):
    @property
    def rules(self) -> Any:
        return self._rows


class RecommendResult(Result):
    @property
    def recommendations(self) -> Any:
        return self._rows

    def suggest(
        self, carts: Any, *, basket_col: str | Sequence[str], item_col: str, per_cart: int = 10, **options: Any
    ) -> Any:
        """The best items for each cart that it does not hold yet: the cart's key, `rank`, `item`, `score`.

        `carts` is anything that `recommend` takes, with an item a row or an array of items, and the segment column if
        the result has one. The answer is a table of the same kind. `options` say how to read the carts.
        """
        with library_errors():
            found = self._found
            given = {"basket_col": basket_col, "item_col": item_col, "per_cart": per_cart, **options}
            source, settings = source_and_options(carts, "suggest", given)
            lists = self._lists = self._lists or ListIndex.of(found)

            def answer(run: Run) -> Any:
                suggestions = Suggestions(lists, run)
                if source.spark is None:
                    return in_library(suggestions.rows().to_arrow(), library_of(source.frame))
                from freqpairs.spark.frames import lend_frame

                # A DataFrame of carts is read when the answer is used, so that repeated calls leave nothing cached.
                self._held += [run.backend] * bool(source.locations)
                return lend_frame(suggestions.rows(hold=bool(source.locations)))

            return where_it_lies(source, lambda backend: Run.of(source, settings, backend).carry_out(answer))


class EvaluateResult(Result):
    @property
    def scores(self) -> Any:
        """`ranking`, `hit_rate`, `recall`, `coverage`."""
        return self._rows

    @property
    def verdict(self) -> str:
        """A sentence on which ranking won."""
        return as_keywords(verdict(self.summary))


class ProfileResult(Result):
    def __init__(self, found: Found) -> None:
        super().__init__(found)
        self._shape = found.shape

    @property
    def shape(self) -> Shape:
        if self._shape is None:
            raise UsageError("a stored profile holds only its thresholds. Run profile again for its shape")
        return self._shape

    @property
    def thresholds(self) -> Any:
        """`min_count`, `min_support`, `frequent_items`, `pairs`, `work`."""
        return self._rows
