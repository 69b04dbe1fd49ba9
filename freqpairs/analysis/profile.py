"""Works out what `profile` reports: the sizes of the baskets, and what each threshold would give."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.columns import FixedColumns
from freqpairs.kernels.jit import Array
from freqpairs.stages.engine import COUNT_PAIRS, Engine, PairCounts
from freqpairs.stages.frequent import Threshold
from freqpairs.stages.items import ItemCounts, Query

# Pairs are counted down to the lowest cheap threshold. A threshold is cheap if its work is at most this much for each
# occurrence of an item, which had to be read anyway, or at most CHEAP_WORK in all.
CHEAP_WORK_FOR_AN_ITEM = 20
CHEAP_WORK = 50_000_000
# Pairs are never counted at a threshold with more frequent items than this.
MOST_ITEMS = 1_000_000
# The suggestion is the highest threshold that gives this many pairs.
ENOUGH_PAIRS = 1000
# A lower threshold is suggested only if this one gives no pairs, because rarer pairs are mostly chance.
LOWEST_SUGGESTION = 5
PERCENTILES = 50, 90, 99, 100
THRESHOLD_COLUMNS = FixedColumns(
    pa.schema(
        {"min_count": "int64", "min_support": "float64", "frequent_items": "int64", "pairs": "int64", "work": "int64"}
    ),
    [("min_count", "descending")],
)


class Rung(NamedTuple):
    """One threshold of the ladder, and what it would give."""

    min_count: int
    min_support: float
    frequent_items: int
    pairs: int | None  # exact, or None if they were not counted
    work: int  # an estimate of the pair occurrences that stage 2 counts


@dataclass(frozen=True)
class Shape:
    """The sizes of the baskets, and a ladder of thresholds from which to choose one."""

    mean_length: float
    length_percentiles: dict[int, int]
    largest_baskets: list[tuple[int, str]]  # length, and the key or the first items
    ladder: list[Rung]  # highest first
    suggested_min_count: int | None

    def ladder_table(self) -> pa.Table:
        return pa.Table.from_pylist([rung._asdict() for rung in self.ladder], THRESHOLD_COLUMNS.schema)


def profile_baskets(engine: Engine, lowest: Threshold | None) -> tuple[Shape, ItemCounts, PairCounts]:
    """Describe the baskets, and return the last count of items and pairs as well.

    Pairs are counted down to `lowest`. Without it, they are counted down to where that is cheap or gives enough pairs.
    """
    items = engine.items(Query(lowest or Threshold(), most=0, histogram=True))
    baskets = int(items.frequent.baskets[0])
    min_count = int(items.frequent.min_counts[0])
    item_counts = _Histogram.of(items.histogram)
    highest_count = int(item_counts.values[-1])

    round_numbers = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
    thresholds = {min_count, *(number for number in round_numbers if number <= highest_count)}
    paired_lengths = _Histogram.of(items.census.paired_lengths)
    ladder = [_estimate(each, baskets, item_counts, paired_lengths) for each in sorted(thresholds, reverse=True)]
    if lowest:
        floors = [min_count]
    else:
        cheap_work = max(CHEAP_WORK, CHEAP_WORK_FOR_AN_ITEM * item_counts.total())
        floors = _floors(ladder, highest_count + 1, cheap_work)
    ladder, last_items, last_pairs = _count_pairs(engine, ladder, floors)

    lengths = _Histogram.of(items.census.lengths)
    shape = Shape(
        mean_length=lengths.total() / baskets,
        length_percentiles={percent: lengths.percentile(percent) for percent in PERCENTILES},
        largest_baskets=items.census.largest,
        ladder=ladder,
        suggested_min_count=_suggest(ladder),
    )
    return shape, last_items, last_pairs


class _Histogram(NamedTuple):
    """Distinct values in rising order, and how often each occurs. Both are floats, so that no product overflows."""

    values: Array
    frequencies: Array

    @classmethod
    def of(cls, counter: Counter[int]) -> "_Histogram":
        values = sorted(counter)
        return cls(np.array(values, float), np.array([counter[value] for value in values], float))

    def total(self) -> float:
        return float(self.values @ self.frequencies)

    def percentile(self, percent: int) -> int:
        cumulative = np.cumsum(self.frequencies)
        return int(self.values[np.searchsorted(100 * cumulative, percent * cumulative[-1])])


def _estimate(min_count: int, baskets: int, item_counts: _Histogram, lengths: _Histogram) -> Rung:
    """Make a rung without counting pairs. The work assumes that every basket keeps the same share of its items."""
    is_frequent = item_counts.values >= min_count
    frequent_items = int(item_counts.frequencies @ is_frequent)
    kept_share = item_counts.values @ (item_counts.frequencies * is_frequent) / item_counts.total()
    kept_lengths = np.minimum(lengths.values * kept_share, frequent_items)
    work = lengths.frequencies @ (kept_lengths * np.maximum(0, kept_lengths - kept_share)) / 2
    return Rung(min_count, min_count / baskets, frequent_items, None, round(work))


def _floors(ladder: list[Rung], above_all: int, cheap_work: float) -> list[int]:
    """Choose the thresholds to count down to in turn: the lowest cheap one, then each that takes markedly more work.

    If none is cheap, the first is `above_all`, a threshold that no item reaches.
    """
    floors = [above_all]
    most_work = cheap_work
    for position, rung in enumerate(ladder):
        if rung.frequent_items > MOST_ITEMS:
            break
        if rung.work <= most_work:
            floors[-1] = rung.min_count
        elif position > 0 and ladder[position - 1].min_count <= LOWEST_SUGGESTION:
            break
        else:
            floors.append(rung.min_count)
            most_work = 1.1 * rung.work
    return floors


def _count_pairs(engine: Engine, ladder: list[Rung], floors: list[int]) -> tuple[list[Rung], ItemCounts, PairCounts]:
    """Fill in the ladder's pairs, going down the floors until one gives enough.

    The first round is a plain count at the first floor, which also gives the pairs of every higher threshold. It is
    usually the only one. The second starts afresh and keeps its pairs down to the last floor, so that each later round
    need only add the pairs of the items that its floor lets in.
    """
    thresholds = np.array([rung.min_count for rung in reversed(ladder)])
    totals = np.zeros(len(thresholds), np.int64)
    counted_down_to = np.inf
    for round_number, floor in enumerate(floors):
        items = engine.items(Query(Threshold(floor)))
        frequent = items.frequent
        if round_number == 1:
            totals[:] = 0
        if round_number >= 1:
            frequent = replace(frequent, is_row=frequent.counts < counted_down_to, min_counts=np.array([floors[-1]]))
            counted_down_to = floor
        pairs = engine.pairs(items._replace(frequent=frequent))
        with engine.backend.stage(COUNT_PAIRS, quiet=round_number > 0):
            totals += sum(pairs.pairs.map(lambda batch: _at_least(batch.counts, thresholds)).collect())
        pairs_at = dict(zip(thresholds.tolist(), totals.tolist(), strict=True))
        ladder = [rung._replace(pairs=pairs_at[rung.min_count]) if rung.min_count >= floor else rung for rung in ladder]
        if pairs_at.get(floor, 0) >= ENOUGH_PAIRS:
            break
    return ladder, items, pairs


def _at_least(counts: Array, thresholds: Array) -> Array:
    """Return how many of the counts reach each of the rising thresholds.

    >>> _at_least(np.array([1, 2, 7]), np.array([2, 5, 10])).tolist()
    [2, 1, 0]
    """
    thresholds_reached = np.searchsorted(thresholds, counts, "right")
    falling_short = np.cumsum(np.bincount(thresholds_reached, minlength=len(thresholds) + 1))[:-1]
    return len(counts) - falling_short


def _suggest(ladder: list[Rung]) -> int | None:
    """Return the highest threshold that gives enough pairs or, if none does, the most."""
    pairs_at = {rung.min_count: rung.pairs for rung in ladder if rung.pairs}
    if not pairs_at:
        return None
    candidates = {min_count: pairs for min_count, pairs in pairs_at.items() if min_count >= LOWEST_SUGGESTION}
    if not candidates:
        return max(pairs_at)
    enough = min(ENOUGH_PAIRS, max(candidates.values()))
    return max(min_count for min_count, pairs in candidates.items() if pairs >= enough)
