"""Counts by value, which add up across blocks and partitions."""

import numpy as np
import pyarrow as pa

from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array

Columns = tuple[pa.Array, ...]


class Tally:
    """Merging waits until enough has come in to pay for it, so many small additions stay linear."""

    MERGE_FROM = 1 << 22

    def __init__(self, columns: Columns | None = None, counts: Array | None = None) -> None:
        self._parts = [] if columns is None or counts is None else [(columns, counts)]
        self.size = 0 if counts is None else len(counts)

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, other: "Tally") -> "Tally":
        self._parts += other._parts
        self.size += other.size
        if self and self.size > max(self.MERGE_FROM, 3 * len(self._parts[0][1])):
            self.merged()
        return self

    def merged(self) -> tuple[Columns, Array]:
        """The distinct values and their counts."""
        if len(self._parts) > 1:
            columns = tuple(map(pa.concat_arrays, zip(*(columns for columns, _ in self._parts), strict=True)))
            codes, firsts = encode(*columns)
            totals = np.zeros(len(firsts), np.int64)
            np.add.at(totals, codes, np.concatenate([counts for _, counts in self._parts], dtype=np.int64))
            self._parts, self.size = [(tuple(column.take(firsts) for column in columns), totals)], len(totals)
        return self._parts[0]
