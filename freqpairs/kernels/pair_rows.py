"""The one pair kernel: the paper's Method 2, an item at a time.

Think of the pair counts as a matrix with a row for each frequent item. In a basket sorted by rank, an item's
partners are the items before it. So a row is counted by visiting each basket that holds its item and adding
that prefix into one dense accumulator, which is then emitted and cleared for the next row (Gustavson's sparse
product). Memory grows with the items, not with the pairs.

Where times or roles decide the pairs, a visit is to a window in place of a prefix (see `windows`).
"""

import numpy as np

from freqpairs.kernels.instructions import (
    LINE,
    above_in_line,
    copy_line,
    equal_in_line,
    leading_zeros,
    prefetch,
    trailing_zeros,
)
from freqpairs.kernels.jit import ONE, Array, Outs, inlined, kernel, u64
from freqpairs.kernels.windows import START_SHIFT, span_stop

# The kernel returns once it has found this many pairs.
BATCH = 1 << 19
# A basket is prefetched this many visits before it is read.
VISITS_AHEAD = 64
# The index holds spans of this size for windows, and smaller positions for prefixes.
SPAN_BYTES = 8


@kernel
def count_rows(
    rows: tuple[Array, ...],
    baskets: Array,
    index: tuple[Array, ...],
    partials: tuple[Array, ...],
    sparseness: int,
    scratch: Outs,
    output: Outs,
) -> tuple[int, int]:
    """Count `rows` until the output is full. Returns the number of rows done and of pairs found.

    `index` lists the visits of each row, as positions in `baskets` or as spans. `partials` holds counts that were
    made elsewhere, as runs that are grouped by row.

    A row is normally emitted by scanning the accumulator. If it is `sparseness` times as wide as the number of
    additions to it, walking again through the partners that were added is cheaper.
    """
    ranks, firsts, stops, min_counts = rows
    bounds, positions = index
    runs, run_bounds, run_offsets, run_partners, run_counts = partials
    accumulator, gathered, stamps = scratch
    lengths, partners, counts = output
    size, prefix_bytes = u64(0), 0
    for done in range(len(ranks)):
        if size > BATCH:
            return done, int(size)
        row, first, stop, min_count = ranks[done], firsts[done], stops[done], min_counts[done]
        if positions.itemsize == SPAN_BYTES:  # This is decided when the kernel is compiled.
            added, top = _add_windows(
                baskets, positions, bounds[row], bounds[row + 1], stop, accumulator, gathered, stamps
            )
        else:
            added, top = _add_prefixes(
                baskets, positions, bounds[row], bounds[row + 1], prefix_bytes, accumulator, gathered
            )
        all_gathered = added == len(gathered) - int(top)
        if added:
            # The next row's prefixes will be about as long as this row's, which tells how much to prefetch.
            prefix_bytes = baskets.itemsize * added // (bounds[row + 1] - bounds[row])
        for run in range(run_bounds[row], run_bounds[row + 1]):
            for entry in range(u64(run_offsets[runs[run]]), u64(run_offsets[runs[run] + 1])):
                accumulator[run_partners[entry]] += run_counts[entry]
                added += 1
        accumulator[row] = 0  # In a mirrored matrix whole baskets are added, so the item has counted itself.

        row_start = size
        if all_gathered and added * sparseness < stop - first:
            size = _emit_each(accumulator, gathered[top:], min_count, partners, counts, size)
            for run in range(run_bounds[row], run_bounds[row + 1]):
                listed = run_partners[run_offsets[runs[run]] : run_offsets[runs[run] + 1]]
                size = _emit_each(accumulator, listed, min_count, partners, counts, size)
        else:
            size = _emit_range(accumulator, first, stop, min_count, partners, counts, size)
        lengths[done] = size - row_start
    return len(ranks), int(size)


@inlined
def _add_prefixes(
    baskets: Array, positions: Array, first: int, stop: int, prefix_bytes: int, accumulator: Array, gathered: Array
) -> tuple[int, np.uint64]:
    """Add the items between each position and the start of its basket. Returns how many there were, and `top`.

    A loop over each short prefix would end in a mispredicted branch. So the prefixes are copied together a line at a
    time, from the back of `gathered` to its front, and added in one long loop. The part in use is `gathered[top:]`.
    """
    end = baskets[0]
    lanes = u64(LINE // baskets.itemsize)
    top = u64(len(gathered))
    added = 0
    for visit in range(first, stop):
        # The baskets lie all over memory, and waiting for each would take longer than counting it.
        ahead = u64(positions[u64(min(visit + VISITS_AHEAD, len(positions) - 1))])
        prefetch(baskets, ahead - ONE)
        prefetch(baskets, ahead - lanes)
        if prefix_bytes > LINE // 2:
            prefetch(baskets, ahead - u64(2) * lanes)
            prefetch(baskets, ahead - u64(3) * lanes)
        position, edges = u64(positions[u64(visit)]), u64(0)
        while not edges:
            if top < lanes:
                added += _add_each(accumulator, gathered, top)
                top = u64(len(gathered))
            position -= lanes
            edges = equal_in_line(baskets, position, end)
            copy_line(gathered, top - lanes, baskets, position)
            # Keep only the items after the line's last edge, or the whole line if it has no edge.
            top -= leading_zeros(edges) + lanes - u64(64)
    return added + _add_each(accumulator, gathered, top), top


@inlined
def _add_windows(
    partners: Array, spans: Array, first: int, stop: int, below: int, accumulator: Array, gathered: Array, stamps: Array
) -> tuple[int, np.uint64]:
    """Add windows as `_add_prefixes` adds prefixes, but only the ranks that are less than `below`.

    Each partner is stamped with a number for the basket, so that it counts once even if it repeats there.
    """
    top, added, stamp = u64(len(gathered)), 0, 0
    for visit in range(first, stop):
        ahead = u64(spans[u64(min(visit + VISITS_AHEAD // 4, len(spans) - 1))]) >> START_SHIFT
        prefetch(partners, ahead)
        prefetch(partners, ahead + u64(8))
        span = u64(spans[u64(visit)])
        if span & ONE:  # This is the item's first window in another basket.
            stamp = visit + 1
        for position in range(span >> START_SHIFT, span_stop(span)):
            if not top:
                added += _add_each(accumulator, gathered, top)
                top = u64(len(gathered))
            partner = partners[position]
            gathered[top - ONE] = partner
            top -= u64((stamps[partner] != stamp) & (partner < below))
            stamps[partner] = stamp
    return added + _add_each(accumulator, gathered, top), top


@inlined
def _add_each(accumulator: Array, gathered: Array, top: np.uint64) -> int:
    """Add the partners in `gathered[top:]` to the accumulator. Returns how many there were."""
    for entry in range(top, u64(len(gathered))):
        accumulator[gathered[entry]] += 1
    return len(gathered) - int(top)


@inlined
def _emit_each(
    accumulator: Array, listed: Array, min_count: int, partners: Array, counts: Array, size: np.uint64
) -> np.uint64:
    """Append the listed partners that reach `min_count`, and clear all that are listed. Returns the new size."""
    for i in range(len(listed)):
        partner = listed[i]
        count = accumulator[partner]
        partners[size], counts[size] = partner, count
        accumulator[partner] = 0
        size += u64(count >= u64(min_count))
    return size


@inlined
def _emit_range(
    accumulator: Array, first: int, stop: int, min_count: int, partners: Array, counts: Array, size: np.uint64
) -> np.uint64:
    """Append the partners from `first` up to `stop` that reach `min_count`, and clear all. Returns the new size.

    Most lines hold no count that is high enough, and one vector comparison finds that out.
    """
    lanes = LINE // accumulator.itemsize
    zeros_start = len(accumulator) - LINE  # The end of the accumulator is padding, which is always zero.
    start = first - first % lanes
    while start < stop:
        frequent_bits = above_in_line(accumulator, start, min_count - 1)
        while frequent_bits:
            partner = u64(start) + trailing_zeros(frequent_bits)
            partners[size], counts[size] = partner, accumulator[partner]
            size += ONE
            frequent_bits &= frequent_bits - ONE  # This clears the lowest set bit.
        copy_line(accumulator, start, accumulator, zeros_start)
        start += lanes
    return size
