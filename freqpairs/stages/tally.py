"""Counts by value, which add up across blocks and partitions."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.arrays import distinct, take
from freqpairs.kernels.baskets import count_codes, sum_by_code
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array

Columns = tuple[pa.Array, ...]

# Besides its value, an entry takes this much while it is merged: a count, a fingerprint, a code and slots in a table.
ENTRY_BYTES = 32
# For values of this many bytes or more, it is quicker to look at hashes first than to copy every value.
LONG_VALUE = 40


def working_bytes(columns: Columns) -> int:
    """The memory that merging these values takes."""
    return int(sum(column.nbytes for column in columns)) + ENTRY_BYTES * len(columns[0])


class _Part(NamedTuple):
    """Values with their counts. Those that are `chosen` from longer columns are copied out only when they must be."""

    columns: Columns
    counts: Array
    chosen: Array | None = None
    hashes: Array | None = None  # Only long values have them. Equal values have equal hashes.

    def values(self) -> Columns:
        return self.columns if self.chosen is None else tuple(take(column, self.chosen) for column in self.columns)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send only the chosen values to another process, and not the columns that they are chosen from."""
        return _Part, (self.values(), self.counts, None, self.hashes)


class Tally:
    """Values with their counts. Each value has one count, or a row of several.

    Merging waits until enough has come in to pay for it, so many small additions stay linear.
    """

    MERGE_FROM = 128 << 20

    def __init__(self, columns: Columns | None = None, counts: Array | None = None) -> None:
        self._parts = [] if columns is None or counts is None else [_Part(columns, counts)]
        self.nbytes = self._merged_bytes = 0 if columns is None else working_bytes(columns)

    def shares(self, order: Array, bounds: Array, hashes: Array) -> Iterator["Tally"]:
        """Cut the merged tally into one for each run of `order` between `bounds`, with counts in a narrow type."""
        columns, counts = self.merged()
        counts = counts.astype(np.min_scalar_type(counts.max(initial=0)))
        is_long = self.nbytes > len(counts) * (ENTRY_BYTES + LONG_VALUE)
        for start, stop in itertools.pairwise(bounds.tolist()):
            share, chosen = Tally(), order[start:stop]
            part = _Part(columns, counts[chosen], chosen, hashes[chosen] if is_long else None)
            # Short values are copied at once, while they are still in the processor's cache.
            share._parts = [part if is_long else _Part(part.values(), part.counts)]
            share.nbytes = share._merged_bytes = self.nbytes * (stop - start) // max(1, len(counts))
            yield share

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, other: "Tally") -> "Tally":
        """Add the other tally to this one, and return this one. The other is never changed."""
        self._parts += other._parts
        self.nbytes += other.nbytes
        if self.nbytes > max(self.MERGE_FROM, 3 * self._merged_bytes):
            self.merged()
        return self

    def without_rare(self, least: int) -> tuple["Tally", int]:
        """Drop long values that surely have a count below `least`, without comparing them. Also returns how many.

        A value whose hash no other has is in one part only, so its count there is final.
        """
        hashes = [part.hashes for part in self._parts if part.hashes is not None and part.counts.ndim == 1]
        if least <= 1 or len(hashes) < max(2, len(self._parts)):
            return self, 0
        codes, firsts = encode(pa.array(np.concatenate(hashes)))
        is_shared = np.split(count_codes(codes, len(firsts))[codes] > 1, np.cumsum(list(map(len, hashes)))[:-1])
        rest = Tally()
        for (columns, counts, chosen, _), shared in zip(self._parts, is_shared, strict=True):
            kept = np.flatnonzero(shared | (counts >= np.int64(least)))
            rest._parts.append(_Part(columns, counts[kept], kept if chosen is None else chosen[kept]))
        return rest, len(codes) - sum(len(part.counts) for part in rest._parts)

    def merged(self) -> tuple[Columns, Array]:
        """Return the distinct values and their counts."""
        if len(self._parts) > 1:
            columns = tuple(map(pa.concat_arrays, zip(*(part.values() for part in self._parts), strict=True)))
            counts = np.concatenate([part.counts for part in self._parts], dtype=np.int64)
            self._parts = []  # This frees them before the merge takes more memory.
            codes, firsts = encode(*columns)
            if counts.ndim == 1:
                totals = sum_by_code(codes, counts, len(firsts))
            else:
                totals = np.stack([sum_by_code(codes, each, len(firsts)) for each in counts.T], axis=1)
            columns = tuple(distinct(column, firsts) for column in columns)
            self._parts = [_Part(columns, totals)]
            self.nbytes = self._merged_bytes = working_bytes(columns)
        return self._parts[0].values(), self._parts[0].counts
