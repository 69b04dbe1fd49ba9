"""What the library returns."""

import html
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import pyarrow as pa

from freqpairs.analysis.carts import open_carts
from freqpairs.analysis.columns import sort_keys
from freqpairs.analysis.list_index import ListIndex
from freqpairs.analysis.printing import cells
from freqpairs.analysis.profile import Shape
from freqpairs.analysis.verdict import verdict
from freqpairs.api.arguments import as_keywords, library_errors, run_of
from freqpairs.api.data import CART_COLUMN, plain_carts
from freqpairs.backends.base import NeedsCluster, T
from freqpairs.commands import COMMANDS, require_report
from freqpairs.commands.suggest import Suggest, SuggestOptions
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.frames.libraries import in_library, library_of
from freqpairs.io.frames.plain_data import ITEMS_COLUMN
from freqpairs.io.run import Run, new_run
from freqpairs.options import Options
from freqpairs.options.output import WriteOptions
from freqpairs.pipeline import publishing
from freqpairs.pipeline.answer import Answer
from freqpairs.pipeline.restarting import released_on_failure, run_to_the_end
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary

SHOWN_ROWS = 10


class Result:
    """Its tables are of the kind that was given: Spark's, pandas' or Polars' DataFrames, or else Arrow tables.

    On Spark it stays cached until `unpersist`, or the end of a `with` block.
    """

    def __init__(self, answer: Answer) -> None:
        self._held_answer: Answer | None = answer
        self._backends_to_release = [answer.backend]
        self._table: Any = None
        self._list_index: ListIndex | None = None
        self.summary: Summary = answer.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    def __repr__(self) -> str:
        return f"<{self._caption}>"

    def _repr_html_(self) -> str | None:
        """How a notebook shows it."""
        if self._held_answer is None:
            return None
        table = self.head(SHOWN_ROWS)
        rows = [_html_row("th", table.column_names), *(_html_row("td", row) for row in zip(*cells(table), strict=True))]
        caption = self._caption
        if self._answer.rows.count > len(table):
            caption += f"; the first {len(table)}"
        # The two classes keep a notebook from taking the text between dollar signs for mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>{"".join(rows)}</table>'

    @property
    def items(self) -> Any:
        """The frequent items: `item`, `item_count`, `support`."""
        answer = self._answer
        if answer.items is None:
            raise UsageError("a stored result does not hold the frequent items. Count again to get them")
        with library_errors():
            return self._as_given(ResultRows.of(answer.backend, answer.items()))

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

        def publish(run: Run[Options], answer: Answer) -> Summary:
            settings = WriteOptions.for_folder(os.fspath(path), options, "write_file")
            folder = publishing.folder_destination(run, os.fspath(path), overwrite=settings.overwrite)
            return publishing.publish_folder(answer, folder, settings)

        return self._publishing(publish)

    def write_file(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Publish one sorted file on the driver's disk, whole or not at all, in the format of its extension.

        Takes `output_format`, `csv_verbatim` and `overwrite`. The path `-` is the standard output.
        """

        def publish(run: Run[Options], answer: Answer) -> None:
            settings = WriteOptions.for_file(os.fspath(path), options)
            publishing.publish_file(answer, publishing.file_destination(run, os.fspath(path), settings), settings)

        self._publishing(publish)

    def write_table(self, name: str, *, overwrite: bool = False) -> None:
        """Publish a catalog table."""

        def publish(run: Run[Options], answer: Answer) -> None:
            publishing.publish_table(answer, publishing.table_destination(run, name, overwrite=overwrite))

        self._publishing(publish)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page about the result, to the driver's disk. Needs the `report` extra."""
        from freqpairs.analysis.report import ReportFile  # Few programs need it, and it is slow to load.

        with library_errors():
            require_report(self.summary.command)
            file, answer = ReportFile(os.fspath(path)), self._answer
            file.save(file.render(answer.rows, answer.summary, answer.items))

    def unpersist(self) -> None:
        while self._backends_to_release:
            self._backends_to_release.pop().release()
        self._held_answer = self._table = self._list_index = None

    @property
    def _answer(self) -> Answer:
        if self._held_answer is None:
            raise UsageError("this result has been unpersisted. Use it inside its `with` block, or write it first")
        return self._held_answer

    @property
    def _rows(self) -> Any:
        rows = self._answer.rows
        if self._table is None:
            with library_errors():
                self._table = self._as_given(rows)
        return self._table

    @property
    def _caption(self) -> str:
        summary = self.summary
        return f"freqpairs {summary.command}: {summary.pairs:,} rows from {summary.baskets:,} baskets"

    def _as_given(self, rows: ResultRows) -> Any:
        source = self._answer.source
        if source.session is None:
            return in_library(self._sorting(lambda _: rows.to_arrow()), library_of(source.frame))
        from freqpairs.spark.frames import lend_frame  # PySpark is slow to load.

        return lend_frame(rows)

    def _sorting(self, work: Callable[[ResultRows], T]) -> T:
        try:
            with library_errors(), self._answer.backend.stage("sort", quiet=True):
                return work(self._answer.rows)
        except NeedsCluster:
            raise MemoryError("the rows do not fit in memory. Raise the threshold, or write them to a folder") from None

    def _publishing(self, publish: Callable[[Run[Options], Answer], T]) -> T:
        """For a destination that only Spark can write to, the rows of a result in this process are sent there."""
        answer = self._answer

        def from_where_the_run_is(run: Run[Options]) -> T:
            if run.backend is answer.backend:
                return publish(run, answer)
            try:
                rows = ResultRows.of(run.backend, self.to_arrow(), answer.rows.order)
                return publish(run, replace(answer, rows=rows))
            finally:
                run.backend.release()

        with library_errors():
            return run_to_the_end(from_where_the_run_is, new_run(answer.source, answer.options, answer.backend))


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
        self,
        carts: Any,
        *,
        basket_col: str | Sequence[str] | None = None,
        item_col: str | None = None,
        per_cart: int = 10,
        **options: Any,
    ) -> Any:
        """The best items for each cart that it does not hold yet: the cart's key, `rank`, `item`, `score`.

        `carts` is a list of items, a list of such lists, or with `basket_col` and `item_col`, any table or file that
        `recommend` takes. That needs the segment column if the result has one, and `options` say how to read it.
        """
        with library_errors():
            if basket_col is None and item_col is None:
                return self._suggest_for_lists(carts, {"per_cart": per_cart, **options})
            return self._suggest(
                carts, {"basket_col": basket_col, "item_col": item_col, "per_cart": per_cart, **options}
            )

    def _suggest_for_lists(self, carts: Any, keywords: dict[str, Any]) -> Any:
        """Lists belong to no library, so the answer is the kind of table that was mined, or else Arrow's."""
        table, is_single = plain_carts(carts)
        if self.summary.segments is not None:
            segment = self._answer.rows.schema.names[0]
            raise UsageError(
                f"these lists differ by {excerpt(segment)}, so each cart must name its segment",
                f"Give pandas.DataFrame({{'cart': [1], 'items': [items], {segment!r}: [segment]}}), with "
                "basket_col='cart' and item_col='items'",
            )
        suggestions = self._suggest(table, {"basket_col": CART_COLUMN, "item_col": ITEMS_COLUMN, **keywords})
        if is_single:
            suggestions = suggestions.drop_columns(CART_COLUMN)
        return in_library(suggestions, library_of(self._answer.source.frame))

    def _suggest(self, carts: Any, keywords: dict[str, Any]) -> Any:
        answer = self._answer
        first_run = run_of(Suggest(), carts, keywords)
        list_index = self._list_index = self._list_index or ListIndex.of(answer.rows, answer.summary)
        return run_to_the_end(lambda run: self._suggestions(list_index, run), first_run)

    def _suggestions(self, list_index: ListIndex, run: Run[SuggestOptions]) -> Any:
        with released_on_failure(run.backend):
            suggestions = open_carts(list_index, run, run.options.per_cart)
            if run.source.session is None:
                return in_library(suggestions.rows().to_arrow(), library_of(run.source.frame))
            from freqpairs.spark.frames import lend_frame  # PySpark is slow to load.

            # A DataFrame of carts is read when the answer is used, so that repeated calls leave nothing cached.
            are_files = bool(run.source.locations)
            if are_files:
                self._backends_to_release.append(run.backend)
            return lend_frame(suggestions.rows(hold=are_files))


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
    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self._shape = answer.shape

    @property
    def shape(self) -> Shape:
        if self._shape is None:
            raise UsageError("a stored profile holds only its thresholds. Run profile again for its shape")
        return self._shape

    @property
    def thresholds(self) -> Any:
        """`min_count`, `min_support`, `frequent_items`, `pairs`, `work`."""
        return self._rows


def result_type(rows_attribute: str) -> type[Result]:
    """The kind of result that has its rows under this name."""
    return next((kind for kind in Result.__subclasses__() if hasattr(kind, rows_attribute)), Result)


def result_of(answer: Answer) -> Result:
    return result_type(COMMANDS[answer.summary.command].rows_attribute)(answer)


def _html_row(tag: str, texts: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"
