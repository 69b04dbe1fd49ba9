"""Add up partial counts in a table with a cell for every possible pair of some rows."""

from collections.abc import Iterator

import numpy as np

from freqpairs.kernels.jit import Array, Out, index_type, kernel, offsets_of, u64
from freqpairs.kernels.pair_rows import BATCH
from freqpairs.kernels.pairs import Matrix, SparseRows


class PairTable:
    """Dense totals for some rows of the matrix. Its size is fixed, however many counts are added."""

    def __init__(self, matrix: Matrix, rows: Array) -> None:
        """The `rows` must be in rising order."""
        self._rows = rows
        self._partner_type = index_type(len(matrix.first))
        self._bounds = offsets_of(matrix.stop[rows] - matrix.first[rows])
        # A pair's cell is its row's origin plus its partner's rank.
        self._origins = self._bounds[:-1] - matrix.first[rows]
        self._counts = np.zeros(self._bounds[-1], matrix.count_type)
        self._sums = [np.zeros(self._bounds[-1], np.int64) for _ in matrix.sums]

    def add(self, partial: SparseRows) -> None:
        origins = self._origins[np.searchsorted(self._rows, partial.rows)]
        for totals, values in zip((self._counts, *self._sums), (partial.counts, *partial.sums), strict=True):
            _add_rows(origins, partial.lengths, partial.partners, values, totals)

    def totals(self) -> Iterator[SparseRows]:
        """Yield the pairs that were seen, in batches of whole rows."""
        start = 0
        while start < len(self._rows):
            stop = min(len(self._rows), int(np.searchsorted(self._bounds, self._bounds[start] + BATCH)))
            bounds = self._bounds[start : stop + 1]
            cells = bounds[0] + np.flatnonzero(self._counts[bounds[0] : bounds[-1]] > 0)
            lengths = np.diff(np.searchsorted(cells, bounds))
            if len(cells):
                yield SparseRows(
                    rows=self._rows[start:stop][lengths > 0].astype(np.uint32),
                    lengths=lengths[lengths > 0].astype(np.uint32),
                    partners=(cells - np.repeat(self._origins[start:stop], lengths)).astype(self._partner_type),
                    counts=self._counts.take(cells),
                    sums=tuple(sums.take(cells) for sums in self._sums),
                )
            start = stop


@kernel
def _add_rows(origins: Array, lengths: Array, partners: Array, values: Array, totals: Out) -> None:
    start = u64(0)
    for row in range(len(origins)):
        origin, stop = origins[row], start + u64(lengths[row])
        for position in range(start, stop):
            totals[u64(origin + partners[position])] += values[position]
        start = stop
