"""The counting engine that every command runs on."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pyspark import RDD, Broadcast

from freqpairs.errors import UsageError
from freqpairs.stages.bitmap import bucket_count, build_bitmap
from freqpairs.stages.blocks import pack, require_unchanged
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.items import ItemCounts, Query, count_items, frequent_items
from freqpairs.stages.pairs import Pairs, PairStage
from freqpairs.stages.plan import Plan, Workload, choose_plan
from freqpairs.stages.regroup import regroup
from freqpairs.stages.rows import Baskets
from freqpairs.stages.runtime import Run, task_slots, whole_waves
from freqpairs.stages.tuning import Tuning

COUNT_ITEMS = "count items"
COUNT_PAIRS = "count pairs"
# Every task of stage 1 sends to every shard. This many hold a billion distinct items.
MOST_SHARDS = 128


class Counted(NamedTuple):
    """Stage 2, ready to run."""

    pairs: RDD[Pairs]
    items: Broadcast[FrequentItems]
    plan: Plan
    bitmap: dict[str, Any] | None


def stage_tasks(nbytes: int, slots: int, tuning: Tuning) -> int:
    """Blocks are so quick to read that a task takes many, and each further task would repeat its partial counts."""
    return tuning.partitions or whole_waves(nbytes / tuning.task_bytes / 4, slots)


class Engine:
    """Packs the baskets once, and answers any number of questions about them."""

    def __init__(
        self, run: Run, baskets: Baskets, tuning: Tuning, max_basket_size: int | None, min_baskets: int | None
    ) -> None:
        self.run, self._tuning, self._min_baskets = run, tuning, min_baskets or 0
        self._slots = task_slots(run.sc)
        self._digest: int | None = None
        tasks = stage_tasks(baskets.nbytes, self._slots, tuning)
        with run.stage(COUNT_ITEMS, quiet=True):
            rows = regroup(run, baskets, self._slots, tuning) if baskets.keyed else baskets.rows
            self._blocks = run.cache(rows.map(partial(pack, max_basket_size=max_basket_size)))
            self._packed = self._blocks.coalesce(tasks) if self._blocks.getNumPartitions() > tasks else self._blocks
            self._shards = count_items(run, self._packed, min(tasks, MOST_SHARDS), tuning)

    def items(self, query: Query) -> ItemCounts:
        """Run stage 1. A later query only filters its shuffle again."""
        with self.run.stage(COUNT_ITEMS):
            found = frequent_items(self._shards, query)
        require_unchanged(found.census.digest if self._digest is None else self._digest, found.census.digest)
        self._digest = found.census.digest
        if (baskets := int(found.frequent.baskets.sum())) < self._min_baskets:
            raise UsageError(
                f"the input has {baskets:,} baskets, fewer than --min-baskets {self._min_baskets:,}. "
                "Check that it is fully loaded"
            )
        return found

    def pairs(self, found: ItemCounts, *, mirrored: bool = False) -> Counted:
        """Broadcast the frequent items, plan stage 2, and build the bitmap if it is asked for."""
        tuning, digest = self._tuning, found.census.digest
        workload = Workload(found.frequent, found.frequent.matrix(mirrored=mirrored), found.census.lengths)
        map_tasks = self._packed.getNumPartitions()
        plan = choose_plan(workload, map_tasks, self._slots, tuning)
        items = self.run.broadcast(found.frequent)
        bitmap = figures = None
        if tuning.bitmap:
            buckets = tuning.buckets or bucket_count(workload, found.frequent, map_tasks, tuning.task_bytes)
            with self.run.stage("hash buckets"):
                bits = build_bitmap(
                    self.run, self._packed, items, digest, buckets, tuning.task_bytes, mirrored=mirrored
                )
            bitmap = self.run.broadcast(bits)
            figures = {"buckets": buckets, "frequent_buckets": int(np.unpackbits(bits.bits).sum())}
        with self.run.stage(COUNT_PAIRS, quiet=True):
            pairs = PairStage(items, bitmap, plan, digest, tuning.task_bytes, mirrored).count(self.run, self._packed)
        return Counted(pairs, items, plan, figures)

    def drop_blocks(self) -> None:
        """Free the baskets once the result is cached. Should it be lost, Spark rebuilds them."""
        self._blocks.unpersist()
