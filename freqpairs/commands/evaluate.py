"""`evaluate`: build the lists of `recommend` from some baskets, and score them on the others."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from freqpairs.commands.base import CountingCommand
from freqpairs.commands.recommend import FIRST_LOOK_NOTICE, FIRST_LOOK_THRESHOLD, ListOptions, parse_rankings
from freqpairs.errors import UsageError
from freqpairs.options import time
from freqpairs.options.base import Scope, option
from freqpairs.summary import Summary

if TYPE_CHECKING:
    from freqpairs.analysis.columns import ResultColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer


@dataclass(frozen=True)
class EvaluateOptions(ListOptions):
    # fmt: off
    rank_by: tuple[str, ...] = option(
        "analysis", "a measure that ranks partners; can be repeated (default: llr, confidence and cosine)",
        parse_rankings, "MEASURE", default=())
    holdout: str = option(
        "analysis", "score on the baskets that begin in so long before the newest event, such as 7d", time.duration,
        "DURATION")
    # fmt: on

    def with_defaults(self) -> Self:
        return replace(super().with_defaults(), rank_by=self.rank_by or self.default_rankings)

    def check(self) -> None:
        for ranking in self.rank_by:
            self.require_suitable(ranking, "--rank-by")
        if not (self.time_col and self.holdout):
            raise UsageError(
                "evaluate needs --time-col, the column that says when each row happened, and --holdout, how much of "
                "the newest input to score on, such as 7d"
            )
        super().check()


class Evaluate(CountingCommand[EvaluateOptions]):
    """Build the lists of `recommend` without the baskets of the last `holdout`, and score them on those.

    `rank_by` may name several measures. Each is set beside plain best-sellers.
    """

    name = "evaluate"
    verb = "Measure"
    gives = "how well the lists of recommend would have done on the newest baskets"
    option_set = EvaluateOptions
    scope = Scope.RULES
    rows_attribute = "scores"
    default_threshold: ClassVar[Mapping[str, int]] = FIRST_LOOK_THRESHOLD
    default_threshold_notice = FIRST_LOOK_NOTICE

    def takes_output_from(self, job_file: Mapping[str, Any]) -> bool:
        """A test of another job's lists must not replace those lists."""
        return "holdout" in job_file

    def columns(self, options: EvaluateOptions) -> "ResultColumns":
        from freqpairs.analysis.evaluation import score_columns

        return score_columns(options.segment_col)

    def run(self, run: "Run[EvaluateOptions]") -> "Answer":
        from collections import Counter

        from freqpairs.analysis.evaluation import score_lists
        from freqpairs.analysis.selection import ListSelection
        from freqpairs.analysis.trial_lists import Trial, with_new_items
        from freqpairs.pipeline import counting, holdout, opening, selecting, summarizing

        options = run.options
        columns = self.columns(options)

        # Open the input, and part its baskets before anything is counted.
        opened = opening.open_input(run)
        engine, held_out = holdout.hold_out(opened, options.holdout)

        # Count the baskets to learn from. Best-sellers need the counts of all items, frequent or not.
        counts = counting.count_pairs(opened, engine, for_lists=True)
        if not held_out.engine.census.lengths:
            raise UsageError("every held-out basket is above --max-basket-size. Raise it, or lengthen --holdout")
        learned, tested = (
            counting.every_item(opened, side, purpose="for best-sellers", remedy="Leave some out")
            for side in (engine, held_out.engine)
        )

        # Select the lists of every ranking from that one count, and score them on the held-out baskets.
        items = with_new_items(learned, tested)
        trial = Trial(
            ListSelection(opened.pair_filter, options.per_item, counts.pairs.mirrored),
            options.rank_by,
            selecting.filling_for(counts, items.every, options.per_item),
            is_filled=bool(options.fill),
            items=items,
        )
        scores = score_lists(trial, counts.pairs, held_out.engine, columns)

        # Publish the scores. What was left out is reported for both sides together.
        notices = summarizing.input_notices(counts, learned) + selecting.why_no_pairs(counts, scores.counters)
        answer = summarizing.answer_of_table(
            self.name, counts, scores.table, columns, notices, learned, scores.counters
        )
        left_out = Counter(answer.summary.left_out) + Counter(held_out.engine.census.left_out)
        details = {"after": time.written(held_out.after), **scores.details}
        return answer.with_summary(holdout=details, left_out=dict(sorted(left_out.items())))

    def outcome(self, summary: Summary) -> str:
        from freqpairs.analysis.verdict import verdict

        return verdict(summary)
