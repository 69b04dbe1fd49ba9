"""Pick the best pairs of each item or segment."""

import numpy as np

from freqpairs.kernels.instructions import mix
from freqpairs.kernels.jit import Array, Out, inlined, kernel, u64


def best_of_runs(groups: Array, scores: Array, ties: Array, most: int) -> Array:
    """Return the positions of the `most` highest scores in each run of equal `groups`, best first.

    Of two equal scores, the one with the lower value in `ties` is the better.
    """
    if most <= 0:
        return np.empty(0, np.int64)
    chosen = np.empty(len(groups), np.int64)
    size = _best_of_runs(groups, scores, ties, min(most, len(groups)), chosen)
    return chosen[:size]


def among_best_of_runs(groups: Array, counts: Array, ties: Array, most: int) -> Array:
    """Return the positions that `best_of_runs` would, but in their own order. This takes linear time for any `most`.

    The `counts` and `ties` are integers, and no two of a run's `ties` are equal.

    >>> among_best_of_runs(np.array([0, 0, 0, 1]), np.array([3, 3, 9, 1]), np.array([1, 0, 2, 0]), 2).tolist()
    [1, 2, 3]
    """
    if most <= 0:
        return np.empty(0, np.int64)
    chosen = np.empty(len(groups), np.int64)
    size = _among_best_of_runs(groups, counts, ties, min(most, len(groups)), np.empty_like(chosen), chosen)
    return chosen[:size]


def contenders(rows: Array, partners: Array, counts: Array, item_counts: Array, most: int) -> Array:
    """Return the positions of the pairs that can be among the `most` best of their row, by any measure of association.

    A partner that shares more baskets with the item, and is no commoner, always scores higher. So a row is
    read from its rarest partner on, and one that `most` others beat in this way is never scored.
    A row whose partners come in another order is kept whole.
    """
    if most <= 0:
        return np.empty(0, np.int64)
    kept = np.empty(len(rows), np.int64)
    heap = np.empty(min(most, len(rows)), np.int64)
    size = _contenders(rows, partners, counts, item_counts, heap, kept)
    return kept[:size]


@inlined
def _is_worse(one: int, other: int, scores: Array, ties: Array) -> bool:
    if scores[one] != scores[other]:
        return bool(scores[one] < scores[other])
    if ties[one] != ties[other]:
        return bool(ties[one] > ties[other])
    return one < other


@inlined
def _sift_down(entry: int, place: int, heap: Array, scores: Array, ties: Array) -> None:
    """Put `entry` at `place`, or below it, in a heap of positions that has the worst on top."""
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and _is_worse(heap[child + 1], heap[child], scores, ties):
            child += 1
        if _is_worse(entry, heap[child], scores, ties):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = entry


@inlined
def pick_best(start: int, stop: int, heap: Array, scores: Array, ties: Array) -> None:
    """Fill `heap` with the best positions from `start` up to `stop`, best first."""
    for place in range(len(heap) - 1, -1, -1):
        _sift_down(start + place, place, heap, scores, ties)
    for entry in range(start + len(heap), stop):
        if _is_worse(heap[0], entry, scores, ties):
            _sift_down(entry, 0, heap, scores, ties)
    # A heapsort moves the worst entry to the back each time, which leaves the best first.
    for last in range(len(heap) - 1, 0, -1):
        entry = heap[last]
        heap[last] = heap[0]
        _sift_down(entry, 0, heap[:last], scores, ties)


@kernel
def _best_of_runs(groups: Array, scores: Array, ties: Array, most: int, chosen: Out) -> int:
    size = start = 0
    while start < len(groups):
        stop = start + 1
        while stop < len(groups) and groups[stop] == groups[start]:
            stop += 1
        heap = chosen[size : size + min(most, stop - start)]
        pick_best(start, stop, heap, scores, ties)
        size += len(heap)
        start = stop
    return size


@inlined
def _quickselect(values: Array, place: int) -> int:
    """Return the value that sorting would put at `place`. The values are overwritten."""
    size = len(values)
    while True:
        pivot = values[mix(u64(size)) % u64(size)]
        below = equal = 0
        for i in range(size):
            below += int(values[i] < pivot)
            equal += int(values[i] == pivot)
        if below <= place < below + equal:
            return int(pivot)
        # Only the side that holds the place is kept.
        is_below = place < below
        if not is_below:
            place -= below + equal
        kept = u64(0)
        for i in range(size):
            value = values[i]
            values[kept] = value
            kept += u64(value < pivot if is_below else value > pivot)
        size = int(kept)


@kernel
def _among_best_of_runs(groups: Array, counts: Array, ties: Array, most: int, spare: Out, chosen: Out) -> int:
    size = start = 0
    while start < len(groups):
        stop = start + 1
        while stop < len(groups) and groups[stop] == groups[start]:
            stop += 1
        free_places = min(most, stop - start)
        for entry in range(start, stop):
            spare[entry] = counts[entry]
        last_count = _quickselect(spare[start:stop], stop - start - free_places)
        # The places that higher counts leave free go to the lowest `ties` of those with the last count.
        tied = 0
        for entry in range(start, stop):
            spare[tied] = ties[entry]
            tied += int(counts[entry] == last_count)
            free_places -= int(counts[entry] > last_count)
        last_tie = _quickselect(spare[:tied], free_places - 1)
        for entry in range(start, stop):
            chosen[size] = entry
            size += int((counts[entry] > last_count) | ((counts[entry] == last_count) & (ties[entry] <= last_tie)))
        start = stop
    return size


@kernel
def _contenders(rows: Array, partners: Array, counts: Array, item_counts: Array, heap: Out, kept: Out) -> int:
    size = start = 0
    while start < len(rows):
        stop, is_rarest_last = start + 1, True
        while stop < len(rows) and rows[stop] == rows[start]:
            is_rarest_last &= item_counts[partners[stop]] <= item_counts[partners[stop - 1]]
            stop += 1
        free_places = len(heap)
        for entry in range(stop - 1, start - 1, -1):
            if free_places or counts[entry] >= counts[heap[0]]:
                kept[size] = entry
                size += 1
                if is_rarest_last:
                    # The heap fills from its leaves up. Once it is full, each entry replaces the lowest count.
                    free_places = max(0, free_places - 1)
                    _sift_down(entry, free_places, heap, counts, counts)
        start = stop
    return size
