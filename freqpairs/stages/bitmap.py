"""The optional pass between the stages: total the pairs by hash bucket, and keep a bit for each frequent bucket."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from freqpairs.backends.base import Data, Shared
from freqpairs.kernels.bitmap import Bitmap, add_to_buckets
from freqpairs.kernels.jit import Array
from freqpairs.kernels.pairs import PairCounter
from freqpairs.stages.blocks import Block
from freqpairs.stages.census import require_unchanged
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.plan import Workload
from freqpairs.stages.ranking import RankedPartition

# A partition reports only what its totals have above a floor, and is taken to have had at least the floor. That
# overstates a bucket, which is safe, and turns most totals into zeros, which cost the shuffle next to nothing.
# All the floors together are at most this share of the threshold.
FLOORS = 0.8
# These are the share of the threshold in an average bucket. More buckets prune more, but their totals cost more to
# shuffle, unless a floor has turned them into zeros.
LOAD_WITH_FLOOR = 0.1
LOAD_WITHOUT_FLOOR = 0.4


class _Slice(NamedTuple):
    """A range of the buckets, which one task adds up."""

    totals: Array
    digest: int


def _floor(items: FrequentItems, partitions: int) -> int:
    return int(FLOORS * int(items.min_counts.min()) / partitions)


def bucket_count(workload: Workload, items: FrequentItems, partitions: int, task_bytes: int) -> int:
    """Choose enough buckets that most stay below the threshold, as far as a task has room for them."""
    load = LOAD_WITH_FLOOR if _floor(items, partitions) > 2 else LOAD_WITHOUT_FLOOR
    wanted = workload.work.sum() / (load * int(items.min_counts.min()))
    candidates = workload.widths.sum()
    return max(1024, int(min(wanted, 8 * candidates, task_bytes // 4)))


def build_bitmap(
    blocks: Data[Block],
    items: Shared[FrequentItems],
    digest: int,
    buckets: int,
    task_bytes: int,
    *,
    mirrored: bool,
) -> Bitmap:
    """Count all pairs into buckets, and return a bit for each bucket that says whether it reaches the threshold."""
    # With segments, the lowest of their thresholds is the one that is safe for all.
    threshold = int(items.value.min_counts.min())
    slices = blocks.partitions
    floor = _floor(items.value, slices)
    above_floors = threshold - slices * floor
    slice_size = -(-buckets // slices // 8) * 8  # A slice is whole bytes of the bitmap.

    def total_partition(partition: Iterable[Block]) -> Iterator[tuple[int, _Slice]]:
        totals = np.zeros(buckets, np.min_scalar_type(threshold))
        matrix = items.value.matrix(mirrored=mirrored)
        rows = np.flatnonzero(items.value.is_row)
        chunks = RankedPartition(partition, items.value, task_bytes)
        for chunk in chunks:
            for batch in PairCounter(matrix, chunk, rows).count(rows):
                add_to_buckets(totals, batch, threshold)
        np.clip(totals, floor, floor + above_floors, out=totals)
        totals -= floor
        for number, start in enumerate(range(0, buckets, slice_size)):
            yield number, _Slice(totals[start : start + slice_size], chunks.digest)

    def add(one: _Slice, other: _Slice) -> _Slice:
        # Totals stop at the threshold, so that they cannot overflow their narrow type.
        return _Slice(one.totals + np.minimum(other.totals, above_floors - one.totals), one.digest + other.digest)

    def to_bits(total: _Slice) -> Array:
        require_unchanged(digest, total.digest)
        return np.packbits(total.totals >= above_floors, bitorder="little")

    bits = blocks.map_partitions(total_partition).reduce_by_key(add, slices).map(to_bits).collect()
    return Bitmap(np.concatenate(bits), buckets)
