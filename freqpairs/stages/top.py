"""The K commonest pairs, exactly, with no threshold to guess.

The K-th count among the commonest items is a threshold that loses nothing, as a pair is never commoner than its
items. So each round counts the pairs of more items, above the threshold from the round before, until no item is
left out that reaches it, or those that are could only tie with it and lose (see `ties`).
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from freqpairs.backends.base import Shared
from freqpairs.kernels.baskets import count_codes, sort_by_group
from freqpairs.kernels.jit import Array
from freqpairs.kernels.selection import among_best_of_runs, best_of_runs
from freqpairs.measures.sums import Sum
from freqpairs.stages.engine import COUNT_PAIRS, Engine, PairCounts
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.items import ItemCounts, Query
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.ties import first_pairs

# Each round takes this many times the items of the round before.
GROWTH = 8
# Fewer items than this are quicker to count than to rule out.
MANY_TIED = 100_000
# A task gathers at least this many pairs before it cuts them down to the top.
LEAST_TO_CUT = 1 << 18

Select = Callable[[FrequentItems, Pairs], Pairs]


class Round(NamedTuple):
    """The result of counting the pairs of some of the commonest items."""

    found: ItemCounts
    counted: PairCounts  # its pairs are the top so far, each segment's in one batch
    floors: Array  # by segment: the K-th count, or the threshold while there are fewer pairs
    pairs: int
    final: bool


def top_rounds(engine: Engine, query: Query, top: int, select: Select, sums: Collection[Sum] = ()) -> Iterator[Round]:
    """Yield ever better rounds, up to the final one. Only the pairs that `select` keeps compete."""
    most = max(256, 16 * math.isqrt(top))
    first = None  # the pairs that win ties, once a large tie has made them worth finding
    while True:
        item_counts = engine.items(replace(query, most=most, also=first.items if first else None))
        counted = engine.pairs(item_counts, sums=sums)
        with engine.backend.stage(COUNT_PAIRS, quiet=True):
            ways = min(len(item_counts.next_counts), counted.plan.owners)
            local = counted.pairs.map_partitions(partial(_local_top, counted.items, top, select, ways))
            best = local.shuffle(ways).map_partitions(partial(_top, counted.items, top)).cache()
            ends, sizes = zip(*best.map(partial(_lasts, counted.items, top)).collect(), strict=True)
        lasts = Pairs.concatenate(ends)
        floors = item_counts.frequent.min_counts.copy()
        floors[item_counts.frequent.segment_of[lasts.rows]] = lasts.counts
        is_complete = item_counts.next_counts < floors
        if first:
            is_complete |= (item_counts.next_counts == floors) & first.settle(item_counts.frequent, lasts)
        final = bool(is_complete.all())
        yield Round(item_counts, counted._replace(pairs=best), floors, sum(sizes), final)
        if final:
            return
        best.uncache()
        query = replace(query, floors=floors)
        most *= GROWTH
        # `reaching` is for the floors that this round began with, so it says how many tie only if those have held.
        is_tie = np.all(item_counts.next_counts <= floors) and np.array_equal(floors, item_counts.frequent.min_counts)
        if first or (is_tie and item_counts.reaching - len(item_counts.frequent) > MANY_TIED):
            with engine.backend.stage(COUNT_PAIRS, quiet=True):
                first = first_pairs(engine.blocks, first.most * GROWTH if first else top)


def _local_top(
    items: Shared[FrequentItems], top: int, select: Select, ways: int, batches: Iterable[Pairs]
) -> Iterator[tuple[int, Pairs]]:
    """Send the top of one partition on, each segment's to the task that merges it. The first gets the counters."""
    [best] = _top(items, top, (select(items.value, batch) for batch in batches))
    destinations = items.value.segment_of[best.rows] % ways
    for way in range(ways):
        share = best[destinations == way]
        yield way, share if way == 0 else replace(share, counters=Counter())


def _top(items: Shared[FrequentItems], top: int, batches: Iterable[Pairs]) -> Iterator[Pairs]:
    """Yield one batch with the top of each segment. What is held is cut down whenever it has doubled."""
    segment_of = items.value.segment_of
    floors = np.zeros(len(items.value.baskets), np.int64)
    held, size = [Pairs.none()], 0
    for batch in batches:
        # Once a segment's top is full, a pair that is rarer than its last can never enter it.
        held.append(batch[np.flatnonzero(batch.counts >= floors.take(segment_of.take(batch.rows)))])
        size += len(held[-1])
        if size > max(LEAST_TO_CUT, top, len(held[0])):
            best = _commonest(items.value, Pairs.concatenate(held), top)
            held, size = [best], 0
            lasts, _ = _lasts(items, top, best)
            floors[segment_of[lasts.rows]] = lasts.counts
    yield _commonest(items.value, Pairs.concatenate(held), top)


def _commonest(items: FrequentItems, pairs: Pairs, top: int) -> Pairs:
    """The top of each segment. Its pairs lie together, in no order, as sorting a large top takes long."""
    if len(items.baskets) > 1:
        pairs = pairs[sort_by_group(items.segment_of.take(pairs.rows), len(items.baskets))[0]]
    if len(pairs) <= top:
        return pairs
    return pairs[among_best_of_runs(items.segment_of.take(pairs.rows), pairs.counts, _tie_breaks(items, pairs), top)]


def _tie_breaks(items: FrequentItems, pairs: Pairs) -> Array:
    """A number for each pair. A tie goes to the lower, which is that of the pair that sorts first."""
    one, other = items.alphabetical.take(pairs.rows), items.alphabetical.take(pairs.partners)
    if not items.timing.directed:
        one, other = np.minimum(one, other), np.maximum(one, other)
    tie_breaks: Array = one << 32 | other
    return tie_breaks


def _lasts(items: Shared[FrequentItems], top: int, best: Pairs) -> tuple[Pairs, int]:
    """The last pair of each segment that has a full top, and how many pairs there are in all."""
    segment_of = items.value.segment_of
    segments = segment_of.take(best.rows)
    is_full = count_codes(segments, len(items.value.baskets)) == top
    # With the order turned round, a segment's best pair is its last.
    lasts = best[best_of_runs(segments, -best.counts, -_tie_breaks(items.value, best), 1)]
    return lasts[is_full[segment_of[lasts.rows]]], len(best)
