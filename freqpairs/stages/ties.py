"""Settle a tie at the end of a top without counting the pairs of every item in it.

Ties go to the pair that sorts first. So once the items of the first pairs that occur at all have been counted, no
other pair can win a tie against one of those. Where times or roles decide, the pairs of whole baskets stand in for
the real ones, which are among them.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays import distinct, take
from freqpairs.backends.base import Data
from freqpairs.kernels.baskets import count_codes
from freqpairs.kernels.encoding import encode, positions_in
from freqpairs.kernels.jit import Array
from freqpairs.kernels.pairs import Matrix, PairCounter
from freqpairs.kernels.ranked import rank_baskets
from freqpairs.stages.blocks import Block
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.sorting import order_by, places, places_in_runs
from freqpairs.stages.tally import Columns


class FirstPairs(NamedTuple):
    """For each segment, the first `most` of the pairs that occur, in sorted order of their items."""

    columns: Columns  # the earlier item, the later one, and the segment if there are any
    most: int

    @property
    def items(self) -> Columns:
        """The distinct items of these pairs, with their segments if there are any."""
        one, other, *segment = self.columns
        both = (pa.concat_arrays([one, other]), *(pa.concat_arrays([each, each]) for each in segment))
        firsts = encode(*both).firsts
        return tuple(distinct(column, firsts) for column in both)

    def settle(self, items: FrequentItems, lasts: Pairs) -> Array:
        """Return for each segment whether its tie is settled. `lasts` has the last pair of each full top.

        It is settled if these are all the segment's pairs, or if they include the last pair of its top.
        """
        segments = [] if items.segments is None else [items.segments]
        if segments:
            segment_of_pair = positions_in(segments, self.columns[2:])
        else:
            segment_of_pair = np.zeros(len(self.columns[0]), np.uint32)
        settled: Array = count_codes(segment_of_pair, len(items.baskets) + 1)[:-1] < self.most
        # A directed pair is not turned. If it leads from its later item, it is not among these, and settles nothing.
        if not items.timing.directed:
            lasts = lasts.turned(items.alphabetical[lasts.rows] > items.alphabetical[lasts.partners])
        segment_of = items.segment_of[lasts.rows]
        ends = take(items.items, lasts.rows), take(items.items, lasts.partners)
        positions = positions_in(self.columns, [*ends, *(take(each, segment_of) for each in segments)])
        settled[segment_of[positions < len(self.columns[0])]] = True
        return settled


def first_pairs(blocks: Data[Block], most: int) -> FirstPairs:
    """Find the first pairs of each block, and keep the first of all those."""

    def merged(parts: Iterable[Columns]) -> list[Columns]:
        held: list[Columns] = []
        for part in parts:
            held = [_first(tuple(map(pa.concat_arrays, zip(*held, part, strict=True))), most)]
        return held

    [columns] = merged(blocks.flat_map(lambda block: _of_block(block, most)).map_partitions(merged).collect())
    return FirstPairs(columns, most)


def _of_block(block: Block, most: int) -> Iterable[Columns]:
    """Yield batches that hold a block's first pairs.

    The items are ranked from last to first, so the pair kernel gives each the partners that sort after it.
    """
    items, *segment = block.items
    size = len(items)
    segment_of = encode(*segment).codes if segment else np.zeros(size, np.uint32)
    by_rank = order_by([segment_of, -places(items)])
    segment_of = segment_of[by_rank]
    rank_of_code = np.empty(size, np.uint32)
    rank_of_code[by_rank] = np.arange(size)
    baskets, _ = rank_baskets(block.offsets, block.codes, rank_of_code, np.ones(size, bool))
    # Twice `most` items that each have a partner make at least `most` pairs, so no later item is needed.
    paired = np.flatnonzero(count_codes(baskets, size + 1)[:-1])[::-1]
    rows = paired[places_in_runs(segment_of[paired]) < 2 * most]
    yield tuple(column[:0] for column in (items, *block.items))  # Even a block with no pair gives the types.
    matrix = Matrix(np.searchsorted(segment_of, segment_of), np.arange(size), False, np.uint32)
    for batch in PairCounter(matrix, [baskets], rows).count(rows):
        ones = np.repeat(batch.rows, batch.lengths).astype(np.int64)
        others = batch.partners.astype(np.int64)
        order = order_by([-ones, -others])
        order = order[places_in_runs(segment_of[ones[order]]) < most]
        ones, others = by_rank[ones[order]], by_rank[others[order]]
        yield take(items, ones), take(items, others), *(take(each, ones) for each in segment)


def _first(columns: Columns, most: int) -> Columns:
    """Keep the first `most` distinct pairs of each segment."""
    firsts = encode(*columns).firsts
    segment_of = encode(*columns[2:]).codes[firsts] if columns[2:] else np.zeros(len(firsts), np.uint32)
    table = pa.table({"segment": segment_of, "one": take(columns[0], firsts), "other": take(columns[1], firsts)})
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()
    kept = firsts[order[places_in_runs(segment_of[order]) < most]]
    return tuple(take(column, kept) for column in columns)
