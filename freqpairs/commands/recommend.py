"""`recommend`: a list of the best partners of every item."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from freqpairs import limits
from freqpairs.commands.base import CountingCommand
from freqpairs.errors import UsageError, counted
from freqpairs.measures import MEASURES, sums_for
from freqpairs.options import Options, values
from freqpairs.options.base import Scope, option
from freqpairs.summary import Summary

if TYPE_CHECKING:
    from freqpairs.analysis.columns import ListColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer

# Those that suit the other options are the defaults of `evaluate`, and the first of them is that of `recommend`.
DEFAULT_RANKINGS = "llr", "confidence", "cosine"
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


@dataclass(frozen=True)
class ListOptions(Options):
    """The options that `evaluate` shares with `recommend`."""

    # fmt: off
    per_item: int = option(
        "analysis", "how many partners to list for each item (default: 10)", values.count(limits.TOP), "K", default=10)
    fill: str | None = option(
        "shop", "popular: give every item a list, made up to --per-item with the commonest items",
        values.one_of("popular"), "HOW")
    nested: bool = option(
        "shop", "a row for each item, with its partners as an array")
    # fmt: on

    @property
    def default_rankings(self) -> tuple[str, ...]:
        return tuple(filter(self.suits, DEFAULT_RANKINGS))


@dataclass(frozen=True)
class RecommendOptions(ListOptions):
    # fmt: off
    rank_by: str = option(
        "analysis", "the measure that ranks partners (default: llr, or confidence with --within or --ordered)",
        _parse_one_ranking, "MEASURE")
    # fmt: on

    def with_defaults(self) -> Self:
        return replace(super().with_defaults(), rank_by=self.rank_by or self.default_rankings[0])

    def check(self) -> None:
        self.require_suitable(self.rank_by, "--rank-by")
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
        from freqpairs.analysis.selection import ListSelection
        from freqpairs.pipeline import counting, opening, selecting, summarizing

        options = run.options
        columns = self.columns(options)

        # Open the input, and any labels and catalogue beside it.
        opened = opening.open_input(run)

        # Count the items, and then every partner of each frequent one.
        engine = counting.pack_baskets(opened)
        counts = counting.count_pairs(opened, engine, for_lists=True, sums=sums_for([options.rank_by]))

        # Select each item's best partners, in the task that counted them.
        selection = ListSelection(opened.pair_filter, options.per_item, counts.pairs.mirrored)
        selected = selecting.select_rows(counts, selection.ranked_by(options.rank_by), columns)
        if options.fill:
            selected = selecting.fill_lists(counts, selected, options.per_item, columns)

        # Publish. The command line prints or writes this answer, and the library returns it.
        return summarizing.answer_of_pairs(self.name, counts, selected, columns)

    def outcome(self, summary: Summary) -> str:
        from freqpairs.analysis.printing import outcome

        noun = "list" if summary.options.get("nested") else "recommendation"
        return outcome(counted(summary.pairs, noun), summary)
