"""Count pairs from ranked baskets: index the baskets by item, and run the pair kernel on batches of rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from freqpairs.kernels.baskets import count_codes, sort_by_group
from freqpairs.kernels.instructions import LINE, prefetch
from freqpairs.kernels.jit import ONE, Array, Out, index_type, kernel, offsets_of, u64
from freqpairs.kernels.pair_rows import BATCH, count_rows
from freqpairs.kernels.ranked import TaggedBaskets
from freqpairs.kernels.windows import Windows
from freqpairs.measures.sums import Sum

# A row that is this much wider than what was added to it is cheaper to walk again than to scan.
SPARSE_ROW = 8
# Mirrored rows are scanned more readily. Only a scan gives the partners in order, which lets
# `selection.contenders` skip most of the scoring.
SPARSE_MIRRORED_ROW = 64
# This many partners are gathered at a time, as they fit in the processor's L1 cache.
GATHERED = 4096

Ranked = Array | TaggedBaskets | Windows


class SparseRows(NamedTuple):
    """Sparse rows of pair counts: `rows[i]` has the next `lengths[i]` partners and counts."""

    rows: Array
    lengths: Array
    partners: Array
    counts: Array
    sums: tuple[Array, ...] = ()  # Like the counts, in the order of the matrix's `sums`.

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.rows, self.lengths, self.partners, self.counts, *self.sums))

    def narrowed(self) -> "SparseRows":
        """Return the same numbers in the narrowest types that hold them, so that the shuffle is smaller."""
        counts = self.counts.astype(np.min_scalar_type(self.counts.max(initial=0)))
        return self._replace(counts=counts, sums=tuple(map(_narrowed_sums, self.sums)))


class Matrix(NamedTuple):
    """The shape of the pair matrix: row `i` spans the partners from `first[i]` up to `stop[i]`."""

    first: Array
    stop: Array
    mirrored: bool  # If true, a row also holds the partners ranked after its item, so each pair is in two rows.
    count_type: type[np.unsignedinteger]
    sums: tuple[Sum, ...] = ()  # These are taken beside the counts, by a `pair_sums.SumCounter`.
    largest_count: int = 1 << 62  # No pair is in more baskets than this.


class PairCounter:
    """Counts rows from ranked baskets, plus partial counts that were made elsewhere."""

    def __init__(
        self, matrix: Matrix, baskets: Sequence[Ranked], rows: Array, partials: Sequence[SparseRows] = ()
    ) -> None:
        """Index the baskets for `rows`, each to be counted once. Any other row will get its partial counts alone."""
        end = len(matrix.first)
        self._matrix = matrix
        joined = SparseRows(
            rows=concatenate_as([partial.rows for partial in partials], np.uint32),
            lengths=concatenate_as([partial.lengths for partial in partials], np.int64),
            partners=concatenate_as([partial.partners for partial in partials], index_type(end)),
            counts=concatenate_as([partial.counts for partial in partials], matrix.count_type),
        )
        runs, run_bounds = sort_by_group(joined.rows, end)
        self._partials = runs, run_bounds, offsets_of(joined.lengths), joined.partners, joined.counts
        self._partners = np.empty(BATCH + end + 1, index_type(end))
        self._counts = np.empty(BATCH + end + 1, matrix.count_type)
        is_row = np.zeros(end + 1, np.uint8)
        is_row[rows] = 1
        self._prepare(baskets, is_row)

    def _prepare(self, baskets: Sequence[Ranked], is_row: Array) -> None:
        """Make the index and the scratch arrays that the kernel needs."""
        matrix, end = self._matrix, len(self._matrix.first)
        rank_type = index_type(end)
        windows = [each for each in baskets if isinstance(each, Windows)]
        if windows:
            self._baskets, visited, spans = Windows.concatenate(windows)
        else:
            # The kernel reads backwards a line at a time, so a line of edges is put before the first basket.
            self._baskets = visited = np.concatenate([np.full(LINE, end, rank_type), *baskets], dtype=rank_type)
        bounds, cursors = index_bounds(visited, is_row)
        positions = np.empty(bounds[-1] + 1, u64 if windows else np.uint32)
        if windows:
            _place_spans(visited, spans, is_row, cursors, positions)
        else:
            _find_positions(self._baskets, is_row, matrix.mirrored, cursors, positions)
        self._index = bounds, positions

        self._sparseness = SPARSE_MIRRORED_ROW if matrix.mirrored else SPARSE_ROW
        # The padding lets the accumulator be read in whole lines, and end in a line of zeros.
        accumulator = aligned_zeros(end + 2 * LINE, matrix.count_type)
        gathered = np.empty(max(GATHERED, end // self._sparseness + LINE), rank_type)
        stamps = np.zeros(end if windows else 0, np.uint32)
        self._scratch: tuple[Array, ...] = accumulator, gathered, stamps

    def count(self, rows: Array, min_counts: Array | int = 1) -> Iterator[SparseRows]:
        """Yield, in batches of whole rows, the pairs whose count reaches their row's entry in `min_counts`.

        >>> a, b, c, end = 0, 1, 2, 3
        >>> baskets = np.uint16([end, a, b, c, end, a, b, end])
        >>> matrix = Matrix(np.zeros(3, int), np.arange(3), False, np.uint32)
        >>> [pairs] = PairCounter(matrix, [baskets], np.arange(3)).count(np.arange(3), 2)
        >>> pairs.rows.tolist(), pairs.partners.tolist(), pairs.counts.tolist()
        ([1], [0], [2])
        """
        matrix = self._matrix
        thresholds = np.maximum(1, np.broadcast_to(min_counts, rows.shape))
        pending = np.stack([rows, matrix.first[rows], matrix.stop[rows], thresholds], dtype=np.int64, casting="unsafe")
        # The kernel compares in the type of the counts, and no count reaches a threshold that is too large for it.
        pending = pending.compress(thresholds <= np.iinfo(matrix.count_type).max, axis=1)
        while pending.size:
            lengths = np.empty(pending.shape[1], np.uint32)
            done, size = self._run_kernel(tuple(pending), (lengths, self._partners, self._counts))
            if size:
                with_pairs = np.flatnonzero(lengths[:done])
                yield SparseRows(
                    rows=pending[0, with_pairs].astype(np.uint32),
                    lengths=lengths[with_pairs],
                    partners=self._partners[:size].copy(),
                    counts=self._counts[:size].copy(),
                    sums=self._batch_sums(size),
                )
            pending = pending[:, done:]

    def _run_kernel(self, rows: tuple[Array, ...], output: tuple[Array, ...]) -> tuple[int, int]:
        return count_rows(rows, self._baskets, self._index, self._partials, self._sparseness, self._scratch, output)

    def _batch_sums(self, size: int) -> tuple[Array, ...]:
        return ()


def index_bounds(visited: Array, is_row: Array) -> tuple[Array, Array]:
    """Return where each row's visits lie in an index, and the cursors with which to fill it.

    The cursor of an item that is no row points at a spare last element.
    """
    bounds = offsets_of(count_codes(visited, len(is_row)) * is_row)
    return bounds, np.where(is_row, bounds[:-1], bounds[-1]).astype(np.uint32)


def aligned_zeros(size: int, dtype: type) -> Array:
    """Return zeros that start on a cache line."""
    zeros: Array = np.zeros(size + LINE, dtype)
    start = -zeros.ctypes.data % LINE // zeros.itemsize
    return zeros[start : start + size]


def concatenate_as(arrays: Sequence[Array], dtype: type) -> Array:
    """Concatenate any number of arrays, including none, as one type."""
    return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype)


def _narrowed_sums(sums: Array) -> Array:
    largest = max(int(sums.max(initial=0)), -int(sums.min(initial=0)))
    return sums.astype(np.min_scalar_type(-largest - 1), copy=False)


@kernel
def _find_positions(baskets: Array, is_row: Array, mirrored: bool, cursors: Out, positions: Out) -> None:
    """List, for each occurrence of a row's item, the position where its partners stop.

    That is the item's own position or, in a mirrored matrix, the end of its basket. Items that are not rows all
    write to the spare last element of `positions`, which avoids a branch.
    """
    end, stop = baskets[0], u64(0)
    for done in range(u64(len(baskets))):
        position = u64(len(baskets)) - ONE - done
        rank = baskets[position]
        if not mirrored or rank == end:
            stop = position
        cursor = cursors[rank]
        prefetch(positions, cursor + 16)
        positions[cursor] = stop
        cursors[rank] = cursor + is_row[rank]


@kernel
def _place_spans(rows: Array, spans: Array, is_row: Array, cursors: Out, placed: Out) -> None:
    """Group the spans of windows by row. A row's windows keep their order, so those of one basket stay together."""
    for window in range(len(rows)):
        prefetch(cursors, rows[min(window + 32, len(rows) - 1)])
        prefetch(placed, cursors[rows[min(window + 16, len(rows) - 1)]])
        row = rows[window]
        placed[cursors[row]] = spans[window]
        cursors[row] += is_row[row]
