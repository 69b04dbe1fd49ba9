"""The one pair kernel: the paper's Method 2, an item at a time.

Think of the pair counts as a matrix with a row for each frequent item. In a basket sorted by rank, an item's
partners are the items before it. So a row is counted by visiting each basket that holds its item and adding
that prefix into one dense accumulator, which is then emitted and cleared for the next row (Gustavson's sparse
product). Memory grows with the items, not with the pairs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from freqpairs.kernels.baskets import count_codes, sort_by_group
from freqpairs.kernels.jit import ONE, Array, index_type, inlined, kernel, offsets_of, prefetch, u64

BATCH = 1 << 19
# A row that is this much wider than what was added to it is cheaper to walk again than to scan.
SPARSE_ROW = 64
STRIDE = u64(64)


class Counts(NamedTuple):
    """Sparse rows of pair counts: `rows[i]` has the next `lengths[i]` partners and counts."""

    rows: Array
    lengths: Array
    partners: Array
    counts: Array

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def narrowed(self) -> "Counts":
        """The same counts in as few bytes as hold them, for the shuffle."""
        return self._replace(counts=self.counts.astype(np.min_scalar_type(self.counts.max(initial=0))))


class Matrix(NamedTuple):
    """The shape of the pair matrix: row `i` spans the partners from `first[i]` up to `stop[i]`."""

    first: Array
    stop: Array
    mirrored: bool  # rows hold the partners after their item too, so each pair is in two rows
    count_type: type[np.unsignedinteger]


class PairCounter:
    """Counts rows from ranked baskets, plus partial counts that were made elsewhere."""

    def __init__(self, matrix: Matrix, baskets: Sequence[Array], rows: Array, partials: Sequence[Counts] = ()) -> None:
        """Index the baskets for `rows`. Any other row will get its partial counts alone."""
        end = len(matrix.first)
        rank_type = index_type(end)
        self._matrix = matrix
        self._baskets = np.concatenate([np.full(1, end, rank_type), *baskets])
        is_row = np.zeros(end + 1, np.uint8)
        is_row[rows] = 1
        bounds = offsets_of(count_codes(self._baskets, end + 1) * is_row)
        self._index = bounds, _find_positions(self._baskets, is_row, bounds, np.empty(bounds[-1] + 1, np.uint32))

        types: tuple[type, ...] = np.uint32, np.int64, rank_type, matrix.count_type
        joined = Counts(
            *(np.concatenate([np.empty(0, t), *(p[i] for p in partials)], dtype=t) for i, t in enumerate(types))
        )
        self._partials = *sort_by_group(joined.rows, end), offsets_of(joined.lengths), joined.partners, joined.counts
        self._accumulator = np.zeros(end + int(STRIDE), matrix.count_type)
        self._partners = np.empty(BATCH + end + 1, rank_type)
        self._counts = np.empty(BATCH + end + 1, matrix.count_type)

    def count(self, rows: Array, min_counts: Array | int = 1) -> Iterator[Counts]:
        """Yield, in batches of whole rows, the pairs whose count reaches their row's entry in `min_counts`.

        >>> a, b, c, end = 0, 1, 2, 3
        >>> baskets = np.uint16([end, a, b, c, end, a, b, end])
        >>> matrix = Matrix(np.zeros(3, int), np.arange(3), False, np.uint32)
        >>> [found] = PairCounter(matrix, [baskets], np.arange(3)).count(np.arange(3), 2)
        >>> found.rows.tolist(), found.partners.tolist(), found.counts.tolist()
        ([1], [0], [2])
        """
        matrix = self._matrix
        bounds = np.stack([rows, matrix.first[rows], matrix.stop[rows], np.broadcast_to(min_counts, rows.shape)], 1)
        bounds = np.ascontiguousarray(bounds, np.int64)
        while len(bounds):
            lengths = np.empty(len(bounds), np.uint32)
            output = lengths, self._partners, self._counts
            done, size = _count_rows(
                bounds, matrix.mirrored, self._baskets, self._index, self._partials, self._accumulator, output
            )
            if size:
                filled = np.flatnonzero(lengths[:done])
                found = self._partners[:size].copy(), self._counts[:size].copy()
                yield Counts(bounds[filled, 0].astype(np.uint32), lengths[filled], *found)
            bounds = bounds[done:]


@kernel
def _find_positions(baskets: Array, is_row: Array, bounds: Array, positions: Array) -> Array:
    """List where each row's item occurs. Other items all write to one spare slot, which spares a branch."""
    cursors = np.empty(len(is_row), np.uint32)
    for rank in range(len(is_row)):
        cursors[rank] = bounds[rank] if is_row[rank] else bounds[-1]
    for position in range(len(baskets)):
        rank = baskets[position]
        cursor = cursors[rank]
        prefetch(positions, cursor + 16)
        positions[cursor] = position
        cursors[rank] = cursor + is_row[rank]
    return positions


@kernel
def _count_rows(
    rows: Array,
    mirrored: bool,
    baskets: Array,
    index: tuple[Array, Array],
    partials: tuple[Array, Array, Array, Array, Array],
    accumulator: Array,
    output: tuple[Array, Array, Array],
) -> tuple[int, int]:
    """Count `rows` of (rank, first partner, stop, min count) until the output is full. Returns rows and pairs done."""
    bounds, positions = index
    runs, run_bounds, run_offsets, run_partners, run_counts = partials
    lengths, partners, counts = output
    end, last_position = baskets[0], len(positions) - 1
    size = u64(0)
    for done in range(len(rows)):
        if size > BATCH:
            return done, int(size)
        row, first, stop, min_count = rows[done, 0], rows[done, 1], rows[done, 2], rows[done, 3]
        row_start, added = size, 0

        for i in range(bounds[row], bounds[row + 1]):
            # The baskets lie all over memory, and waiting for each would take longer than counting it.
            ahead = positions[u64(min(i + 20, last_position))]
            for line in range(4):
                prefetch(baskets, ahead + 32 * (mirrored - line))
            position = u64(positions[u64(i)])
            added += _add_partners(baskets, position, ~u64(0), end, accumulator)
            if mirrored:
                added += _add_partners(baskets, position, ONE, end, accumulator)
        for run in runs[run_bounds[row] : run_bounds[row + 1]]:
            for entry in range(u64(run_offsets[run]), u64(run_offsets[run + 1])):
                accumulator[run_partners[entry]] += run_counts[entry]
            added += run_offsets[run + 1] - run_offsets[run]

        if added * SPARSE_ROW >= stop - first:
            size = _emit_range(accumulator, u64(first), u64(stop), min_count, partners, counts, size)
        else:
            for i in range(bounds[row], bounds[row + 1]):
                for step in (~u64(0), ONE):
                    position = u64(positions[i]) + step
                    while baskets[position] != end and (mirrored or step != ONE):
                        size = _emit(accumulator, baskets[position], min_count, partners, counts, size)
                        position += step
            for run in runs[run_bounds[row] : run_bounds[row + 1]]:
                for entry in range(run_offsets[run], run_offsets[run + 1]):
                    size = _emit(accumulator, run_partners[entry], min_count, partners, counts, size)
        lengths[done] = size - row_start
    return len(rows), int(size)


@inlined
def _add_partners(baskets: Array, origin: np.uint64, step: np.uint64, end: int, accumulator: Array) -> int:
    """Walk from an item to its basket's edge. A step of 2^64 - 1 goes backwards."""
    position, added = origin + step, 0
    partner = baskets[position]
    while partner != end:
        accumulator[partner] += 1
        position += step
        partner = baskets[position]
        added += 1
    return added


@inlined
def _emit(
    accumulator: Array, partner: np.uint64, min_count: int, partners: Array, counts: Array, size: np.uint64
) -> np.uint64:
    count = accumulator[partner]
    partners[size], counts[size], accumulator[partner] = partner, count, 0
    return size + u64(np.int64(count) >= min_count)


@kernel
def _emit_range(
    accumulator: Array,
    first: np.uint64,
    stop: np.uint64,
    min_count: int,
    partners: Array,
    counts: Array,
    size: np.uint64,
) -> np.uint64:
    """Most strides hold no count that is high enough, which vector instructions find out at once."""
    start, enough = first, accumulator.dtype.type(min_count)
    while start < stop:
        reached = False
        for step in range(STRIDE):
            reached |= accumulator[start + step] >= enough
        if reached:
            for step in range(STRIDE):
                size = _emit(accumulator, start + step, min_count, partners, counts, size)
        start += STRIDE
    for partner in range(first, stop):
        accumulator[partner] = 0
    return size
