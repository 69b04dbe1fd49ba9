"""`evaluate`: how well the lists from some baskets foretell the held-out ones."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.columns import FixedColumns, ResultColumns, require_free_name
from freqpairs.analysis.filling import Filling
from freqpairs.analysis.trial_lists import Trial
from freqpairs.backends.base import Shared
from freqpairs.errors import UsageError
from freqpairs.kernels.jit import Array
from freqpairs.kernels.scoring import Score, Scorer, mean_scores
from freqpairs.kernels.windows import Events
from freqpairs.stages.blocks import Block
from freqpairs.stages.census import require_unchanged
from freqpairs.stages.engine import COUNT_PAIRS, Engine, PairCounts
from freqpairs.stages.frequent import FrequentItems

_SCORES = {"ranking": "string", "hit_rate": "float64", "recall": "float64", "coverage": "float64", "margin": "float64"}
_MEANS = pa.struct(dict.fromkeys(Score._fields, pa.float64()))
_SEGMENT_SIZES = {"baskets": "int64", "scored_baskets": "int64"}


class Scores(NamedTuple):
    table: pa.Table
    counters: Counter[str]  # those of stage 2, and how many "pairs" the lists have
    details: dict[str, Any]  # for the summary


class _Test(NamedTuple):
    """What a task needs in order to score held-out baskets."""

    items: FrequentItems  # the held-out ones
    segment_of: Array  # of each, among the segments of both sides
    segments: int
    lists: tuple[Array, Array]
    baselines: int


def score_columns(segment_column: str | None) -> FixedColumns:
    order = [("hit_rate", "descending"), ("ranking", "ascending")]
    if not segment_column:
        return FixedColumns(pa.schema(_SCORES), order)
    require_free_name(segment_column, _SCORES | _SEGMENT_SIZES)
    schema = pa.schema({segment_column: "string"} | _SCORES | _SEGMENT_SIZES)
    return FixedColumns(schema, [(segment_column, "ascending"), *order])


def score_lists(
    trial: Trial, baselines: Mapping[str, Filling], learned_pairs: PairCounts, held_out: Engine, columns: ResultColumns
) -> Scores:
    backend, every, tested = held_out.backend, trial.items.every, trial.items.held_out
    with backend.stage(COUNT_PAIRS):
        lists, covered, counters = trial.lists(backend, learned_pairs, baselines)
    with backend.stage("score"):
        test = _Test(tested, every.segment_of[trial.items.ranks_of_held_out], len(every.baskets), lists, len(baselines))
        totals = _totals(held_out, test)
        held_out.drop_blocks()
    scored_baskets = int(totals[:, -1].sum())
    if not scored_baskets:
        wanted = "a pair of items" if tested.is_row.all() else "a pair of items with one of --containing"
        raise UsageError(
            f"none of the {tested.baskets.sum():,} held-out baskets has {wanted}, so there is nothing to score. "
            "Raise --holdout, or check --basket-col and the options for time"
        )
    names = [*trial.rankings, *baselines]
    overall = dict(zip(names, mean_scores(totals.sum(axis=0), len(baselines)), strict=True))
    details = {
        "baskets": int(tested.baskets.sum()),
        "scored_baskets": scored_baskets,
        "hit_rates": {name: score.hit_rate for name, score in overall.items()},
        "margins": {name: score.margin for name, score in overall.items()},
        "recalls": {name: score.recall for name, score in overall.items()},
        "coverages": {name: len(items) / trial.items.learned_count for name, items in zip(names, covered, strict=True)},
    }
    return Scores(_table(columns, names, len(baselines), every, totals, covered), counters, details)


def _totals(held_out: Engine, test: _Test) -> Array:
    """A row for each segment, as `Scorer` adds it up. Its last entry is the number of baskets that were scored."""
    parts = held_out.blocks.map_partitions(partial(_score, held_out.backend.share(test))).collect()
    require_unchanged(held_out.census.digest, sum(digest for *_, digest in parts))
    totals = np.zeros((test.segments, parts[0][1].shape[1]), np.int64)
    for segments, own_totals, _ in parts:
        totals[segments] += own_totals
    return totals


def _score(shared: Shared[_Test], blocks: Iterable[Block]) -> list[tuple[Array, Array, int]]:
    """The segments in which a partition has baskets to score, their totals, and the digest of its blocks."""
    items, segment_of, segments, lists, baselines = shared.value
    scorer = Scorer(lists, baselines, items.is_row, segment_of, segments)
    digest = 0
    for block in blocks:
        baskets = block.events or Events(block.offsets, block.codes, None, None)
        baskets = baskets._replace(codes=items.ranks(block.items).take(baskets.codes))
        require_unchanged(0, int(np.any(baskets.codes == len(items))))
        scorer.add(baskets, items.timing.within, ordered=items.timing.ordered)
        digest += block.census.digest
    scored = np.flatnonzero(scorer.totals[:, -1])
    return [(scored, scorer.totals[scored], digest)]


def _table(
    columns: ResultColumns, names: list[str], baselines: int, every: FrequentItems, totals: Array, covered: list[Array]
) -> pa.Table:
    def by_segment(ranks: Array) -> Array:
        return np.bincount(every.segment_of[ranks], minlength=len(totals))

    # The table has a row for each ranking in each segment.
    segment_of = np.repeat(np.arange(len(totals)), len(names))
    scores = (score for row in totals for score in mean_scores(row, baselines))
    hit_rates, recalls, margins = pa.array(scores, _MEANS).flatten()
    learned_items = by_segment(np.flatnonzero(every.counts))[segment_of]
    listed_items = np.stack(list(map(by_segment, covered)), axis=1).ravel()
    coverages = pa.array(listed_items / np.maximum(learned_items, 1), mask=learned_items == 0)
    table = [names * len(totals), hit_rates, recalls, coverages, margins]
    if every.segments is not None:
        table = [every.segments.take(segment_of), *table, every.baskets[segment_of], totals[segment_of, -1]]
    return pa.table(table, columns.schema.names).sort_by(list(columns.order))
