"""The second pass over a result that is too large for the page chooses the rows that answer the page's questions.

Those are each item's best partners, each segment's strongest rows, and the pairs among its commonest items.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.report.columns import REVERSED, as_floats, low_is_best
from freqpairs.analysis.report.item_index import ItemIndex, fold_to_one
from freqpairs.backends.base import Backend, Data, Shared
from freqpairs.kernels.jit import Array
from freqpairs.stages.sorting import places_in_runs

HEAT_ITEMS = 20
# A menu with more segments than this takes seconds to open.
MOST_SEGMENTS = 2_000
# Rather than make the lists shorter than this, the page does without those of the rarest items or smallest segments.
FEWEST_PARTNERS = 3
FEWEST_ROWS = 10
BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Depths:
    """How many of the best rows the page holds, in each order."""

    items: Array  # for each item, of its partners
    segments: Array  # for each segment, of its rows
    heat: Array  # for each segment, of the cells of its heat map

    @classmethod
    def within(cls, most_rows: int, index: ItemIndex) -> "Depths":
        """Give a fifth of `most_rows` to the segments' top rows, a tenth to heat maps, and the rest to items' lists."""
        roles = index.roles
        if index.segment_rows.sum() <= most_rows and len(index.segment_rows) <= MOST_SEGMENTS:
            return cls(index.partners, index.segment_rows, index.segment_rows)

        rows = index.segment_rows.copy()
        rows[MOST_SEGMENTS:] = 0
        orders = len(roles.segment_orders)
        segments, rows_for_segments = _share_out(max(most_rows // 5, orders * FEWEST_ROWS), rows, orders, FEWEST_ROWS)
        is_shown = segments > 0

        cells = HEAT_ITEMS * (HEAT_ITEMS - 1) // roles.lists_per_row
        heat, rows_for_heat = _share_out(most_rows // 10, np.where(is_shown, np.minimum(rows, cells), 0), 1, cells)

        # The segments take turns with their items, so that the largest leaves room for the others.
        in_turn = np.argsort(index.places, kind="stable")
        partners = np.where(is_shown[index.segment_of], index.partners, 0)
        rows_left = most_rows - rows_for_segments - rows_for_heat
        items = np.zeros_like(partners)
        items[in_turn], _ = _share_out(rows_left, partners[in_turn], len(roles.item_orders), FEWEST_PARTNERS)
        return cls(items, segments, heat)


def _share_out(budget: int, sizes: Array, orders: int, fewest: int) -> tuple[Array, int]:
    """Share a budget of rows among groups of these sizes. Return each group's depth, and the rows that they may take.

    All get the greatest depth that fits, and a group that is no larger than its share is held whole. If even the depth
    `fewest` does not fit, the last groups get nothing.

    >>> _share_out(25, np.array([50, 5, 50]), 2, 3)
    (array([5, 5, 5]), 25)
    >>> _share_out(12, np.array([50, 5, 50]), 2, 3)
    (array([3, 5, 0]), 11)
    """

    def costs_at(depth: int) -> Array:
        return np.minimum(sizes, depth * orders)

    greater_depths = range(fewest + 1, budget + 1)
    depth = fewest + bisect_right(greater_depths, budget, key=lambda depth: costs_at(depth).sum())
    costs = costs_at(depth)
    depths = np.where(costs == sizes, sizes, depth)
    fits = np.cumsum(costs) <= budget
    return np.where(fits, depths, 0), int(costs[fits].sum())


def chosen_ids(backend: Backend, tables: Data[pa.Table], index: Shared[ItemIndex], depths: Depths) -> Array:
    """Return the ids of the rows that are within the depth of at least one ranking."""
    # The longer a task runs, the more rows it can turn away without sorting them, so there are few tasks.
    candidates = tables.coalesce(backend.cluster.slots).flat_map(partial(_candidates_in, index))
    best = fold_to_one(candidates, partial(_keep_best, backend.share(depths)))
    return np.unique(np.concatenate([entries.ids for entries in best.values()]))


class _Ranking(NamedTuple):
    """One of the ways in which rows compete for a place on the page."""

    within: Literal["items", "segments", "heat"]  # the field of `Depths` that has its groups
    order: str


class _Entries(NamedTuple):
    """Rows in a ranking. Within a group, the higher value wins, and then the lower id."""

    groups: Array
    values: Array
    ids: Array

    def at(self, chosen: Array) -> "_Entries":
        return _Entries(self.groups[chosen], self.values[chosen], self.ids[chosen])


_Candidates = dict[_Ranking, _Entries]


def _candidates_in(shared_index: Shared[ItemIndex], table: pa.Table) -> Iterator[_Candidates]:
    """Enter each row in every ranking that it takes part in."""
    index = shared_index.value
    roles = index.roles
    for start in range(0, len(table), BATCH_ROWS):
        batch = table.slice(start, BATCH_ROWS)
        first, second = index.items_of(batch)
        ids = index.row_ids(first, second)
        segments = index.segment_of[first]
        values = {order: _sort_values(batch, order) for order in {*roles.item_orders, *roles.segment_orders}}

        yield {_Ranking("segments", order): _Entries(segments, values[order], ids) for order in roles.segment_orders}
        yield {_Ranking("items", order): _Entries(first, values[order], ids) for order in roles.item_orders}
        if roles.is_symmetric:
            yield {_Ranking("items", order): _Entries(second, values[order], ids) for order in roles.item_orders}
        if not roles.is_comparison:
            is_in_heat_map = np.maximum(index.places[first], index.places[second]) < HEAT_ITEMS
            yield {_Ranking("heat", "pair_count"): _Entries(segments, values["pair_count"], ids).at(is_in_heat_map)}


def _sort_values(table: pa.Table, order: str) -> Array:
    """Return values that are highest for the best rows, and lowest for nulls."""
    column = order.removeprefix(REVERSED)
    values = as_floats(table, column)
    if low_is_best(column) != order.startswith(REVERSED):
        values = -values
    return np.fmax(values, -np.inf)


def _keep_best(depths: Shared[Depths], batches: Iterable[_Candidates]) -> list[_Candidates]:
    leaders: dict[_Ranking, _Leaders] = {}
    for candidates in batches:
        for ranking, entries in candidates.items():
            if ranking not in leaders:
                leaders[ranking] = _Leaders(getattr(depths.value, ranking.within))
            leaders[ranking].add(entries)
    return [{ranking: each.trim() for ranking, each in leaders.items()}]


class _Leaders:
    """Keeps the best entries of each group. Once a group is full, a new entry must beat its last one to be kept."""

    def __init__(self, depths: Array) -> None:
        self._depths = depths
        self._capacity = int(depths.sum())
        # At first any entry beats a group's last, except in a group that is to hold nothing.
        self._last_values = np.where(depths > 0, -np.inf, np.inf)
        self._last_ids = np.where(depths > 0, np.iinfo(np.int64).max, -1)
        self._parts: list[_Entries] = []
        self._untrimmed = 0

    def add(self, entries: _Entries) -> None:
        # Most entries fail on their value, so ids are compared only for the rest.
        entries = entries.at(np.flatnonzero(entries.values >= self._last_values[entries.groups]))
        groups, values, ids = entries
        entries = entries.at((values > self._last_values[groups]) | (ids < self._last_ids[groups]))
        self._parts.append(entries)
        self._untrimmed += len(entries.ids)
        if self._untrimmed > self._capacity:
            self.trim()

    def trim(self) -> _Entries:
        """Cut each group to its depth, and return what is left."""
        entries = _Entries(*map(np.concatenate, zip(*self._parts, strict=True)))
        entries = entries.at(np.lexsort((entries.ids, -entries.values, entries.groups)))
        room = self._depths[entries.groups] - places_in_runs(entries.groups)
        last = entries.at(room == 1)
        self._last_values[last.groups] = last.values
        self._last_ids[last.groups] = last.ids
        kept = entries.at(room > 0)
        self._parts = [kept]
        self._untrimmed = 0
        return kept
