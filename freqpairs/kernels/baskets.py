"""Kernels over baskets held as offsets into one array of item codes."""

import numpy as np

from freqpairs.kernels.instructions import copy_run, mix, prefetch
from freqpairs.kernels.jit import ONE, Array, Out, index_type, kernel, offsets_of, u64


def sort_by_group(groups: Array, group_count: int) -> tuple[Array, Array]:
    """Sort by group with a stable counting sort. Returns the order, and where each group starts in it."""
    bounds = offsets_of(count_codes(groups, group_count))
    order = np.empty(len(groups), np.int32)
    _place_in_groups(groups, bounds.astype(np.uint32), order)
    return order, bounds


def take_baskets(offsets: Array, codes: Array, chosen: Array) -> tuple[Array, Array]:
    """Return the offsets and codes of the chosen baskets."""
    starts, taken_offsets = measure_baskets(offsets, chosen)
    return taken_offsets, take_runs(codes, starts, taken_offsets)


def measure_baskets(offsets: Array, chosen: Array) -> tuple[Array, Array]:
    """Return where the chosen baskets start, and the offsets that they will have once they are taken."""
    starts = np.empty(len(chosen), np.int32)
    taken_offsets = np.zeros(len(chosen) + 1, np.int32)
    size = _measure_baskets(offsets, chosen, starts, taken_offsets)
    if size >= 1 << 31:
        raise OverflowError(f"the baskets must hold under 2^31 entries, but hold {size:,}")
    return starts, taken_offsets


def take_runs(values: Array, starts: Array, offsets: Array) -> Array:
    """Join the runs of `values` that begin at `starts`, so that they begin at `offsets`."""
    taken = np.empty(offsets[-1], values.dtype)
    _copy_runs(values.view(np.uint8), values.itemsize, starts, offsets, taken.view(np.uint8))
    return taken


def take_values(values: Array, places: Array) -> Array:
    """Return `values[places]`. NumPy would first copy the places to 64 bits, and then check each of them."""
    taken = np.empty(len(places), values.dtype)
    _gather(values, places, taken)
    return taken


def drop_repeats(offsets: Array, codes: Array, item_count: int, kept: Array) -> Array:
    """Make each basket a set: write its distinct codes to `kept`, and return the new offsets."""
    if len(kept) < offsets[-1] - offsets[0]:
        raise ValueError(f"kept must have room for {offsets[-1] - offsets[0]} codes, but has {len(kept)}")
    kept_offsets = np.zeros(len(offsets), np.int32)
    basket_starting_at = np.zeros(len(codes) + 1, np.int32)
    last_basket = np.full(item_count, -1, np.int32)
    _drop_repeats(offsets, codes, basket_starting_at, last_basket, kept, kept_offsets)
    return kept_offsets


def add_up_repeats(offsets: Array, codes: Array, values: Array, item_count: int) -> Array:
    """Return a value for each code that `drop_repeats` keeps: the sum of that item's values in its basket.

    >>> add_up_repeats(np.int32([0, 3, 4]), np.uint32([1, 0, 1, 1]), np.int64([5, 2, -1, 7]), 2).tolist()
    [4, 2, 7]
    """
    totals = np.zeros(len(codes), np.int64)
    size = _add_up_repeats(offsets, codes, values, np.full(item_count, -1, np.int32), totals)
    return totals[:size]


def keep_items(offsets: Array, codes: Array, wanted: Array) -> tuple[Array, Array]:
    """Drop all but the `wanted` items, and renumber those from 0. Returns the new offsets and codes.

    >>> [each.tolist() for each in keep_items(np.int32([0, 2, 3]), np.uint32([0, 2, 1]), np.array([True, False, True]))]
    [[0, 2, 2], [0, 1]]
    """
    new_codes = offsets_of(wanted, np.uint32)
    kept = np.empty(len(codes) + 1, codes.dtype)
    kept_before = np.empty(len(codes) + 1, np.int32)
    size = _keep_items(codes, new_codes, kept, kept_before)
    return kept_before.take(offsets), kept[:size]


def used_codes(codes: Array, item_count: int) -> tuple[Array, Array]:
    """Renumber the items that occur from 0, in a narrow type. Returns the new codes, and each one's old code."""
    renumbered = np.empty(len(codes), index_type(min(len(codes), item_count)))
    used = np.empty(min(len(codes), item_count) + 1, np.int32)
    used_count = _renumber(codes, np.zeros(item_count, np.uint32), renumbered, used)
    return renumbered, used[:used_count]


def count_codes(codes: Array, item_count: int) -> Array:
    counts = np.zeros(item_count, np.int64)
    _count_codes(codes, counts)
    return counts


def sum_by_code(codes: Array, counts: Array, size: int) -> Array:
    """Add up the counts of each code below `size`.

    >>> sum_by_code(np.uint32([2, 0, 2]), np.int64([5, 1, 7]), 3).tolist()
    [1, 0, 12]
    """
    if len(codes) != len(counts):
        raise ValueError(f"there must be a count for each of {len(codes)} codes, but got {len(counts)}")
    totals = np.zeros(size, np.int64)
    _sum_by_code(codes, counts.astype(np.int64, copy=False), totals)
    return totals


def digest(offsets: Array, codes: Array, item_hashes: Array) -> int:
    """Return a checksum that ignores the order of baskets and items, so those of blocks add up (modulo 2^64)."""
    return _digest(offsets, codes, item_hashes, np.empty(len(codes) + 1, u64)) % (1 << 64)


@kernel
def _place_in_groups(groups: Array, cursors: Out, order: Out) -> None:
    for i in range(len(groups)):
        order[cursors[groups[i]]] = i
        cursors[groups[i]] += 1


@kernel
def _measure_baskets(offsets: Array, chosen: Array, starts: Out, taken_offsets: Out) -> int:
    size = 0
    for i in range(len(chosen)):
        prefetch(offsets, chosen[min(i + 16, len(chosen) - 1)])
        basket = u64(chosen[i])
        starts[i] = offsets[basket]
        size += offsets[basket + ONE] - offsets[basket]
        taken_offsets[i + 1] = size
    return size


@kernel
def _gather(values: Array, places: Array, taken: Out) -> None:
    for i in range(len(places)):
        taken[i] = values[u64(places[i])]


@kernel
def _copy_runs(data: Array, width: int, starts: Array, offsets: Array, copied: Out) -> None:
    for i in range(len(starts)):
        prefetch(data, width * starts[min(i + 16, len(starts) - 1)])
        length = width * (offsets[i + 1] - offsets[i])
        copy_run(copied, u64(width * offsets[i]), data, u64(width * starts[i]), u64(length))


@kernel
def _drop_repeats(
    offsets: Array, codes: Array, basket_starting_at: Out, last_basket: Out, kept: Out, kept_offsets: Out
) -> None:
    """Keep a code unless `last_basket` says that it was last seen in the same basket.

    One loop runs over all the codes, because the end of a loop for each basket would be mispredicted.
    """
    for basket in range(len(offsets) - 1):
        basket_starting_at[u64(offsets[basket])] = basket
    size, basket = u64(0), 0
    for position in range(u64(offsets[0]), u64(offsets[-1])):
        code = codes[position]
        basket = max(basket, basket_starting_at[position])
        kept[size] = code
        size += u64(last_basket[code] != basket)
        last_basket[code] = basket
        kept_offsets[u64(basket + 1)] = size
    # The loop above never meets an empty basket, which ends where the basket before it does.
    for basket in range(len(offsets) - 1):
        kept_offsets[basket + 1] = max(kept_offsets[basket], kept_offsets[basket + 1])


@kernel
def _add_up_repeats(offsets: Array, codes: Array, values: Array, last_place: Out, totals: Out) -> int:
    """`last_place` has each item's latest place in `totals`, which may lie in an earlier basket."""
    size = 0
    for basket in range(len(offsets) - 1):
        basket_start = size
        for position in range(u64(offsets[basket]), u64(offsets[basket + 1])):
            code = codes[position]
            if last_place[code] < basket_start:
                last_place[code] = size
                size += 1
            totals[u64(last_place[code])] += values[position]
    return size


@kernel
def _keep_items(codes: Array, new_codes: Array, kept: Out, kept_before: Out) -> int:
    """An item is wanted if `new_codes` rises after it. `kept_before` gets the number kept before each position."""
    size = u64(0)
    for i in range(len(codes)):
        code = u64(codes[i])
        kept[size] = new_codes[code]
        kept_before[i] = size
        size += u64(new_codes[code + ONE] - new_codes[code])
    kept_before[len(codes)] = size
    return int(size)


@kernel
def _renumber(codes: Array, numbers: Out, renumbered: Out, used: Out) -> int:
    """`numbers` holds each old code's new code plus 1, or 0 until it is seen. Returns how many codes occur."""
    size = u64(0)
    for i in range(len(codes)):
        code = codes[i]
        is_new = u64(numbers[code] == 0)
        used[size] = code
        size += is_new
        number = u64(numbers[code]) + is_new * size
        numbers[code] = number
        renumbered[i] = number - ONE
    return int(size)


@kernel
def _count_codes(codes: Array, counts: Out) -> None:
    for i in range(len(codes)):
        counts[codes[i]] += 1


@kernel
def _sum_by_code(codes: Array, counts: Array, totals: Out) -> None:
    for i in range(len(codes)):
        totals[codes[i]] += counts[i]


@kernel
def _digest(offsets: Array, codes: Array, item_hashes: Array, sums_before: Out) -> int:
    """Add up the hashes of each basket's items, scramble each basket's sum, and add those up."""
    running = total = u64(0)
    sums_before[0] = 0
    for position in range(len(codes)):
        running += item_hashes[codes[position]]
        sums_before[position + 1] = running
    for basket in range(len(offsets) - 1):
        total += mix(sums_before[u64(offsets[basket + 1])] - sums_before[u64(offsets[basket])])
    return int(total)
