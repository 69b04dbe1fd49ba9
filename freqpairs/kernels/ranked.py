"""Ranked baskets: the form in which stage 2 holds, ships and counts baskets.

Frequent items are numbered by rank, and the number after the last rank, `end`, marks a basket's edge. One flat
array holds many baskets, each sorted by rank and with an `end` on both sides: `end 0 2 5 end 1 2 end`.
Such arrays can simply be concatenated. Where sums are taken beside the counts, `TaggedBaskets` adds what they need.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from freqpairs.kernels.baskets import count_codes, take_runs
from freqpairs.kernels.instructions import LINE, copy_run, prefetch
from freqpairs.kernels.jit import ONE, Array, Out, Outs, index_type, kernel, offsets_of, u64
from freqpairs.measures.sums import WEIGHT_UNIT

# A basket's tag has its weight in the bits below this one, and its mark in this one.
MARK_SHIFT = 31


class TaggedBaskets(NamedTuple):
    """Ranked baskets with their weights, marks and values."""

    ranks: Array
    tags: Array  # Each edge in `ranks` has the tag of the basket that ends there.
    values: Array  # There is one for each element of `ranks`, or none at all. They have 32 bits or 64.

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    @staticmethod
    def concatenate(parts: Sequence["TaggedBaskets"]) -> "TaggedBaskets":
        return TaggedBaskets(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def rank_baskets(offsets: Array, codes: Array, rank_of_code: Array, is_row: Array) -> tuple[Array, int]:
    """Keep the frequent items of the baskets that hold a wanted pair, and sort them by rank.

    `rank_of_code` is `end` for an infrequent item. `is_row` marks the ranks whose pairs are wanted.
    Returns the ranked baskets and the length of the longest.

    >>> rank_baskets(np.int32([0, 3, 4]), np.uint16([0, 1, 2, 1]), np.uint32([1, 2, 0]), np.ones(2, bool))[0].tolist()
    [2, 0, 1, 2]
    """
    ranked, longest, _ = _rank(offsets, codes, rank_of_code, is_row)
    return ranked, longest


def rank_tagged_baskets(
    offsets: Array, codes: Array, rank_of_code: Array, is_row: Array, marks: Array | None, values: Array | None
) -> tuple[TaggedBaskets, int]:
    """Do as `rank_baskets` does, and keep each basket's weight, mark and values. All its items count in its weight."""
    ranked, longest, kept = _rank(offsets, codes, rank_of_code, is_row)
    tags = np.zeros(len(kept) + 1, np.uint32)
    _weigh(offsets, kept, tags[1:])
    if marks is not None:
        tags[1:] |= marks.take(kept).astype(np.uint32) << np.uint32(MARK_SHIFT)
    ranked_values: Array = np.zeros(0, np.int32)
    if values is not None:
        ranked_values = np.zeros(len(ranked), values.dtype)
        value_of_rank = np.empty(len(is_row) + 1, values.dtype)
        _rank_values((offsets, codes, values), rank_of_code, kept, ranked, value_of_rank, ranked_values)
    return TaggedBaskets(ranked, tags, ranked_values), longest


def _rank(offsets: Array, codes: Array, rank_of_code: Array, is_row: Array) -> tuple[Array, int, Array]:
    """Return the ranked baskets, the length of the longest, and which of the given baskets they are."""
    end = len(is_row)
    ranks = np.empty(len(codes) + 1, index_type(end))
    basket_of = np.empty(len(codes) + 1, np.uint32)
    lengths = np.empty(len(offsets), np.int32)
    kept = np.empty(len(offsets), np.uint32)
    size, basket_count = _keep_frequent(
        offsets, codes, rank_of_code, np.append(is_row, False), ranks, basket_of, lengths, kept
    )
    # Sorting all items by rank and dealing them back to their baskets sorts every basket with no comparisons.
    bounds = offsets_of(count_codes(ranks[:size], end), np.uint32)
    ranked = np.full(size + basket_count + 1, end, index_type(end))
    cursors = offsets_of(lengths[:basket_count] + 1, np.uint32) + np.uint32(1)
    _deal(ranks[:size], basket_of, bounds, np.empty(size, np.uint32), cursors, ranked)
    return ranked, int(lengths[:basket_count].max(initial=0)), kept[:basket_count]


def route(baskets: Array, owner_of_rank: Array, owners: int, most: int, *, whole: bool) -> list[Array] | None:
    """Copy each basket to the owners of its items. A copy ends at the owner's last item, unless `whole` is set.

    `owner_of_rank` is `owners` for a rank that nobody owns, and such ranks come first in a basket. Returns ranked
    baskets for each owner, or None if together they would be longer than `most`. A single basket is always routed.
    """
    copies = _copies(baskets, _edges_of(baskets), owner_of_rank, owners, most, whole=whole)
    return None if copies is None else [ranks for ranks, _ in copies]


def route_tagged(
    baskets: TaggedBaskets, owner_of_rank: Array, owners: int, most: int, *, whole: bool
) -> list[TaggedBaskets] | None:
    """Do as `route` does, and give each copy its tag and its values."""
    edges = _edges_of(baskets.ranks)
    copies = _copies(baskets.ranks, edges, owner_of_rank, owners, most, whole=whole)
    if copies is None:
        return None
    routed = []
    for ranks, originals in copies:
        tags = np.append(np.uint32(0), baskets.tags[1:].take(originals))
        values = baskets.values
        if len(values):
            # Each run begins at the edge before its basket. The last run is the closing edge alone.
            starts = np.append(edges.take(originals), 0).astype(np.int32)
            values = take_runs(values, starts, np.append(_edges_of(ranks), len(ranks)).astype(np.int32))
        routed.append(TaggedBaskets(ranks, tags, values))
    return routed


def _copies(
    baskets: Array, edges: Array, owner_of_rank: Array, owners: int, most: int, *, whole: bool
) -> list[tuple[Array, Array]] | None:
    """Return for each owner its ranked baskets, and the numbers of the baskets that those are copies of."""
    owner_of_rank = np.append(owner_of_rank, owners).astype(np.uint32)
    sizes = np.full(owners, len(baskets))
    basket_counts = np.full(owners, len(edges))
    if owners * len(baskets) > most:
        # There is no room to reserve a full copy for each owner, so a first pass only measures the copies.
        sizes[:] = 1
        basket_counts[:] = 0
        no_output = baskets[:0].copy(), edges[:0].copy()
        _route(baskets, edges, owner_of_rank, whole, np.full(owners, -1), (sizes, basket_counts), no_output)
        has_several_baskets = len(edges) > 2
        if sizes.sum() > most and has_several_baskets:
            return None
    starts = offsets_of(sizes + LINE)  # `copy_run` may write up to a line past its end.
    routed = np.empty(starts[-1], baskets.dtype)
    stops = starts[:-1] + 1  # This leaves room for the edge with which each owner's baskets begin.
    original_starts = offsets_of(basket_counts)
    originals = np.empty(original_starts[-1], edges.dtype)
    original_stops = original_starts[:-1].copy()
    _route(baskets, edges, owner_of_rank, whole, np.full(owners, -1), (stops, original_stops), (routed, originals))
    return [
        (routed[starts[owner] : stops[owner]], originals[original_starts[owner] : original_stops[owner]])
        for owner in range(owners)
    ]


def halve(baskets: Array) -> tuple[Array, Array]:
    """Split ranked baskets into two parts with about as many baskets each."""
    edges = _edges_of(baskets)
    middle = edges[len(edges) // 2]
    return baskets[: middle + 1], baskets[middle:]


def halve_tagged(baskets: TaggedBaskets) -> tuple[TaggedBaskets, TaggedBaskets]:
    first, second = halve(baskets.ranks)
    middle_edge = len(baskets.tags) // 2
    return (
        TaggedBaskets(first, baskets.tags[: middle_edge + 1], baskets.values[: len(first)]),
        TaggedBaskets(second, baskets.tags[middle_edge:], baskets.values[len(first) - 1 :]),
    )


def _edges_of(baskets: Array) -> Array:
    edges = np.empty(len(baskets) + 1, np.uint32)
    edge_count = _find_edges(baskets, edges)
    return edges[:edge_count]


@kernel
def _keep_frequent(
    offsets: Array,
    codes: Array,
    rank_of_code: Array,
    is_row: Array,
    ranks: Out,
    basket_of: Out,
    lengths: Out,
    kept: Out,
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
        kept[kept_baskets] = basket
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
def _weigh(offsets: Array, kept: Array, weights: Out) -> None:
    for i in range(len(kept)):
        other_items = offsets[kept[i] + ONE] - offsets[kept[i]] - 1
        weights[i] = np.uint32(WEIGHT_UNIT) // np.uint32(other_items)


@kernel
def _rank_values(
    baskets: tuple[Array, ...], rank_of_code: Array, kept: Array, ranked: Array, value_of_rank: Out, ranked_values: Out
) -> None:
    """Put the values of each kept basket in the order that its items have in `ranked`."""
    offsets, codes, values = baskets
    end, place = ranked[0], ONE
    for i in range(len(kept)):
        for position in range(u64(offsets[kept[i]]), u64(offsets[kept[i] + ONE])):
            value_of_rank[rank_of_code[codes[position]]] = values[position]
        while ranked[place] != end:
            ranked_values[place] = value_of_rank[ranked[place]]
            place += ONE
        place += ONE


@kernel
def _find_edges(baskets: Array, edges: Out) -> int:
    end, found = baskets[0], u64(0)
    for position in range(len(baskets)):
        edges[found] = position
        found += u64(baskets[position] == end)
    return int(found)


@kernel
def _route(
    baskets: Array, edges: Array, owner_of_rank: Array, whole: bool, last_basket: Out, all_cursors: Outs, output: Outs
) -> None:
    """Advance each owner's two cursors past its copies, and make the copies unless the output is empty."""
    cursors, original_cursors = all_cursors
    routed, originals = output
    owners = len(cursors)
    if len(routed):
        # The first edges are written here, as the first write to fresh memory is too slow to make under the GIL.
        for number in range(owners):
            routed[cursors[number] - 1] = baskets[0]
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
                originals[u64(original_cursors[owner])] = basket
            cursors[owner] += length + 1
            original_cursors[owner] += 1
