"""Kernels over the times of each basket's events."""

import numpy as np

from freqpairs.kernels.jit import ONE, Array, Out, inlined, kernel, u64
from freqpairs.kernels.windows import is_beyond

# Runs this short are sorted by insertion, and then merged.
SHORT_RUN = 16


def time_order(offsets: Array, times: Array) -> Array | None:
    """Return the order that sorts each basket by time, or None if all are sorted already.

    >>> time_order(np.int32([0, 3, 5]), np.int64([9, 2, 4, 1, 0])).tolist()
    [1, 2, 0, 4, 3]
    """
    goes_back = np.zeros(len(times) + 1, bool)
    np.less(times[1:], times[:-1], out=goes_back[1:-1])
    goes_back[offsets] = False  # A basket may begin before the one above it ends.
    if not goes_back.any():
        return None
    order = np.arange(len(times), dtype=np.uint32)
    _sort_baskets(offsets, times, order, np.empty_like(order))
    return order


def session_offsets(offsets: Array, times: Array, gap: int) -> tuple[Array, Array]:
    """Cut sorted baskets wherever more than `gap` passes. Returns the offsets, and the basket of each session.

    >>> [each.tolist() for each in session_offsets(np.int32([0, 3, 4]), np.int64([0, 5, 11, 12]), 5)]
    [[0, 2, 3, 4], [0, 0, 1]]
    """
    starts = np.empty(len(times) + len(offsets), np.int32)
    baskets = np.empty_like(starts)
    size = _cut_sessions(offsets, times, gap, starts, baskets)
    return np.append(starts[:size], offsets[-1:].astype(np.int32)), baskets[:size]


@kernel
def _sort_baskets(offsets: Array, times: Array, order: Out, spare: Out) -> None:
    """Sort each basket's part of `order` with a stable merge sort."""
    for basket in range(len(offsets) - 1):
        first, stop = u64(offsets[basket]), u64(offsets[basket + 1])
        is_unsorted = False
        for event in range(first + ONE, stop):
            is_unsorted |= times[event] < times[event - ONE]
        if not is_unsorted:
            continue
        for event in range(first + ONE, stop):
            place = u64(event)
            run_start = place - (place - first) % u64(SHORT_RUN)
            while place > run_start and times[order[place - ONE]] > times[event]:
                order[place] = order[place - ONE]
                place -= ONE
            order[place] = event
        width = u64(SHORT_RUN)
        while width < stop - first:
            for start in range(first, stop - width, width + width):
                middle = u64(start) + width
                _merge(times, order, spare, u64(start), middle, min(stop, middle + width))
            width += width


@inlined
def _merge(times: Array, order: Array, spare: Array, start: np.uint64, middle: np.uint64, stop: np.uint64) -> None:
    """Merge the sorted runs of `order` that meet at `middle`, unless they are in order already."""
    if times[order[middle - ONE]] > times[order[middle]]:
        for place in range(start, middle):
            spare[place] = order[place]
        left, right = start, middle
        while left < middle:
            takes_right = right < stop and times[order[right]] < times[spare[left]]
            order[left + right - middle] = order[right] if takes_right else spare[left]
            left += u64(not takes_right)
            right += u64(takes_right)


@kernel
def _cut_sessions(offsets: Array, times: Array, gap: int, starts: Out, baskets: Out) -> int:
    size = u64(0)
    for basket in range(len(offsets) - 1):
        starts[size], baskets[size] = offsets[basket], basket
        size += ONE
        for event in range(u64(offsets[basket] + 1), u64(offsets[basket + 1])):
            starts[size], baskets[size] = event, basket
            size += u64(is_beyond(times[event - ONE], times[event], gap))
    return int(size)
