"""`compare`: how each pair differs between two periods, or between one segment and the rest."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from freqpairs.commands.base import CountingCommand
from freqpairs.errors import UsageError, counted
from freqpairs.measures import sums_for
from freqpairs.measures.sums import Sum
from freqpairs.options import Options, time, values
from freqpairs.options.base import Scope, option
from freqpairs.summary import Summary

if TYPE_CHECKING:
    from freqpairs.analysis.comparison import ComparisonColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer

NO_PAIRS = (
    "no pair reaches the threshold and passes the filters on either side. Lower the threshold, or loosen the filters"
)


class CompareOptions(Options):
    """The shared options, and those that only `compare` has."""

    # fmt: off
    split_at: str | None = option(
        "analysis", "compare the baskets that begin at or after this time with the earlier ones", time.moment, "TIME")
    focus: str | None = option(
        "analysis", "compare the baskets with this value of --segment-col with all others", values.item, "VALUE")
    # fmt: on

    def check(self) -> None:
        if not (self.split_at or self.focus):
            raise UsageError(
                "compare needs two sides. Give --split-at TIME with --time-col, or --focus VALUE with --segment-col"
            )
        self.exclusive("split_at", "focus")
        self.needs("time_col", "split_at")
        self.needs("segment_col", "focus")
        if self.within:
            raise UsageError("compare needs whole baskets, and --within pairs only parts of them. Use --session-gap")
        super().check()


class Compare(CountingCommand[CompareOptions]):
    """List the pairs that are frequent on either of two sides, with the largest changes first.

    The focus is the baskets that begin at or after `split_at`, or those whose `segment_col` is `focus`. The base is
    all the others.
    """

    name = "compare"
    gives = "the pairs that differ most between two periods, or between one segment and the rest"
    option_set = CompareOptions
    scope = Scope.PAIRS
    # The commonest pairs are seldom those that changed most, so a first look takes no --top.
    default_threshold: ClassVar[Mapping[str, int]] = {"min_count": 5}
    default_threshold_notice = "no threshold was given, so these are the pairs for --min-count 5"

    def takes_output_from(self, job_file: Mapping[str, Any]) -> bool:
        """A look at another job's data must not replace that job's result."""
        return "split_at" in job_file or "focus" in job_file

    def columns(self, options: CompareOptions) -> "ComparisonColumns":
        from freqpairs.analysis.comparison import ComparisonColumns

        # With --focus, the segments only tell the two sides apart.
        return ComparisonColumns(replace(options, segment_col=None) if options.focus else options)

    def run(self, run: "Run[CompareOptions]") -> "Answer":
        from freqpairs.analysis.comparison import IN_FOCUS
        from freqpairs.pipeline import counting, focus, opening, selecting, summarizing

        options = run.options
        columns = self.columns(options)

        # Open the input, and mark the baskets of the focus as they are read.
        opened = opening.open_input(run)
        if options.split_at:
            engine = focus.pack_periods(opened, options.split_at)
        else:
            engine = focus.pack_segment_and_rest(opened, options.focus or "")

        # Count all baskets, and beside each count and each sum, the part of it that is in the focus.
        sums = [Sum.MARKED, *(IN_FOCUS[name] for name in sums_for(options.added_measures))]
        counts = counting.count_pairs(focus.for_either_side(opened, engine), engine, sums=sums)

        # Select the pairs that are frequent on either side.
        selected = selecting.select_rows(counts, counts.pair_filter.passing_either_way, columns, if_empty=NO_PAIRS)

        # Publish them, with the size of each side.
        answer = summarizing.answer_of_pairs(self.name, counts, selected, columns)
        base_baskets, focus_baskets = focus.side_sizes(engine)
        return answer.with_summary(sides={"base": base_baskets, "focus": focus_baskets})

    def outcome(self, summary: Summary) -> str:
        from freqpairs.analysis.printing import outcome

        sides = summary.sides or {}
        line = outcome(counted(summary.pairs, self.row_noun), summary)
        return f"{line}; {sides['base']:,} baskets are in the base, and {sides['focus']:,} in the focus"
