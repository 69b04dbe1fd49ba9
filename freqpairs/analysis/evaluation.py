"""`evaluate`: how well the lists from the earlier baskets foretell the held-out ones."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.columns import BEST_SELLERS, ResultColumns
from freqpairs.analysis.holdout import HeldOut
from freqpairs.analysis.trial_lists import Trial, with_new_items
from freqpairs.backends.base import Shared
from freqpairs.counting import Count, Counting
from freqpairs.errors import UsageError
from freqpairs.kernels.jit import Array
from freqpairs.kernels.scoring import Scorer, mean_shares
from freqpairs.kernels.windows import Events
from freqpairs.options.time import written
from freqpairs.stages.blocks import Block, require_unchanged
from freqpairs.stages.engine import COUNT_PAIRS
from freqpairs.stages.frequent import FrequentItems


class Evaluation(NamedTuple):
    table: pa.Table
    learned: FrequentItems  # every item
    counters: Counter[str]
    details: dict[str, Any]  # for the summary


class _Test(NamedTuple):
    items: FrequentItems  # the held-out ones
    segment_of: Array  # among the segments of both sides
    segments: int
    lists: tuple[Array, Array]


def evaluate(counting: Counting, count: Count, held_out: HeldOut, columns: ResultColumns) -> Evaluation:
    _, options, _, backend = counting.run
    if not held_out.engine.census.lengths:
        raise UsageError("every held-out basket is above --max-basket-size. Raise it, or lengthen --holdout")
    learned, tested = counting.every_item(), counting.every_item(held_out.engine)
    every, ranks = with_new_items(learned, tested)
    held_out_rank = np.full(len(every), len(tested), np.uint32)
    held_out_rank[ranks] = np.arange(len(tested))
    filling = counting.filling(count, every)
    trial = Trial(
        counting.selection, options.rankings, filling, bool(options.fill), len(learned), len(tested), held_out_rank
    )
    with backend.stage(COUNT_PAIRS):
        lists, covered, counters = trial.lists(backend, count.pairs, mirrored=count.mirrored)
    with backend.stage("score"):
        totals = _totals(counting, held_out, _Test(tested, every.segment_of[ranks], len(every.baskets), lists))
        held_out.engine.drop_blocks()
    if not totals[:, -1].any():
        raise UsageError(
            f"none of the {tested.baskets.sum():,} held-out baskets has a pair of items"
            f"{' with one of --containing' * bool(options.containing)}, so there is nothing to score. "
            "Lengthen --holdout, or check --basket-col and the options for time"
        )
    names = [*options.rankings, BEST_SELLERS]
    details = {
        "after": written(held_out.after),
        "baskets": int(tested.baskets.sum()),
        "scored_baskets": int(totals[:, -1].sum()),
        "hit_rates": dict(zip(names, mean_shares(totals.sum(axis=0))[::2], strict=True)),
    }
    return Evaluation(_table(columns, names, every, totals, covered), learned, counters, details)


def _totals(counting: Counting, held_out: HeldOut, test: _Test) -> Array:
    parts = held_out.engine.blocks.map_partitions(partial(_score, counting.run.backend.share(test))).collect()
    require_unchanged(held_out.engine.census.digest, sum(digest for *_, digest in parts))
    totals = np.zeros((test.segments, parts[0][1].shape[1]), np.int64)
    for segments, some, _ in parts:
        totals[segments] += some
    return totals


def _score(shared: Shared[_Test], blocks: Iterable[Block]) -> list[tuple[Array, Array, int]]:
    items, segment_of, segments, lists = shared.value
    scorer, timing, digest = Scorer(lists, items.is_row, segment_of, segments), items.timing, 0
    for block in blocks:
        ranks, baskets = items.ranks(block.items), block.events or Events(block.offsets, block.codes, None, None)
        baskets = baskets._replace(codes=ranks.take(baskets.codes))
        require_unchanged(0, int(np.any(baskets.codes == len(items))))
        scorer.add(baskets, timing.within, ordered=timing.ordered, has_windows=timing.has_windows)
        digest += block.census.digest
    scored = np.flatnonzero(scorer.totals[:, -1])
    return [(scored, scorer.totals[scored], digest)]


def _table(
    columns: ResultColumns, names: list[str], every: FrequentItems, totals: Array, covered: list[Array]
) -> pa.Table:
    def by_segment(ranks: Array) -> Array:
        return np.bincount(every.segment_of[ranks], minlength=len(totals))

    shares = [share for row in totals for share in mean_shares(row)]
    segment_of = np.repeat(np.arange(len(totals)), len(names))
    items = by_segment(np.flatnonzero(every.counts))[segment_of]
    listed = np.stack(list(map(by_segment, covered)), axis=1).ravel()
    scores = [pa.array(shares[start::2], pa.float64()) for start in (0, 1)]
    table = [names * len(totals), *scores, pa.array(listed / np.maximum(items, 1), mask=items == 0)]
    if every.segments is not None:
        table = [every.segments.take(segment_of), *table, every.baskets[segment_of], totals[segment_of, -1]]
    return pa.table(table, columns.schema.names).sort_by(list(columns.order))
