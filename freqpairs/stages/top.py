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
from freqpairs.kernels.baskets import sort_by_group
from freqpairs.kernels.jit import Array
from freqpairs.kernels.selection import best_of_runs
from freqpairs.measures.sums import Sum
from freqpairs.stages.engine import COUNT_PAIRS, Engine, PairCounts
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.items import ItemCounts, Query
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.sorting import places_in_runs
from freqpairs.stages.ties import first_pairs

GROWTH = 8
# Fewer items than this are quicker to count than to rule out.
MANY_TIED = 100_000

Select = Callable[[FrequentItems, Pairs], Pairs]


class Round(NamedTuple):
    found: ItemCounts
    counted: PairCounts  # its pairs are the top so far, each segment's in one batch
    floors: Array  # by segment: the K-th count, or the threshold while there are fewer pairs
    pairs: int
    final: bool


def top_rounds(engine: Engine, query: Query, top: int, select: Select, sums: Collection[Sum] = ()) -> Iterator[Round]:
    """Yield ever better rounds, up to the final one. Only the pairs that `select` keeps compete."""
    most, first = max(256, 16 * math.isqrt(top)), None
    while True:
        found = engine.items(replace(query, most=most, also=first.items if first else None))
        counted = engine.pairs(found, sums=sums)
        with engine.backend.stage(COUNT_PAIRS, quiet=True):
            ways = min(len(found.next_counts), counted.plan.owners)
            local = counted.pairs.map_partitions(partial(_local_top, counted.items, top, select, ways))
            best = local.shuffle(ways).map_partitions(partial(_top, counted.items, top)).cache()
            ends, sizes = zip(*best.map(partial(_lasts, counted.items, top)).collect(), strict=True)
        lasts, floors = Pairs.concatenate(ends), found.frequent.min_counts.copy()
        floors[found.frequent.segment_of[lasts.rows]] = lasts.counts
        settled = first.settle(found.frequent, lasts) if first else False
        final = bool(np.all(found.next_counts < floors + settled))
        yield Round(found, counted._replace(pairs=best), floors, sum(sizes), final)
        if final:
            return
        best.uncache()
        query, most = replace(query, floors=floors), most * GROWTH
        # `reaching` is for the floors that this round began with, so it says how many tie only if those have held.
        is_tie = np.all(found.next_counts <= floors) and np.array_equal(floors, found.frequent.min_counts)
        if first or (is_tie and found.reaching - len(found.frequent) > MANY_TIED):
            with engine.backend.stage(COUNT_PAIRS, quiet=True):
                first = first_pairs(engine.blocks, first.most * GROWTH if first else top)


def _local_top(
    items: Shared[FrequentItems], top: int, select: Select, ways: int, batches: Iterable[Pairs]
) -> Iterator[tuple[int, Pairs]]:
    [best] = _top(items, top, (select(items.value, batch) for batch in batches))
    destinations = items.value.segment_of[best.rows] % ways
    for way in range(ways):
        share = best[destinations == way]
        yield way, share if way == 0 else replace(share, counters=Counter())


def _top(items: Shared[FrequentItems], top: int, batches: Iterable[Pairs]) -> Iterator[Pairs]:
    held, size = [Pairs.none()], 0
    for batch in batches:
        held.append(batch)
        size += len(batch)
        if size > max(1 << 20, len(held[0])):
            held, size = [_commonest(items.value, Pairs.concatenate(held), top)], 0
    yield _commonest(items.value, Pairs.concatenate(held), top)


def _commonest(items: FrequentItems, pairs: Pairs, top: int) -> Pairs:
    pairs = pairs[sort_by_group(items.segment_of[pairs.rows], len(items.baskets))[0]]
    one, other = items.alphabetical[pairs.rows], items.alphabetical[pairs.partners]
    by_item = one << 32 | other if items.timing.directed else np.minimum(one, other) << 32 | np.maximum(one, other)
    return pairs[best_of_runs(items.segment_of[pairs.rows], pairs.counts, by_item, top)]


def _lasts(items: Shared[FrequentItems], top: int, best: Pairs) -> tuple[Pairs, int]:
    """The last pair of each segment that has a full top, and how many pairs there are in all."""
    return best[places_in_runs(items.value.segment_of[best.rows]) == top - 1], len(best)
