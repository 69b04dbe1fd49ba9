"""The paper's hashing (Park, Chen and Yu): a pair can be frequent only if the bucket it hashes to is."""

from typing import NamedTuple

import numpy as np

from freqpairs.kernels.instructions import mix
from freqpairs.kernels.jit import Array, Out, Outs, inlined, kernel, u64
from freqpairs.kernels.pairs import SparseRows


class Bitmap(NamedTuple):
    bits: Array  # A bucket's bit is set if it is frequent. The least significant bit of a byte comes first.
    buckets: int

    def filter(self, pairs: SparseRows) -> SparseRows:
        """Drop the pairs whose buckets are not frequent."""
        lengths = np.empty_like(pairs.lengths)
        partners = np.empty_like(pairs.partners)
        kept = np.empty(len(partners), np.uint32)
        size = _filter((pairs.rows, pairs.lengths, pairs.partners), self.bits, self.buckets, (lengths, partners, kept))
        kept = kept[:size]
        has_pairs = lengths > 0
        sums = tuple(column.take(kept) for column in pairs.sums)
        return SparseRows(
            pairs.rows[has_pairs], lengths[has_pairs], partners[:size].copy(), pairs.counts.take(kept), sums
        )


def add_to_buckets(totals: Array, pairs: SparseRows, ceiling: int) -> None:
    """Add counts to their buckets. Totals stop at `ceiling`, the threshold, and so fit a small type."""
    _add((pairs.rows, pairs.lengths, pairs.partners, pairs.counts), totals, ceiling)


@inlined
def _bucket(row: int, partner: int, buckets: np.uint64) -> np.uint64:
    hashed: np.uint64 = mix((u64(row) << u64(32)) | u64(partner))
    # This scales 32 bits of the hash to the number of buckets, which is faster than taking a remainder.
    return ((hashed >> u64(32)) * buckets) >> u64(32)


@kernel
def _add(pairs: tuple[Array, ...], totals: Out, ceiling: int) -> None:
    rows, lengths, partners, counts = pairs
    entry = 0
    for i in range(len(rows)):
        for _ in range(lengths[i]):
            bucket = _bucket(rows[i], partners[entry], u64(len(totals)))
            totals[bucket] = min(u64(totals[bucket]) + u64(counts[entry]), u64(ceiling))
            entry += 1


@kernel
def _filter(pairs: tuple[Array, ...], bits: Array, buckets: int, kept: Outs) -> int:
    rows, lengths, partners = pairs
    kept_lengths, kept_partners, kept_entries = kept
    entry = size = 0
    for i in range(len(rows)):
        start = size
        for _entry in range(lengths[i]):
            bucket = _bucket(rows[i], partners[entry], u64(buckets))
            kept_partners[size], kept_entries[size] = partners[entry], entry
            is_frequent = (bits[bucket >> u64(3)] >> (bucket & u64(7))) & u64(1)
            size += int(is_frequent)
            entry += 1
        kept_lengths[i] = size - start
    return size
