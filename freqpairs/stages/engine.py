"""The counting engine, which ties the stages together. Every command runs on it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from freqpairs.backends.base import Backend, Cluster, Data, Shared
from freqpairs.measures.sums import Sum
from freqpairs.stages.bitmap import bucket_count, build_bitmap
from freqpairs.stages.blocks import pack, take_census
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.items import ItemCounts, ItemSurvey, Query, count_items, frequent_items
from freqpairs.stages.pair_stage import PairStage, ShortlistOf
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.plan import Plan, Workload, choose_plan
from freqpairs.stages.rows import Baskets
from freqpairs.stages.timeline import whole_baskets
from freqpairs.stages.tuning import Tuning

COUNT_ITEMS = "count items"
COUNT_PAIRS = "count pairs"
# Every task of stage 1 sends to every shard. This many hold billions of distinct items.
MOST_SHARDS = 1024
# Sending a smaller share of a batch to a shard costs more in Python than merging it does.
LEAST_SHARE_BYTES = 1 << 20


class PairCounts(NamedTuple):
    """Stage 2, ready to run."""

    pairs: Data[Pairs]
    items: Shared[FrequentItems]
    plan: Plan
    bitmap: dict[str, Any] | None
    mirrored: bool  # A batch holds all the partners of its items, so each pair comes twice.


def stage_tasks(nbytes: int, cluster: Cluster, tuning: Tuning) -> int:
    """Blocks are so quick to read that a task takes many, and each further task would repeat its partial counts."""
    return tuning.partitions or cluster.whole_waves(nbytes / tuning.task_bytes / 4)


class Engine:
    """Packs the baskets once, and answers any number of questions about them."""

    def __init__(self, backend: Backend, baskets: Baskets, tuning: Tuning, max_basket_size: int | None) -> None:
        self.backend = backend
        self._tuning = tuning
        cluster = backend.cluster
        self._survey: ItemSurvey | None = None
        with backend.stage(COUNT_ITEMS, quiet=True):
            packing = partial(
                pack, max_basket_size=max_basket_size, text_bytes=tuning.regroup_bytes, timing=baskets.timing
            )
            self._cached = whole_baskets(backend, baskets, tuning).rows.flat_map(packing).cache()
            self.census = take_census(self._cached)
            self.blocks = self._cached.coalesce(stage_tasks(self.census.nbytes, cluster, tuning))
            most_bytes = tuning.task_bytes // 2
            batch_bytes = cluster.batch_bytes(most_bytes)
            batches = self.census.item_bytes / batch_bytes
            # Shards grow past a batch, as far as a task can hold them, rather than cut each batch into tiny shares.
            wanted = max(min(batches, batch_bytes / LEAST_SHARE_BYTES), self.census.item_bytes / most_bytes)
            # A few items are merged sooner by one task than by a wave of them.
            enough_shards = cluster.whole_waves(wanted) if batches > 0.1 else 1
            shards = tuning.partitions or enough_shards
            self._shards = count_items(self.blocks, min(shards, MOST_SHARDS), batch_bytes)

    def items(self, query: Query, *, quiet: bool = False) -> ItemCounts:
        """Run stage 1. A later query only filters its shuffle again."""
        with self.backend.stage(COUNT_ITEMS, quiet=quiet or self._survey is not None):
            item_counts = frequent_items(self.backend, self._shards, self.census, query, self._survey)
        self._survey = item_counts.survey
        return item_counts

    def pairs(
        self,
        item_counts: ItemCounts,
        *,
        mirrored: bool = False,
        sums: Collection[Sum] = (),
        shortlist_of: ShortlistOf | None = None,
    ) -> PairCounts:
        """Broadcast the frequent items, plan stage 2, and build the bitmap if it is asked for.

        Pairs that have a direction come once, in the row of their antecedent, whether or not they are `mirrored`.
        Each pair carries the `sums`, and their counterparts for the other direction. Mirrored rows may leave out
        partners that cannot be in the shortlist.
        """
        frequent = item_counts.frequent
        all_sums = self._with_counterparts(sums)
        if frequent.timing.directed and not mirrored and not frequent.is_row.all():
            return self._pairs_in_either_role(item_counts)
        backend, tuning = self.backend, self._tuning
        digest = self.census.digest
        map_tasks = self.blocks.partitions
        with backend.stage(COUNT_PAIRS, quiet=True):
            matrix = frequent.matrix(mirrored=mirrored, sums=all_sums)
            workload = Workload(frequent, matrix, self.census.paired_lengths, self.census.value_bytes)
            plan = choose_plan(workload, map_tasks, backend.cluster, tuning)
            items = backend.share(frequent)
        bitmap = bitmap_figures = None
        if tuning.bitmap:
            buckets = tuning.buckets or bucket_count(workload, frequent, map_tasks, tuning.task_bytes)
            with backend.stage("hash buckets"):
                bits = build_bitmap(self.blocks, items, digest, buckets, tuning.task_bytes, mirrored=mirrored)
            bitmap = backend.share(bits)
            bitmap_figures = {"buckets": buckets, "frequent_buckets": int(np.unpackbits(bits.bits).sum())}
        with backend.stage(COUNT_PAIRS, quiet=True):
            stage = PairStage(items, bitmap, plan, digest, tuning.task_bytes, mirrored, all_sums, shortlist_of)
            pairs = stage.count(self.blocks)
        return PairCounts(pairs, items, plan, bitmap_figures, mirrored)

    def _with_counterparts(self, sums: Collection[Sum]) -> tuple[Sum, ...]:
        """Return the sums in a fixed order, with those that they become when a pair is turned."""
        all_sums = tuple(name for name in Sum if name in sums or name.turned in sums)
        for name in all_sums:
            if self.census.timing.has_windows:
                raise ValueError(f"the sum {name} cannot be taken where times or roles decide the pairs")
            if name.is_of_values and self.census.absolute_value is None:
                raise ValueError(f"the sum {name} needs rows that have values")
        return all_sums

    def _pairs_in_either_role(self, item_counts: ItemCounts) -> PairCounts:
        """Count every row and filter afterwards, because a wanted item may be the consequent in any other's row."""
        every_row = replace(item_counts.frequent, is_row=np.ones(len(item_counts.frequent), bool))
        counted = self.pairs(item_counts._replace(frequent=every_row))
        items = self.backend.share(item_counts.frequent)

        def wanted(batch: Pairs) -> Pairs:
            kept = batch[items.value.is_row[batch.rows] | items.value.is_row[batch.partners]]
            return replace(kept, counters=batch.counters - Counter(frequent_pairs=len(batch) - len(kept)))

        return counted._replace(pairs=counted.pairs.map(wanted), items=items)

    def drop_blocks(self) -> None:
        """Free the baskets once the result is cached. Should it be lost, they are read again."""
        self._cached.uncache()
        self._shards.uncache()
