"""The pair kernel for a run that takes sums beside the counts. Read `pair_rows` first, as the method is the same.

The accumulator has a *plane* of 64-bit words for the counts, and one for each sum. Where both fit, the first sum
shares the counts' words: it has the bits below `count_shift`. One addition then serves both, and the pool of partners
keeps beside each what its basket adds. For the other sums it keeps each partner's *origin*: its position, that of the
row's item, and the basket's tag. Sums wrap around like signed numbers, so negative values need no care.
"""

import numpy as np

from freqpairs.kernels.instructions import (
    LINE,
    copy_line,
    copy_run,
    equal_in_line,
    leading_zeros,
    masked_above_in_line,
    prefetch,
    trailing_zeros,
)
from freqpairs.kernels.jit import ONE, Array, Outs, inlined, kernel, u64
from freqpairs.kernels.pair_rows import BATCH
from freqpairs.kernels.ranked import MARK_SHIFT
from freqpairs.kernels.shortlist import STRETCH, hopeless_weight, is_contender, merit_of, note_merit

# What a basket adds to a sum.
ADD_ONE = 0
ADD_WEIGHT = 1
ADD_ROW_VALUE = 2
ADD_PARTNER_VALUE = 3

# A visit is one word: the basket's tag, above the position where the row's partners stop.
TAG_SHIFT = u64(32)
POSITION_MASK = u64((1 << 32) - 1)
WEIGHT_MASK = u64((1 << MARK_SHIFT) - 1)
# A basket is prefetched this many visits before it is read.
VISITS_AHEAD = 48
# This many partners are pooled at a time, as they and their addends leave most of the processor's L1 cache free.
POOLED = 1024
WORDS_IN_LINE = LINE // 8
# A row that is this much wider than what was added to it is cheaper to walk again than to scan.
SPARSE_ROW = 4


@kernel
def sum_rows(
    rows: tuple[Array, ...],
    baskets: tuple[Array, ...],
    index: tuple[Array, ...],
    partials: tuple[Array, ...],
    sum_types: tuple[Array, ...],
    count_shift: int,
    merit_terms: tuple[Array, ...],
    scratch: Outs,
    output: Outs,
) -> tuple[int, int]:
    """Count and sum `rows` until the output is full. Returns the number of rows done and of pairs found.

    `sum_types` says for each sum what a basket adds, and whether only marked baskets do. The sums of `partials`, and
    those of the output, lie one after another in one array.

    If the scratch heap `best` is not empty, only a row's `shortlist` is emitted. The shared sum is then the weight.
    """
    ranks, firsts, stops, min_counts = rows
    basket_ranks, values = baskets
    bounds, visits = index
    runs, run_bounds, run_offsets, run_partners, _, _ = partials
    addends, _ = sum_types
    planes, touched, pool, pool_addends, pool_positions, pool_row_positions, pool_tags, best = scratch
    origins = pool_positions, pool_row_positions, pool_tags
    lengths, partners, counts, sums = output
    sum_count = len(addends)
    width = len(planes) // (sum_count + 1)
    words = planes[:width]
    shift = u64(count_shift)
    shared_mask = (ONE << shift) - ONE
    first_unshared = 1 if count_shift else 0
    lanes = u64(LINE // basket_ranks.itemsize)
    size = u64(0)
    for done in range(len(ranks)):
        if size > BATCH:
            return done, int(size)
        row, first, stop = ranks[done], firsts[done], stops[done]
        added = u64(0)
        top = u64(len(pool))  # The pool fills from its back, and the part in use is `pool[top:]`.
        for visit in range(bounds[row], bounds[row + 1]):
            ahead = visits[u64(min(visit + VISITS_AHEAD, len(visits) - 1))] & POSITION_MASK
            prefetch(basket_ranks, ahead - ONE)
            prefetch(basket_ranks, ahead - lanes)
            if len(values):
                prefetch(values, ahead)
            tag = visits[u64(visit)] >> TAG_SHIFT
            end = visits[u64(visit)] & POSITION_MASK
            addend = np.uint32(0)
            if count_shift:
                addend = np.uint32(tag & WEIGHT_MASK if addends[0] == ADD_WEIGHT else tag >> u64(MARK_SHIFT))
            row_position = end  # The row's item is at the end of its partners, unless the matrix is mirrored.
            if len(values):
                while basket_ranks[row_position] != row:
                    row_position -= ONE
            position, edges = end, u64(0)
            while not edges:
                if top < lanes:
                    _add_pool(words, pool, pool_addends, top, shift)
                    _add_unshared(planes, width, sum_types, first_unshared, pool, origins, values, top)
                    added = _note_touched(touched, added, pool, top, u64(len(pool)))
                    top = u64(len(pool))
                position -= lanes
                edges = equal_in_line(basket_ranks, position, basket_ranks[0])
                copy_line(pool, top - lanes, basket_ranks, position)
                for lane in range(lanes):
                    pool_addends[top - lanes + lane] = addend
                if first_unshared < sum_count:
                    _fill_origins(origins, top - lanes, lanes, position, row_position, tag)
                # Keep only the items after the line's last edge, or the whole line if it has no edge.
                kept = leading_zeros(edges) + lanes - u64(64)
                top -= kept
                if len(values):
                    # These are read only when the pool is added, so they have time to arrive.
                    prefetch(values, position + lanes - kept)
                    prefetch(values, position + lanes - (kept >> ONE))
        _add_pool(words, pool, pool_addends, top, shift)
        _add_unshared(planes, width, sum_types, first_unshared, pool, origins, values, top)
        added = _note_touched(touched, added, pool, top, u64(len(pool)))
        for run in range(run_bounds[row], run_bounds[row + 1]):
            start, end = u64(run_offsets[runs[run]]), u64(run_offsets[runs[run] + 1])
            _add_partials(planes, width, sum_count, shift, partials, start, end)
            added = _note_touched(touched, added, run_partners, start, end)
        words[row] = 0  # In a mirrored matrix whole baskets are added, so the item has counted itself.

        # Until the row is finished, the first of the output's sums holds the whole words.
        row_start = size
        least_word = u64(min_counts[done]) << shift
        is_sparse = int(added) * SPARSE_ROW < stop - first
        best[:] = 0
        if is_sparse:
            size = _emit_each(words, touched[:added], least_word, partners, sums, size)
            size = _keep_contenders(partners, sums, row_start, size, shared_mask, merit_terms, best, True)
        else:
            size = _emit_range(words, first, stop, least_word, shared_mask, merit_terms, best, partners, sums, size)
        size = _keep_contenders(partners, sums, row_start, size, shared_mask, merit_terms, best, False)
        for entry in range(row_start, size):
            counts[entry] = sums[entry] >> shift
            sums[entry] &= shared_mask
        for number in range(first_unshared, sum_count):
            plane = planes[(number + 1) * width :]
            emitted = sums[number * len(partners) :]
            for entry in range(row_start, size):
                emitted[entry] = plane[partners[entry]]
            if is_sparse:
                for entry in range(added):
                    plane[touched[entry]] = 0
            else:
                for partner in range(u64(first), u64(stop)):
                    plane[partner] = 0
        lengths[done] = size - row_start
    return len(ranks), int(size)


@inlined
def _add_pool(words: Array, pool: Array, addends: Array, top: np.uint64, shift: np.uint64) -> None:
    """Add 1 to the count of each partner in `pool[top:]`, and its addend to the sum that shares the word."""
    one_basket = ONE << shift
    for entry in range(top, u64(len(pool))):
        words[pool[entry]] += one_basket + addends[entry]


@inlined
def _fill_origins(
    origins: tuple[Array, ...],
    place: np.uint64,
    lanes: np.uint64,
    position: np.uint64,
    row_position: np.uint64,
    tag: np.uint64,
) -> None:
    """Note the origins of a line of partners. Each array has a loop of its own, which becomes a few vector stores."""
    positions, row_positions, tags = origins
    for lane in range(lanes):
        positions[place + lane] = position + lane
    for lane in range(lanes):
        row_positions[place + lane] = row_position
    for lane in range(lanes):
        tags[place + lane] = tag


@inlined
def _add_unshared(
    planes: Array,
    width: int,
    sum_types: tuple[Array, ...],
    first_unshared: int,
    pool: Array,
    origins: tuple[Array, ...],
    values: Array,
    top: np.uint64,
) -> None:
    """Add the partners in `pool[top:]` to each sum that has a plane of its own."""
    addends, is_marked_only = sum_types
    positions, row_positions, tags = origins
    for number in range(first_unshared, len(addends)):
        plane = planes[(number + 1) * width :]
        addend = addends[number]
        lowest_tag = u64(is_marked_only[number]) << u64(MARK_SHIFT)
        value_positions = row_positions if addend == ADD_ROW_VALUE else positions
        for entry in range(top, u64(len(pool))):
            tag = u64(tags[entry])
            if addend == ADD_ONE:
                amount = ONE
            elif addend == ADD_WEIGHT:
                amount = tag & WEIGHT_MASK
            else:
                amount = u64(values[value_positions[entry]])
            plane[pool[entry]] += amount * u64(tag >= lowest_tag)


@inlined
def _add_partials(
    planes: Array,
    width: int,
    sum_count: int,
    shift: np.uint64,
    partials: tuple[Array, ...],
    start: np.uint64,
    end: np.uint64,
) -> None:
    _, _, _, partners, counts, sums = partials
    for entry in range(start, end):
        planes[partners[entry]] += u64(counts[entry]) << shift
    for number in range(sum_count):
        is_shared = number == 0 and shift > 0
        plane = planes[0 if is_shared else (number + 1) * width :]
        amounts = sums[number * len(partners) :]
        for entry in range(start, end):
            plane[partners[entry]] += amounts[entry]


@inlined
def _note_touched(touched: Array, added: np.uint64, ranks: Array, start: np.uint64, end: np.uint64) -> np.uint64:
    """List the partners for as long as the row may be sparse. Returns how many have been added in all."""
    total = added + (end - start)
    if total <= u64(len(touched)):
        copy_run(touched, added, ranks, start, end - start)
    return total


@inlined
def _emit_each(
    words: Array, listed: Array, least_word: np.uint64, partners: Array, emitted: Array, size: np.uint64
) -> np.uint64:
    """Append the listed partners whose words reach `least_word`, and clear all of them. Returns the new size."""
    for i in range(len(listed)):
        partner = listed[i]
        word = words[partner]
        partners[size], emitted[size] = partner, word
        words[partner] = 0
        size += u64(word >= least_word)
    return size


@inlined
def _emit_range(
    words: Array,
    first: int,
    stop: int,
    least_word: np.uint64,
    weight_mask: np.uint64,
    merit_terms: tuple[Array, ...],
    best: Array,
    partners: Array,
    emitted: Array,
    size: np.uint64,
) -> np.uint64:
    """Do as `_emit_each` does for all partners from `first` up to `stop`, but leave out those that are no contenders.

    One vector comparison rules out most lines: by their weights if those must be high, and otherwise by their counts.
    """
    zeros_start = len(words) - WORDS_IN_LINE  # A plane ends in padding, which is always zero.
    for stretch in range(first // STRETCH, (stop + STRETCH - 1) // STRETCH):
        mask, too_low = ~u64(0), least_word - ONE
        if len(best):
            weight = hopeless_weight(stretch, merit_terms, best)
            if weight:
                mask, too_low = weight_mask, weight
        passing_bits = u64(0)
        for offset in range(0, STRETCH, WORDS_IN_LINE):
            passing_bits |= masked_above_in_line(words, stretch * STRETCH + offset, too_low, mask) << u64(offset)
        stretch_start = size
        while passing_bits:
            partner = u64(stretch * STRETCH) + trailing_zeros(passing_bits)
            partners[size], emitted[size] = partner, words[partner]
            size += u64(words[partner] >= least_word)
            passing_bits &= passing_bits - ONE  # This clears the lowest set bit.
        size = _keep_contenders(partners, emitted, stretch_start, size, weight_mask, merit_terms, best, True)
        for offset in range(0, STRETCH, WORDS_IN_LINE):
            copy_line(words, stretch * STRETCH + offset, words, zeros_start)
    return size


@inlined
def _keep_contenders(
    partners: Array,
    emitted: Array,
    start: np.uint64,
    stop: np.uint64,
    weight_mask: np.uint64,
    merit_terms: tuple[Array, ...],
    best: Array,
    are_new: bool,
) -> np.uint64:
    """Drop what cannot make the list from the output between `start` and `stop`. Returns where it then ends.

    Partners that `are_new` may join the best. A last call, for the whole row, drops those that later ones have beaten.
    """
    if not len(best):
        return stop
    size = start
    for entry in range(start, stop):
        merit = merit_of(emitted[entry] & weight_mask, partners[entry], merit_terms)
        if is_contender(merit, best):
            if are_new:
                note_merit(merit, best)
            partners[size], emitted[size] = partners[entry], emitted[entry]
            size += ONE
    return size
