"""`recommend`: a list of the best partners of every item."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from freqpairs import limits
from freqpairs.commands.base import CountingCommand
from freqpairs.errors import UsageError, counted, excerpt
from freqpairs.measures import MEASURES, sums_for
from freqpairs.options import Options, time, values
from freqpairs.options.base import Scope, option
from freqpairs.summary import Summary

if TYPE_CHECKING:
    from freqpairs.analysis.columns import ListColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer

# Those that suit the other options are the defaults of `evaluate`, and the first of them is that of `recommend`.
DEFAULT_RANKINGS = "basket_share", "confidence", "llr", "cosine"
# Lists that were cut from the commonest pairs would not be those of a real run, so a first look takes no --top.
FIRST_LOOK_THRESHOLD = {"min_count": 2}
FIRST_LOOK_NOTICE = "no threshold was given, so these are the lists for --min-count 2"


def parse_rankings(value: Any) -> tuple[str, ...]:
    """Names of measures, in a list or between commas."""
    parts = values.many(str)(value) or [""]
    names = [name for part in parts for name in part.split(",")]
    rankings: tuple[str, ...] = values.many(values.one_of(*MEASURES))(names)
    return rankings


def _parse_one_ranking(value: Any) -> str:
    rankings = parse_rankings(value)
    if len(rankings) > 1:
        raise UsageError("recommend takes one --rank-by. To compare several, use evaluate")
    return rankings[0]


class ListOptions(Options):
    """The options that `evaluate` shares with `recommend`."""

    # fmt: off
    per_item: int = option(
        "analysis", "how many partners to list for each item (default: 10)", values.count(limits.TOP), "K", default=10)
    trend: str | None = option(
        "analysis", "favour partners that sold more than usual in the last period of this length, such as 28d",
        time.duration, "DURATION")
    fill: str | None = option(
        "shop", "popular: give every item a list, padded to --per-item with the commonest items",
        values.one_of("popular"), "HOW")
    nested: bool = option(
        "shop", "a row for each item, with its partners as an array")
    # fmt: on

    @property
    def default_rankings(self) -> tuple[str, ...]:
        return tuple(name for name in DEFAULT_RANKINGS if self._objection_to_ranking(name) is None)

    def require_ranking(self, ranking: str) -> None:
        if objection := self._objection_to_ranking(ranking):
            raise UsageError(f"--rank-by asks for {excerpt(ranking)}, which {objection}")

    def check(self) -> None:
        if self.trend and not self.time_col:
            raise UsageError("--trend needs --time-col, the column that says when each row happened")
        super().check()

    def _objection_to_ranking(self, ranking: str) -> str | None:
        if MEASURES[ranking].lower_is_stronger:
            return (
                "is not a score, as it is lowest for the best partners. Use --significant, and rank by another measure"
            )
        if self.trend and not MEASURES[ranking].takes_trend:
            choices = " or ".join(name for name, measure in MEASURES.items() if measure.takes_trend)
            return f"--trend cannot scale. Use {choices}, or drop --trend"
        return self.objection_to(ranking)


class RecommendOptions(ListOptions):
    """The shared options, and those that only `recommend` has."""

    # fmt: off
    rank_by: str = option(
        "analysis", "the measure that ranks partners (default: basket_share, or confidence with --within, --ordered "
        "or --event-col)", _parse_one_ranking, "MEASURE")
    # fmt: on

    def with_defaults(self) -> Self:
        return replace(super().with_defaults(), rank_by=self.rank_by or self.default_rankings[0])

    def check(self) -> None:
        self.require_ranking(self.rank_by)
        super().check()


class Recommend(CountingCommand[RecommendOptions]):
    """Like `mine`, but lists the best `per_item` partners of every item, by the measure `rank_by`."""

    name = "recommend"
    gives = "the best partners of every item"
    option_set = RecommendOptions
    scope = Scope.RULES
    rows_attribute = "recommendations"
    default_threshold: ClassVar[Mapping[str, int]] = FIRST_LOOK_THRESHOLD
    default_threshold_notice = FIRST_LOOK_NOTICE

    def columns(self, options: RecommendOptions) -> "ListColumns":
        from freqpairs.analysis.columns import ListColumns

        return ListColumns(options, options.rank_by, filled=bool(options.fill), nested=options.nested)

    def run(self, run: "Run[RecommendOptions]") -> "Answer":
        from freqpairs.analysis.selection import ListSelection, early_shortlist
        from freqpairs.pipeline import counting, opening, recent, selecting, summarizing

        options = run.options
        columns = self.columns(options)

        # Open the input, and any labels and catalogue beside it.
        opened = opening.open_input(run)

        # Count the items, and then every partner of each frequent one.
        engine = recent.pack_with_trend(opened, options.trend)
        shortlist_of = early_shortlist(opened.pair_filter, options.rank_by, options.per_item)
        counts = counting.count_pairs(
            opened, engine, for_lists=True, sums=sums_for([options.rank_by]), shortlist_of=shortlist_of
        )

        # Select each item's best partners, in the task that counted them.
        selection = ListSelection(counts.pair_filter, options.per_item, counts.pairs.mirrored)
        selected = selecting.select_rows(counts, selection.ranked_by(options.rank_by), columns)
        if options.fill:
            selected = selecting.fill_lists(counts, selected, options.per_item, columns)

        # Publish. The command line prints or writes this answer, and the library returns it.
        return summarizing.answer_of_pairs(self.name, counts, selected, columns)

    def outcome(self, summary: Summary) -> str:
        from freqpairs.analysis.printing import outcome

        noun = "list" if summary.options.get("nested") else "recommendation"
        return outcome(counted(summary.pairs, noun), summary)
