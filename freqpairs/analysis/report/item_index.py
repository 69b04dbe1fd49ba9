"""The first pass over a result finds its items, segment by segment, and counts the rows of each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.report.columns import ColumnRoles, as_floats
from freqpairs.backends.base import Data, T
from freqpairs.kernels.encoding import Lookup, encode, positions_in
from freqpairs.kernels.jit import Array
from freqpairs.lazy import cached_property


@dataclass(frozen=True)
class ItemIndex:
    """Numbers the items of a result. An item that is in several segments has a number in each.

    The largest segment comes first, and within a segment the commonest item.
    """

    roles: ColumnRoles
    keys: Array  # for each item, its `roles.keys`
    segment_of: Array  # for each item, the number of its segment
    partners: Array  # for each item, the length of its list of partners
    segment_rows: Array  # for each segment, its number of rows

    @classmethod
    def of(cls, tables: Data[pa.Table], roles: ColumnRoles, item_counts: pa.Table | None) -> "ItemIndex":
        """Index the items of `tables`.

        How common an item is comes from the table `item_counts`, or else from the rows. If they have no counts of
        items either, the count of the item's commonest pair stands in.
        """
        items = fold_to_one(tables.map(partial(_items_in, roles)), _merge_all)
        # The extra place at the end takes the counts of items that are in no row, whose position is -1.
        counts = np.append(items.counts, 0)
        if item_counts is not None:
            positions = positions_in([pa.array(items.keys)], [pa.array(roles.keys(item_counts, "item"))])
            counts[positions] = as_floats(item_counts, "item_count")
        order = np.lexsort((items.keys, -counts[:-1], items.segment_keys, -items.segment_baskets))
        segment_of = encode(pa.array(items.segment_keys[order])).codes.astype(np.int64)
        partners = items.partners[order]
        segment_rows = np.bincount(segment_of, partners).astype(np.int64) // roles.lists_per_row
        return cls(roles, items.keys[order], segment_of, partners, segment_rows)

    @cached_property
    def places(self) -> Array:
        """For each item, how many items of its segment come before it."""
        return np.arange(len(self.keys)) - np.searchsorted(self.segment_of, self.segment_of)

    def items_of(self, table: pa.Table) -> list[Array]:
        """Return the numbers of the rows' first items, and those of their second."""
        keys = (pa.array(self.roles.keys(table, column)) for column in self.roles.items)
        return [self._lookup.positions([each]).astype(np.int64) for each in keys]

    def row_ids(self, first: Array, second: Array) -> Array:
        """Number rows by their items. The ids break ties in favour of commoner items, however the rows are stored."""
        ids: Array = first * len(self.keys) + second
        return ids

    def items_of_ids(self, row_ids: Array) -> tuple[Array, Array]:
        """Undo `row_ids`."""
        return np.divmod(row_ids, len(self.keys))

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup([pa.array(self.keys)])


def fold_to_one(data: Data[T], fold: Callable[[Iterable[T]], list[T]]) -> T:
    """Fold each partition, and then their results in one task, so that the driver receives a single value."""
    [total] = data.map_partitions(fold).map(lambda value: (0, value)).shuffle(1).map_partitions(fold).collect()
    return total


class _Items(NamedTuple):
    """What some rows of the result tell of their items."""

    keys: Array
    segment_keys: Array
    segment_baskets: Array
    partners: Array
    counts: Array


def _items_in(roles: ColumnRoles, table: pa.Table) -> _Items:
    segment_keys = roles.keys(table)
    baskets = as_floats(table, "baskets") if roles.segment else np.zeros(len(table))

    def side(item_column: str, count_column: str, *, gains_partner: bool) -> _Items:
        partners = np.full(len(table), gains_partner)
        return _Items(roles.keys(table, item_column), segment_keys, baskets, partners, as_floats(table, count_column))

    first_count, second_count = roles.item_counts or (roles.pair_count, roles.pair_count)
    first = side(roles.items[0], first_count, gains_partner=True)
    second = side(roles.items[1], second_count, gains_partner=roles.is_symmetric)
    return _merge([first, second])


def _merge_all(parts: Iterable[_Items]) -> list[_Items]:
    """Merge a stream of parts. Each merge waits until the parts outgrow the last one, which keeps the work linear."""
    waiting: list[_Items] = []
    entries = 0
    for part in parts:
        waiting.append(part)
        entries += len(part.keys)
        if entries > 2 * len(waiting[0].keys):
            waiting = [_merge(waiting)]
            entries = 0
    return [_merge(waiting)] if waiting else []


def _merge(parts: Sequence[_Items]) -> _Items:
    """Leave one entry for each item, with the sum of its partners and the highest of its counts."""
    items = _Items(*map(np.concatenate, zip(*parts, strict=True)))
    codes, firsts = encode(pa.array(items.keys))
    counts = np.zeros(len(firsts))
    np.maximum.at(counts, codes, np.fmax(items.counts, 0))
    partners = np.bincount(codes, items.partners).astype(np.int64)
    return _Items(items.keys[firsts], items.segment_keys[firsts], items.segment_baskets[firsts], partners, counts)
