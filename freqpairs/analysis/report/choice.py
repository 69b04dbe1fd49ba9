"""The second pass over a large result: the rows that answer the page's questions.

Those are each item's best partners, each segment's strongest rows, and the pairs among its commonest items.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.report.columns import numbers
from freqpairs.analysis.report.item_index import ItemIndex, folded
from freqpairs.backends.base import Backend, Data, Shared
from freqpairs.kernels.jit import Array
from freqpairs.stages.sorting import places_in_runs

HEAT_ITEMS = 20
MOST_SEGMENTS = 2_000  # a longer menu takes seconds to open
# Rather than make the lists shorter than this, the page does without those of the rarest items or smallest segments.
FEWEST_PARTNERS = 3
FEWEST_ROWS = 10
BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Depths:
    """How many of the first rows the page holds, in each order, for each item or segment."""

    items: Array
    segments: Array
    heat: Array

    @classmethod
    def within(cls, most_rows: int, index: ItemIndex) -> "Depths":
        roles, rows, partners = index.roles, index.segment_rows, index.partners
        if rows.sum() <= most_rows and len(rows) <= MOST_SEGMENTS:
            return cls(partners, rows, rows)
        rows, orders = rows * (np.arange(len(rows)) < MOST_SEGMENTS), len(roles.segment_orders)
        segments, spent = _shared_out(max(most_rows // 5, orders * FEWEST_ROWS), rows, orders, FEWEST_ROWS)
        cells = HEAT_ITEMS * (HEAT_ITEMS - 1) // (1 + roles.mutual)
        heat, on_heat = _shared_out(most_rows // 10, np.minimum(rows, cells) * (segments > 0), 1, cells)
        # The segments take turns, so that the largest leaves room for the others.
        turns, items = np.argsort(index.places, kind="stable"), np.zeros_like(partners)
        wanted = (partners * (segments > 0)[index.segment_of])[turns]
        items[turns], _ = _shared_out(most_rows - spent - on_heat, wanted, len(roles.item_orders), FEWEST_PARTNERS)
        return cls(items, segments, heat)


def _shared_out(budget: int, sizes: Array, orders: int, fewest: int) -> tuple[Array, int]:
    """The greatest common depth that fits, and the rows that it may take. A group that is no larger is held whole.

    >>> _shared_out(25, np.array([50, 5, 50]), 2, 3)
    (array([5, 5, 5]), 25)
    >>> _shared_out(12, np.array([50, 5, 50]), 2, 3)
    (array([3, 5, 0]), 11)
    """
    deeper = range(fewest + 1, budget + 1)
    depth = fewest + bisect_right(deeper, budget, key=lambda depth: np.minimum(sizes, depth * orders).sum())
    costs = np.minimum(sizes, depth * orders)
    fits = np.cumsum(costs) <= budget
    return np.where(costs == sizes, sizes, depth) * fits, int(costs[fits].sum())


def chosen_ids(backend: Backend, tables: Data[pa.Table], index: Shared[ItemIndex], depths: Depths) -> Array:
    shared = backend.share(depths)
    # The longer a task runs, the more rows it can turn away unsorted.
    offers = tables.coalesce(backend.cluster.slots).flat_map(partial(_offers, index))
    best = folded(offers, partial(_best, shared))
    return np.unique(np.concatenate([entries.ids for entries in best.values()]))


class _Entries(NamedTuple):
    groups: Array
    values: Array
    ids: Array

    def at(self, chosen: Array) -> "_Entries":
        return _Entries(*(column[chosen] for column in self))


_Offer = dict[tuple[str, str], _Entries]  # by the field of Depths, and the order


def _offers(index: Shared[ItemIndex], whole: pa.Table) -> Iterator[_Offer]:
    roles, places = index.value.roles, index.value.places
    for start in range(0, len(whole), BATCH_ROWS):
        table = whole.slice(start, BATCH_ROWS)
        one, other = index.value.ends(table)
        ids, segments = index.value.row_ids(one, other), index.value.segment_of[one]
        values = {
            name: np.fmax(numbers(table, name) * (-1 if name == "rank" else 1), -np.inf)  # null is last
            for name in {*roles.item_orders, *roles.segment_orders}
        }
        yield {("segments", name): _Entries(segments, values[name], ids) for name in roles.segment_orders}
        for items in (one, other)[: 1 + roles.mutual]:
            yield {("items", name): _Entries(items, values[name], ids) for name in roles.item_orders}
        in_heat_map = np.maximum(places[one], places[other]) < HEAT_ITEMS
        yield {("heat", ""): _Entries(segments, values["pair_count"], ids).at(in_heat_map)}


def _best(depths: Shared[Depths], offers: Iterable[_Offer]) -> list[_Offer]:
    leaders: dict[tuple[str, str], _Leaders] = {}
    for offer in offers:
        for key, entries in offer.items():
            if key not in leaders:
                leaders[key] = _Leaders(getattr(depths.value, key[0]))
            leaders[key].add(entries)
    return [{key: each.settled() for key, each in leaders.items()}]


class _Leaders:
    """The highest entries of each group. Once a group is full, an entry must beat its last to be looked at again."""

    def __init__(self, depths: Array) -> None:
        self._depths, self._room = depths, int(depths.sum())
        self._last_values = np.where(depths > 0, -np.inf, np.inf)
        self._last_ids = np.where(depths > 0, np.iinfo(np.int64).max, -1)
        self._parts: list[_Entries] = []
        self._waiting = 0

    def add(self, entries: _Entries) -> None:
        entries = entries.at(np.flatnonzero(entries.values >= self._last_values[entries.groups]))
        groups, values, ids = entries
        self._parts.append(entries.at((values > self._last_values[groups]) | (ids < self._last_ids[groups])))
        self._waiting += len(self._parts[-1].ids)
        if self._waiting > self._room:
            self.settled()

    def settled(self) -> _Entries:
        entries = _Entries(*map(np.concatenate, zip(*self._parts, strict=True)))
        entries = entries.at(np.lexsort((entries.ids, -entries.values, entries.groups)))
        room = self._depths[entries.groups] - places_in_runs(entries.groups)
        last = entries.at(room == 1)
        self._last_values[last.groups], self._last_ids[last.groups] = last.values, last.ids
        self._parts, self._waiting = [entries.at(room > 0)], 0
        return self._parts[0]
