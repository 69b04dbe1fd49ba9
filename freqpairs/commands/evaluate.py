"""`evaluate`: build the lists of `recommend` from some baskets, and score them on the others."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

from freqpairs.commands.base import CountingCommand
from freqpairs.commands.recommend import FIRST_LOOK_NOTICE, FIRST_LOOK_THRESHOLD, ListOptions, parse_rankings
from freqpairs.errors import UsageError
from freqpairs.measures import sums_for
from freqpairs.options import time, values
from freqpairs.options.base import Scope, option
from freqpairs.summary import Summary

if TYPE_CHECKING:
    from freqpairs.analysis.columns import ResultColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer


def _parse_holdout(value: Any) -> str | Fraction:
    """A duration or a share. A plain number on the command line could mean either, so there a share needs its sign."""
    with contextlib.suppress(ValueError):
        return time.duration(value)
    if isinstance(value, float | Fraction) or str(value).strip().endswith("%"):
        with contextlib.suppress(ValueError):
            if 0 < (share := values.number(value)) < 1:
                return share
    raise ValueError("a duration with s, m (minutes), h, d or w, such as 7d, or a share below 100%, such as 10%")


class EvaluateOptions(ListOptions):
    """The shared options, and those that only `evaluate` has."""

    # fmt: off
    rank_by: tuple[str, ...] = option(
        "analysis", "a measure that ranks partners; can be repeated (default: basket_share, confidence, llr and "
        "cosine)", parse_rankings, "MEASURE", default=())
    holdout: str | Fraction = option(
        "analysis", "score on the baskets that begin in the last period of this length, such as 7d, or on a "
        "scattered share of them, such as 10%", _parse_holdout, "AMOUNT")
    # fmt: on

    def with_defaults(self) -> Self:
        return replace(super().with_defaults(), rank_by=self.rank_by or self.default_rankings)

    def check(self) -> None:
        for ranking in self.rank_by:
            self.require_ranking(ranking)
        if not self.holdout:
            raise UsageError(
                "evaluate needs --holdout, how much of the input to score on: the newest baskets, such as 7d with "
                "--time-col, or a scattered share, such as 10%"
            )
        if isinstance(self.holdout, str) and not self.time_col:
            raise UsageError(
                f"--holdout {self.holdout} needs --time-col, the column that says when each row happened. For input "
                "with no times, give --holdout 10%"
            )
        super().check()


class Evaluate(CountingCommand[EvaluateOptions]):
    """Build the lists of `recommend` without the newest baskets, or a scattered share of them, and score them on those.

    `rank_by` may name several measures. Each is set beside plain best-sellers.
    """

    name = "evaluate"
    verb = "Measure"
    gives = "how well the lists of recommend would have done on held-out baskets"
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
        from freqpairs.analysis.evaluation import score_lists
        from freqpairs.analysis.selection import ListSelection
        from freqpairs.analysis.trial_lists import Trial, TrialItems
        from freqpairs.analysis.verdict import BEST_SELLERS, RECENT_BEST_SELLERS
        from freqpairs.pipeline import counting, holdout, selecting, summarizing

        options = run.options
        columns = self.columns(options)

        # Open the input, and part its baskets before anything is counted.
        if isinstance(options.holdout, str):
            sides = holdout.hold_out_newest(run, options.holdout, options.trend)
        else:
            sides = holdout.hold_out_share(run, options.holdout, options.trend)

        # Count the baskets to learn from. Best-sellers need the counts of all items, frequent or not.
        counts = counting.count_pairs(sides.opened, sides.learned, for_lists=True, sums=sums_for(options.rank_by))
        every_item = partial(counting.every_item, sides.opened, purpose="for best-sellers", remedy="Leave some out")
        learned = every_item(sides.learned)
        recent = every_item(sides.recent) if sides.recent else None
        items = TrialItems.of(learned, every_item(sides.held_out), recent)

        # Select the lists of every ranking from that one count, and score them on the held-out baskets.
        filling = selecting.filling_for(counts, items.every, options.per_item)
        without_trend = replace(items.every, marked_counts=None)
        baselines = {BEST_SELLERS: selecting.filling_for(counts, without_trend, options.per_item)}
        if items.recent is not None:
            baselines[RECENT_BEST_SELLERS] = selecting.filling_for(counts, items.recent, options.per_item)
        selection = ListSelection(counts.pair_filter, options.per_item, counts.pairs.mirrored)
        trial = Trial(selection, options.rank_by, filling, is_filled=bool(options.fill), items=items)
        scores = score_lists(trial, baselines, counts.pairs, sides.held_out, columns)

        # Publish the scores. What was left out is reported for both sides together.
        notices = summarizing.input_notices(counts, learned) + selecting.why_no_pairs(counts, scores.counters)
        answer = summarizing.answer_of_table(
            self.name, counts, scores.table, columns, notices, learned, scores.counters
        )
        left_out = Counter(answer.summary.left_out) + Counter(sides.held_out.census.left_out)
        details = {"after": None if sides.cutoff is None else time.written(sides.cutoff), **scores.details}
        return answer.with_summary(holdout=details, left_out=dict(sorted(left_out.items())))

    def outcome(self, summary: Summary) -> str:
        from freqpairs.analysis.verdict import verdict

        return verdict(summary)
