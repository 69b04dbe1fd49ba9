"""Pick the best pairs of each item or segment."""

import heapq

import numpy as np

from freqpairs.kernels.jit import Array, kernel


@kernel
def best_of_runs(groups: Array, scores: Array, ties: Array, most: int) -> Array:
    """Positions of the `most` highest scores in each run of equal `groups`, best first. The lower tie wins."""
    chosen = np.empty(len(groups), np.int64)
    size = start = 0
    while start < len(groups):
        worst_first = [(scores[start], -ties[start], start)]
        stop = start + 1
        while stop < len(groups) and groups[stop] == groups[start]:
            if len(worst_first) < most:
                heapq.heappush(worst_first, (scores[stop], -ties[stop], stop))
            elif scores[stop] >= worst_first[0][0]:
                heapq.heappushpop(worst_first, (scores[stop], -ties[stop], stop))
            stop += 1
        size += len(worst_first)
        for place in range(len(worst_first)):
            chosen[size - 1 - place] = heapq.heappop(worst_first)[2]
        start = stop
    return chosen[:size]


@kernel
def contenders(rows: Array, partners: Array, counts: Array, item_counts: Array, most: int) -> Array:
    """Positions of the pairs that can be among the `most` best of their row, by any measure of association.

    A partner that shares more baskets with the item, and is no commoner, always scores higher. So a row is
    read from its rarest partner on, and one that `most` others beat in this way is never scored.
    A row whose partners come in another order is kept whole.
    """
    kept = np.empty(len(rows), np.int64)
    size = start = 0
    while start < len(rows):
        stop, rarest_last = start + 1, True
        while stop < len(rows) and rows[stop] == rows[start]:
            rarest_last &= item_counts[partners[stop]] <= item_counts[partners[stop - 1]]
            stop += 1
        highest, lowest_of_them = [np.int64(0)] * min(most, stop - start), np.int64(0)
        for entry in range(stop - 1, start - 1, -1):
            count = np.int64(counts[entry])
            if count >= lowest_of_them:
                kept[size] = entry
                size += 1
                if count > lowest_of_them and rarest_last:
                    heapq.heapreplace(highest, count)
                    lowest_of_them = highest[0]
        start = stop
    return kept[:size]
