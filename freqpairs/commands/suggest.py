"""`suggest`: the best items that each cart lacks, from the stored lists of `recommend`."""

from dataclasses import replace
from typing import TYPE_CHECKING

from freqpairs.commands.base import StoredResultCommand
from freqpairs.commands.recommend import Recommend
from freqpairs.errors import UsageError, counted
from freqpairs.options import Options, values
from freqpairs.options.base import Scope, option
from freqpairs.options.output import PUBLISHING_OPTIONS, JobOptions
from freqpairs.summary import Summary, now

if TYPE_CHECKING:
    import pyarrow as pa

    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer
    from freqpairs.stages.result_rows import SortKeys

NO_SUGGESTIONS = "no cart gets a suggestion. Check --item-col, and that the carts have the same ids as the lists"


class SuggestOptions(Options):
    """The shared options, and those that only `suggest` has."""

    # fmt: off
    per_cart: int = option(
        "analysis", "how many items to suggest for each cart (default: 10)", values.count(), "K", default=10)
    # fmt: on


class Suggest(StoredResultCommand[SuggestOptions]):
    name = "suggest"
    gives = "the best items that each cart lacks, from a stored result of recommend"
    option_set = SuggestOptions
    scope = Scope.ROWS
    job_options = (*PUBLISHING_OPTIONS, "sort_by", "carts")
    rows_attribute = "suggestions"

    def check_job(self, options: SuggestOptions, job: JobOptions) -> None:
        if not (job.carts or options.table or options.read_option):
            raise UsageError("suggest needs --carts FILE, with --basket-col and --item-col")
        options.require_input(job.carts)

    def sort_order(self, options: SuggestOptions, schema: "pa.Schema") -> "SortKeys":
        """The columns before `rank` are the cart's key."""
        return [(name, "ascending") for name in schema.names[: schema.names.index("rank") + 1]]

    def run(self, run: "Run[SuggestOptions]", stored: "Answer") -> "Answer":
        from freqpairs.analysis.carts import open_carts
        from freqpairs.analysis.list_index import ListIndex
        from freqpairs.pipeline.answer import Answer

        if stored.summary.command != Recommend.name:
            raise UsageError(f"suggest needs a result of recommend, but this is one of {stored.summary.command}")
        suggestions = open_carts(ListIndex.of(stored.rows, stored.summary), run, run.options.per_cart)
        carts, left_out = suggestions.census()
        rows = suggestions.rows()
        summary = replace(
            stored.summary.with_columns(rows.schema),
            command=self.name,
            baskets=carts,
            pairs=rows.count,
            left_out=left_out,
            notices=[] if rows.count else [NO_SUGGESTIONS],
            seconds=dict(run.backend.seconds),
            input=suggestions.input.details,
            options=run.options.recorded(),
            backend=run.backend.name,
            application_id=run.backend.application_id,
            finished_at=now(),
        )
        answer = Answer(rows, summary, run.source, run.options)
        answer.log_notices()
        return answer

    def outcome(self, summary: Summary) -> str:
        return f"{counted(summary.pairs, 'suggestion')} for {counted(summary.baskets, 'cart')}"
