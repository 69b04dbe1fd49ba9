"""Ranked baskets: the form in which stage 2 holds, ships and counts baskets.

Frequent items are numbered by rank, and the number after the last rank, `end`, marks a basket's edge. One flat
array holds many baskets, each sorted by rank and with an `end` on both sides: `end 0 2 5 end 1 2 end`.
Such arrays can simply be concatenated.
"""

import numpy as np

from freqpairs.kernels.baskets import count_codes
from freqpairs.kernels.instructions import LINE, copy_run, prefetch
from freqpairs.kernels.jit import ONE, Array, Out, index_type, kernel, offsets_of, u64


def rank_baskets(offsets: Array, codes: Array, rank_of_code: Array, is_row: Array) -> tuple[Array, int]:
    """Keep the frequent items of the baskets that hold a wanted pair, and sort them by rank.

    `rank_of_code` is `end` for an infrequent item. `is_row` marks the ranks whose pairs are wanted.
    Returns the ranked baskets and the length of the longest.

    >>> rank_baskets(np.int32([0, 3, 4]), np.uint16([0, 1, 2, 1]), np.uint32([1, 2, 0]), np.ones(2, bool))[0].tolist()
    [2, 0, 1, 2]
    """
    end = len(is_row)
    ranks = np.empty(len(codes) + 1, index_type(end))
    basket_of = np.empty(len(codes) + 1, np.uint32)
    lengths = np.empty(len(offsets), np.int32)
    size, basket_count = _keep_frequent(
        offsets, codes, rank_of_code, np.append(is_row, False), ranks, basket_of, lengths
    )
    # Sorting all items by rank and dealing them back to their baskets sorts every basket with no comparisons.
    bounds = offsets_of(count_codes(ranks[:size], end), np.uint32)
    ranked = np.full(size + basket_count + 1, end, index_type(end))
    cursors = offsets_of(lengths[:basket_count] + 1, np.uint32) + np.uint32(1)
    _deal(ranks[:size], basket_of, bounds, np.empty(size, np.uint32), cursors, ranked)
    return ranked, int(lengths[:basket_count].max(initial=0))


def route(baskets: Array, owner_of_rank: Array, owners: int, most: int, *, whole: bool) -> list[Array] | None:
    """Copy each basket to the owners of its items. A copy ends at the owner's last item, unless `whole` is set.

    `owner_of_rank` is `owners` for a rank that nobody owns, and such ranks come first in a basket. Returns ranked
    baskets for each owner, or None if together they would be longer than `most`. A single basket is always routed.
    """
    owner_of_rank = np.append(owner_of_rank, owners).astype(np.uint32)
    edges = _edges_of(baskets)
    sizes = np.full(owners, len(baskets))
    if owners * len(baskets) > most:
        # There is no room to reserve a full copy for each owner, so a first pass only measures the copies.
        sizes[:] = 1
        _route(baskets, edges, owner_of_rank, whole, np.full(owners, -1), sizes, baskets[:0].copy())
        has_several_baskets = len(edges) > 2
        if sizes.sum() > most and has_several_baskets:
            return None
    starts = offsets_of(sizes + LINE)  # `copy_run` may write up to a line past its end.
    routed = np.empty(starts[-1], baskets.dtype)
    routed[starts[:-1]] = baskets[0]  # Each owner's baskets begin with an edge.
    stops = starts[:-1] + 1
    _route(baskets, edges, owner_of_rank, whole, np.full(owners, -1), stops, routed)
    return [routed[start:stop] for start, stop in zip(starts, stops, strict=False)]


def halve(baskets: Array) -> tuple[Array, Array]:
    """Split ranked baskets into two parts with about as many baskets each."""
    edges = _edges_of(baskets)
    middle = edges[len(edges) // 2]
    return baskets[: middle + 1], baskets[middle:]


def _edges_of(baskets: Array) -> Array:
    edges = np.empty(len(baskets) + 1, np.uint32)
    edge_count = _find_edges(baskets, edges)
    return edges[:edge_count]


@kernel
def _keep_frequent(
    offsets: Array, codes: Array, rank_of_code: Array, is_row: Array, ranks: Out, basket_of: Out, lengths: Out
) -> tuple[int, int]:
    """List the frequent items of each basket that has two or more, of which at least one is a row.

    Returns the number of items and of baskets that were kept.
    """
    end = len(is_row) - 1
    size = kept_baskets = u64(0)
    for basket in range(len(offsets) - 1):
        start, wanted = size, False
        for position in range(u64(offsets[basket]), u64(offsets[basket + 1])):
            rank = rank_of_code[codes[position]]
            ranks[size], basket_of[size] = rank, kept_baskets
            size += u64(rank != end)
            wanted |= is_row[rank]
        lengths[kept_baskets] = size - start
        wanted &= bool(size - start > ONE)
        if not wanted:
            size = start
        kept_baskets += u64(wanted)
    return int(size), int(kept_baskets)


@kernel
def _deal(ranks: Array, basket_of: Array, bounds: Out, baskets_by_rank: Out, cursors: Out, ranked: Out) -> None:
    """Sort the items by rank, and then append each to its basket in `ranked`.

    Afterwards, `bounds` has each rank's end in place of its start.
    """
    for i in range(len(ranks)):
        place = bounds[ranks[i]]
        prefetch(baskets_by_rank, place + 16)
        baskets_by_rank[place], bounds[ranks[i]] = basket_of[i], place + 1
    start, last = u64(0), len(ranks) - 1
    for rank in range(len(bounds) - 1):
        for place in range(start, u64(bounds[rank])):
            prefetch(cursors, baskets_by_rank[u64(min(int(place) + 32, last))])
            prefetch(ranked, cursors[baskets_by_rank[u64(min(int(place) + 12, last))]])
            basket = baskets_by_rank[place]
            ranked[cursors[basket]] = rank
            cursors[basket] += 1
        start = u64(bounds[rank])


@kernel
def _find_edges(baskets: Array, edges: Out) -> int:
    end, found = baskets[0], u64(0)
    for position in range(len(baskets)):
        edges[found] = position
        found += u64(baskets[position] == end)
    return int(found)


@kernel
def _route(
    baskets: Array, edges: Array, owner_of_rank: Array, whole: bool, last_basket: Out, cursors: Out, routed: Out
) -> None:
    """Advance each owner's cursor past its copies, and make the copies unless `routed` is empty."""
    owners = len(cursors)
    for basket in range(len(edges) - 1):
        start, stop = edges[basket] + 1, edges[basket + 1]
        owners_served = 0
        for last in range(stop - 1, start - 1 if whole else start, -1):
            owner = owner_of_rank[baskets[u64(last)]]
            if owner == owners or owners_served == owners:
                break
            if last_basket[owner] == basket:
                continue
            last_basket[owner] = basket
            owners_served += 1
            length = (stop if whole else last + 1) - start
            if len(routed):
                copy_run(routed, u64(cursors[owner]), baskets, u64(start), u64(length))
                routed[u64(cursors[owner] + length)] = baskets[0]
            cursors[owner] += length + 1
