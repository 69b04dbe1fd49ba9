"""Count pairs with sums beside the counts: index tagged baskets by item, and run `sum_rows` on them."""

from collections.abc import Iterator, Sequence

import numpy as np

from freqpairs.kernels import sum_rows
from freqpairs.kernels.instructions import LINE, prefetch
from freqpairs.kernels.jit import ONE, Array, Out, index_type, kernel, u64
from freqpairs.kernels.pairs import Matrix, PairCounter, Ranked, SparseRows, aligned_zeros, concatenate_as, index_bounds
from freqpairs.kernels.ranked import TaggedBaskets
from freqpairs.kernels.shortlist import LONGEST_LIST, STRETCH, Shortlist
from freqpairs.kernels.sum_rows import TAG_SHIFT
from freqpairs.measures.sums import WEIGHT_UNIT, Sum

_ADDENDS = {
    Sum.WEIGHT: sum_rows.ADD_WEIGHT,
    Sum.MARKED: sum_rows.ADD_ONE,
    Sum.ROW_VALUE: sum_rows.ADD_ROW_VALUE,
    Sum.PARTNER_VALUE: sum_rows.ADD_PARTNER_VALUE,
    Sum.MARKED_ROW_VALUE: sum_rows.ADD_ROW_VALUE,
    Sum.MARKED_PARTNER_VALUE: sum_rows.ADD_PARTNER_VALUE,
}
# The sums that can share a word with the count, each with the most that one basket adds to it.
_LARGEST_ADDENDS = {Sum.WEIGHT: WEIGHT_UNIT, Sum.MARKED: 1}


class SumCounter(PairCounter):
    """Counts rows from tagged baskets and partial counts, and takes the matrix's `sums` beside the counts."""

    def __init__(
        self,
        matrix: Matrix,
        baskets: Sequence[Ranked],
        rows: Array,
        partials: Sequence[SparseRows] = (),
        shortlist: Shortlist | None = None,
    ) -> None:
        """With a `shortlist`, partners that cannot be in it may be left out. So it is only for final counts."""
        super().__init__(matrix, baskets, rows, partials)
        numbers = range(len(matrix.sums))
        partial_sums = [partial.sums[number] for number in numbers for partial in partials]
        self._partial_sums = concatenate_as(partial_sums, np.int64).view(u64)
        self._sums = np.empty((len(matrix.sums), len(self._partners)), np.int64)
        self._count_shift = _count_shift(matrix)
        addends = np.array([_ADDENDS[name] for name in matrix.sums], np.uint8)
        self._sum_types = addends, np.array([name.is_marked_only for name in matrix.sums])
        has_shared_weight = self._count_shift > 0 and matrix.sums[0] == Sum.WEIGHT
        if shortlist is None or shortlist.length > LONGEST_LIST or not has_shared_weight:
            shortlist = Shortlist(0, np.empty(0), np.empty(0))
        self._merit_terms = shortlist.for_kernel()
        self._best = np.empty(shortlist.length)

    def _prepare(self, baskets: Sequence[Ranked], is_row: Array) -> None:
        matrix, end = self._matrix, len(self._matrix.first)
        # The kernel reads backwards a line at a time, so a line of edges is put before the first basket.
        value_count = LINE if any(name.is_of_values for name in matrix.sums) else 0
        edges = TaggedBaskets(
            np.full(LINE, end, index_type(end)), np.zeros(LINE, np.uint32), np.zeros(value_count, np.int32)
        )
        joined = TaggedBaskets.concatenate([edges, *(each for each in baskets if isinstance(each, TaggedBaskets))])
        self._baskets = joined.ranks
        self._values = joined.values
        bounds, cursors = index_bounds(joined.ranks, is_row)
        visits = np.empty(bounds[-1] + 1, u64)
        _find_visits(joined.ranks, joined.tags, is_row, matrix.mirrored, cursors, visits)
        self._index = bounds, visits
        # Each plane starts on a cache line, is read in whole stretches, and ends in zeros.
        width = (end // STRETCH + 2) * STRETCH
        planes = aligned_zeros(width * (len(matrix.sums) + 1), u64)
        touched = np.empty(end // sum_rows.SPARSE_ROW + LINE, index_type(end))
        pool = np.empty(sum_rows.POOLED, index_type(end))
        addends_and_origins = np.empty((4, sum_rows.POOLED), np.uint32)
        self._scratch = planes, touched, pool, *addends_and_origins

    def count(self, rows: Array, min_counts: Array | int = 1) -> Iterator[SparseRows]:
        # A threshold that no pair can reach might not fit the count's bits.
        is_reachable = np.broadcast_to(min_counts, rows.shape) <= self._matrix.largest_count
        return super().count(rows[is_reachable], np.broadcast_to(min_counts, rows.shape)[is_reachable])

    def _run_kernel(self, rows: tuple[Array, ...], output: tuple[Array, ...]) -> tuple[int, int]:
        return sum_rows.sum_rows(
            rows,
            (self._baskets, self._values),
            self._index,
            (*self._partials, self._partial_sums),
            self._sum_types,
            self._count_shift,
            self._merit_terms,
            (*self._scratch, self._best),
            (*output, self._sums.reshape(-1).view(u64)),
        )

    def _batch_sums(self, size: int) -> tuple[Array, ...]:
        return tuple(sums[:size].copy() for sums in self._sums)


def _count_shift(matrix: Matrix) -> int:
    """Return how many bits of a count's word the first sum gets, which is 0 if the two cannot share one."""
    if matrix.sums[0] not in _LARGEST_ADDENDS:
        return 0
    sum_bits = (matrix.largest_count * _LARGEST_ADDENDS[matrix.sums[0]]).bit_length()
    return sum_bits if sum_bits + matrix.largest_count.bit_length() <= 64 else 0


@kernel
def _find_visits(ranks: Array, tags: Array, is_row: Array, mirrored: bool, cursors: Out, visits: Out) -> None:
    """List, for each occurrence of a row's item, its basket's tag and the position where its partners stop."""
    end, stop = ranks[0], u64(0)
    edge = u64(len(tags))
    for done in range(u64(len(ranks))):
        position = u64(len(ranks)) - ONE - done
        rank = ranks[position]
        edge -= u64(rank == end)
        if not mirrored or rank == end:
            stop = position
        cursor = cursors[rank]
        prefetch(visits, cursor + 8)
        visits[cursor] = u64(tags[edge]) << TAG_SHIFT | stop
        cursors[rank] = cursor + is_row[rank]
