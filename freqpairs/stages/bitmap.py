"""The optional pass between the stages: total the pairs by hash bucket, and keep a bit for each frequent bucket."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from pyspark import RDD, Broadcast

from freqpairs.kernels.bitmap import Bitmap, add_to_buckets
from freqpairs.kernels.jit import Array
from freqpairs.kernels.pairs import PairCounter
from freqpairs.stages.blocks import Block, require_unchanged
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.plan import Workload
from freqpairs.stages.ranking import RankedPartition
from freqpairs.stages.runtime import Run

# More buckets prune more, but their totals are shuffled too. The shuffle is least when an average bucket
# holds about this share of the threshold.
BUCKET_LOAD = 0.4


class _Slice(NamedTuple):
    totals: Array
    digest: int


def bucket_count(workload: Workload, items: FrequentItems, task_bytes: int) -> int:
    wanted = workload.work.sum() / (BUCKET_LOAD * int(items.min_counts.min()))
    candidates = workload.widths.sum()
    return max(1024, int(min(wanted, 8 * candidates, task_bytes // 4)))


def build_bitmap(
    run: Run,
    blocks: RDD[Block],
    items: Broadcast[FrequentItems],
    digest: int,
    buckets: int,
    task_bytes: int,
    *,
    mirrored: bool,
) -> Bitmap:
    # With segments, the lowest of their thresholds is the one that is safe for all.
    threshold = int(items.value.min_counts.min())
    slices = blocks.getNumPartitions()
    slice_size = -(-buckets // slices // 8) * 8  # whole bytes of the bitmap

    def total_partition(partition: Iterable[Block]) -> Iterator[tuple[int, _Slice]]:
        totals = np.zeros(buckets, np.min_scalar_type(threshold))
        matrix, rows = items.value.matrix(mirrored=mirrored), np.flatnonzero(items.value.is_row)
        chunks = RankedPartition(partition, items.value, task_bytes)
        for chunk in chunks:
            for found in PairCounter(matrix, chunk, rows).count(rows):
                add_to_buckets(totals, found, threshold)
        for number, start in enumerate(range(0, buckets, slice_size)):
            yield number, _Slice(totals[start : start + slice_size], chunks.digest)

    def add(one: _Slice, other: _Slice) -> _Slice:
        return _Slice(one.totals + np.minimum(other.totals, threshold - one.totals), one.digest + other.digest)

    def to_bits(total: _Slice) -> Array:
        require_unchanged(digest, total.digest)
        return np.packbits(total.totals >= threshold, bitorder="little")

    bits = run.reduce_by_key(blocks.mapPartitions(total_partition), add, slices).mapValues(to_bits).collectAsMap()
    return Bitmap(np.concatenate([bits[number] for number in sorted(bits)]), buckets)
