"""Kernels over baskets held as offsets into one array of item codes."""

import numpy as np

from freqpairs.kernels.jit import ONE, Array, kernel, mix, prefetch, u64


@kernel
def sort_by_group(groups: Array, group_count: int) -> tuple[Array, Array]:
    """Stable counting sort. Returns the order, and where each group starts in it."""
    bounds = np.zeros(group_count + 1, np.int64)
    for group in groups:
        bounds[group + 1] += 1
    for group in range(group_count):
        bounds[group + 1] += bounds[group]
    cursors = bounds.copy()
    order = np.empty(len(groups), np.int32)
    for i in range(len(groups)):
        order[u64(cursors[groups[i]])] = i
        cursors[groups[i]] += 1
    return order, bounds


@kernel
def take_baskets(offsets: Array, codes: Array, chosen: Array) -> tuple[Array, Array]:
    taken_offsets = np.zeros(len(chosen) + 1, np.int32)
    starts = np.empty(len(chosen), np.int32)
    for i in range(len(chosen)):
        prefetch(offsets, chosen[min(i + 16, len(chosen) - 1)])
        basket = u64(chosen[i])
        starts[i] = offsets[basket]
        taken_offsets[i + 1] = taken_offsets[i] + offsets[basket + ONE] - offsets[basket]
    taken = np.empty(taken_offsets[-1], codes.dtype)
    for i in range(len(chosen)):
        prefetch(codes, starts[min(i + 16, len(chosen) - 1)])
        source, target = u64(starts[i]), u64(taken_offsets[i])
        for step in range(u64(taken_offsets[i + 1] - taken_offsets[i])):
            taken[target + step] = codes[source + step]
    return taken_offsets, taken


@kernel
def drop_repeats(offsets: Array, codes: Array, item_count: int, kept: Array) -> Array:
    """Make each basket a set: write its distinct codes to `kept`, and return the new offsets."""
    last_basket = np.full(item_count, -1, np.int32)
    kept_offsets = np.zeros(len(offsets), np.int32)
    size = u64(0)
    for basket in range(len(offsets) - 1):
        for position in range(u64(offsets[basket]), u64(offsets[basket + 1])):
            code = codes[position]
            kept[size] = code
            size += u64(last_basket[code] != basket)
            last_basket[code] = basket
        kept_offsets[basket + 1] = size
    return kept_offsets


@kernel
def count_codes(codes: Array, item_count: int) -> Array:
    counts = np.zeros(item_count, np.int64)
    for code in codes:
        counts[code] += 1
    return counts


@kernel
def digest(offsets: Array, codes: Array, item_hashes: Array) -> int:
    """A checksum of the baskets that depends on no order, so the digests of blocks add up (modulo 2^64)."""
    total = u64(0)
    for basket in range(len(offsets) - 1):
        contents = u64(0)
        for position in range(u64(offsets[basket]), u64(offsets[basket + 1])):
            contents += item_hashes[codes[position]]
        total += mix(contents)
    return int(total)
