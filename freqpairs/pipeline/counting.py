"""The second step: read the baskets into blocks, and run the two stages on them."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from freqpairs.analysis.notices import require_baskets
from freqpairs.analysis.selection import PairFilter
from freqpairs.errors import TooManyItems
from freqpairs.kernels.jit import Array
from freqpairs.measures import sums_for
from freqpairs.measures.sums import Sum
from freqpairs.pipeline.opening import OpenedInput
from freqpairs.stages.engine import Engine, PairCounts
from freqpairs.stages.frequent import FrequentItems, Threshold
from freqpairs.stages.items import ItemCounts
from freqpairs.stages.pair_stage import ShortlistOf
from freqpairs.stages.rows import Baskets
from freqpairs.stages.top import top_rounds


class Counts(NamedTuple):
    """What the two stages found. Stage 2 itself runs when its pairs are first collected."""

    opened: OpenedInput
    engine: Engine
    items: ItemCounts
    pairs: PairCounts
    min_counts: Array  # the threshold of each segment, which with --top is the K-th count

    @property
    def pair_filter(self) -> PairFilter:
        return self.opened.pair_filter


def pack_baskets(opened: OpenedInput, baskets: Baskets | None = None) -> Engine:
    """Read the input's baskets, or only some `baskets` of it. An input that cannot be what was meant is refused."""
    run = opened.run
    engine = Engine(run.backend, baskets or opened.input.baskets, run.tuning, run.options.max_basket_size)
    require_baskets(engine.census, run.options, opened.input.details["layout"])
    return engine


def count_pairs(
    opened: OpenedInput,
    engine: Engine,
    *,
    for_lists: bool = False,
    sums: Collection[Sum] = (),
    shortlist_of: ShortlistOf | None = None,
) -> Counts:
    """Count the pairs that reach the threshold, or the `--top` commonest of those that pass the filters.

    For lists, each item's partners are counted together, so that one task can choose among all of them. The
    pairs carry the `sums`, and those that --measures needs.
    """
    options = opened.run.options
    sums = {*sums, *sums_for(options.added_measures)}
    if options.top:
        if options.significant:
            opened = _with_corrected_filter(opened, engine.items(opened.query))
        competing = partial(opened.pair_filter.passing_either_way, for_lists=for_lists)
        *_, final_round = top_rounds(engine, opened.query, options.top, competing, sums)
        return Counts(opened, engine, final_round.found, final_round.counted, final_round.floors)
    items = engine.items(opened.query)
    pairs = engine.pairs(items, mirrored=for_lists, sums=sums, shortlist_of=shortlist_of)
    return Counts(_with_corrected_filter(opened, items), engine, items, pairs, items.frequent.min_counts)


def _with_corrected_filter(opened: OpenedInput, items: ItemCounts) -> OpenedInput:
    return opened._replace(pair_filter=opened.pair_filter.corrected_for(items.frequent))


def every_item(opened: OpenedInput, engine: Engine, *, purpose: str, remedy: str) -> FrequentItems:
    """All items, frequent or not. `purpose` and `remedy` are for the message if there are too many."""
    try:
        return engine.items(replace(opened.query, threshold=Threshold()), quiet=True).frequent
    except TooManyItems as error:
        raise TooManyItems(f"{purpose}, every item counts as frequent: {error.cause}", remedy) from None
