"""`profile`: the shape of the baskets, and what each threshold would give."""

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

# Pairs are counted down to the lowest threshold whose work is cheap beside reading the items, or cheap outright.
CHEAP_WORK_FOR_AN_ITEM = 20
CHEAP_WORK = 50_000_000
MOST_ITEMS = 1_000_000
# The suggestion is the highest threshold that gives this many pairs, but below this count pairs are mostly chance.
ENOUGH_PAIRS = 1000
LOWEST_SUGGESTION = 5
PERCENTILES = 50, 90, 99, 100
THRESHOLD_COLUMNS = FixedColumns(
    pa.schema(
        {"min_count": "int64", "min_support": "float64", "frequent_items": "int64", "pairs": "int64", "work": "int64"}
    ),
    [("min_count", "descending")],
)


class Rung(NamedTuple):
    min_count: int
    min_support: float
    frequent_items: int
    pairs: int | None  # exact, or None if they were not counted
    work: int  # an estimate of the pair occurrences that stage 2 counts


@dataclass(frozen=True)
class Shape:
    mean_length: float
    length_percentiles: dict[int, int]
    largest_baskets: list[tuple[int, str]]  # length, and the key or the first items
    ladder: list[Rung]  # highest first
    suggested_min_count: int | None

    def ladder_table(self) -> pa.Table:
        return pa.Table.from_pylist([rung._asdict() for rung in self.ladder], THRESHOLD_COLUMNS.schema)


def profile_baskets(engine: Engine, floor: Threshold | None) -> tuple[Shape, ItemCounts, PairCounts]:
    survey = engine.items(Query(floor or Threshold(), most=0, histogram=True))
    baskets = int(survey.frequent.baskets[0])
    lengths, holders = _as_arrays(survey.census.lengths)
    paired_lengths, paired_holders = _as_arrays(survey.census.paired_lengths)
    counts, items = _as_arrays(survey.histogram)
    steps = {digit * 10**power for power in range(19) for digit in (1, 2, 5) if digit * 10**power <= counts[-1]}
    steps |= {int(survey.frequent.min_counts[0])}

    def rung(min_count: int) -> Rung:
        frequent = counts >= min_count
        share = (counts @ (items * frequent)) / (counts @ items)
        kept = np.minimum(paired_lengths * share, items @ frequent)
        work = paired_holders @ (kept * np.maximum(0, kept - share)) / 2
        return Rung(min_count, min_count / baskets, int(items @ frequent), None, round(work))

    ladder = [rung(step) for step in sorted(steps, reverse=True)]
    if floor:
        floors = [int(survey.frequent.min_counts[0])]
    else:
        floors = _floors(ladder, int(counts[-1]) + 1, max(CHEAP_WORK, CHEAP_WORK_FOR_AN_ITEM * float(counts @ items)))
    ladder, found, counted = _with_pairs(engine, ladder, floors)

    cumulative = np.cumsum(holders) * 100
    percentiles = {each: int(lengths[np.searchsorted(cumulative, each * baskets)]) for each in PERCENTILES}
    return (
        Shape(float(lengths @ holders / baskets), percentiles, survey.census.largest, ladder, _suggest(ladder)),
        found,
        counted,
    )


def _floors(ladder: list[Rung], above_all: int, cheap: float) -> list[int]:
    """The thresholds to count down to in turn: the lowest cheap one, and then each that is markedly dearer."""
    floors, most = [above_all], cheap
    for above, rung in zip([None, *ladder], ladder, strict=False):
        if rung.frequent_items > MOST_ITEMS:
            break
        if rung.work > most:
            if above and above.min_count <= LOWEST_SUGGESTION:
                break
            floors.append(rung.min_count)
            most = 1.1 * rung.work
        floors[-1] = rung.min_count
    return floors


def _with_pairs(engine: Engine, ladder: list[Rung], floors: list[int]) -> tuple[list[Rung], ItemCounts, PairCounts]:
    """One count gives the pairs at all higher thresholds. From the third on, each adds only its new items' rows."""
    edges = np.array([rung.min_count for rung in reversed(ladder)])
    totals, counted_from = np.zeros(len(edges), np.int64), np.inf
    for number, floor in enumerate(floors):
        found = engine.items(Query(Threshold(floor)))
        items = found.frequent
        if number:
            totals *= number > 1
            items = replace(items, is_row=items.counts < counted_from, min_counts=np.array([floors[-1]]))
            counted_from = floor
        counted = engine.pairs(found._replace(frequent=items))
        with engine.backend.stage(COUNT_PAIRS, quiet=number > 0):
            totals += sum(counted.pairs.map(lambda batch: _at_least(batch.counts, edges)).collect())
        pairs = dict(zip(edges.tolist(), totals.tolist(), strict=True))
        ladder = [each._replace(pairs=pairs[each.min_count]) if each.min_count >= floor else each for each in ladder]
        if pairs.get(floor, 0) >= ENOUGH_PAIRS:
            break
    return ladder, found, counted


def _as_arrays(histogram: Counter[int]) -> tuple[Array, Array]:
    values = sorted(histogram)
    return np.array(values, float), np.array([histogram[value] for value in values], float)


def _at_least(counts: Array, edges: Array) -> Array:
    reached = np.bincount(np.searchsorted(edges, counts, "right"), minlength=len(edges) + 1)
    return np.cumsum(reached[:0:-1])[::-1]


def _suggest(ladder: list[Rung]) -> int | None:
    fruitful = [each for each in ladder if each.pairs]
    sound = [each for each in fruitful if each.min_count >= LOWEST_SUGGESTION] or fruitful[:1]
    enough = min(ENOUGH_PAIRS, max((each.pairs or 0 for each in sound), default=0))
    return next((each.min_count for each in sound if (each.pairs or 0) >= enough), None)
