"""Shortens the queue of candidates for `--fill popular` to those that some list could reach.

A list takes the first candidates of its group that differ from its item in every `--different` column. If few do, it
reads the whole queue to find them, and with many such items the work is quadratic.

But a candidate is never reached if enough earlier ones are allowed wherever it is. Say that a list needs n candidates:

- Of those that agree in every column, an item allows all or none, so the first n are enough.
- Take those that agree in all but k columns. An item that allows one of them can rule others out only by those k
  columns. For each, it rules out at most as many as are kept of candidates that agree in one more column. So k times
  that number, plus n, are enough.

With two columns and n = 11, this keeps 11 with the same two values, 22 with one value in common, and 55 in a group.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from freqpairs.kernels.jit import Array
from freqpairs.stages.sorting import order_by, places_in_runs

# The queue is sorted once for each subset of the columns, so with more columns than this it is left as it is.
MOST_COLUMNS = 5


def reachable_candidates(queue: Array, groups: Array, columns: Sequence[Array], per_item: int) -> Array:
    """Drop the candidates that no list of `per_item` partners can reach. `groups` and `columns` are by item.

    >>> aisles = np.array([7, 7, 7, 7, 8])
    >>> reachable_candidates(np.arange(5), np.zeros(5, int), [aisles], per_item=2).tolist()
    [0, 1, 2, 4]
    """
    if len(columns) > MOST_COLUMNS:
        return queue
    needed = per_item + 1  # One of the candidates may be the list's own item.
    enough = 0
    for free_columns in range(len(columns) + 1):
        enough = free_columns * enough + needed
        for agreeing in combinations(columns, len(columns) - free_columns):
            if len(queue) <= enough:
                return queue
            keys = [groups[queue], *(column[queue] for column in agreeing)]
            queue = queue[_earlier_equals(keys) < enough]
    return queue


def _earlier_equals(keys: Sequence[Array]) -> Array:
    """For each position, count the earlier ones that have the same value in every key."""
    order = order_by(keys)
    starts_run = np.zeros(len(order), bool)
    for key in keys:
        in_order = key[order]
        starts_run[1:] |= in_order[1:] != in_order[:-1]
    counts = np.empty(len(order), np.int64)
    counts[order] = places_in_runs(np.cumsum(starts_run))
    return counts
