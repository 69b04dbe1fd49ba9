"""The first pass over a result: its items, segment by segment, and how many rows each has."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.report.columns import Roles, numbers
from freqpairs.backends.base import Data, T
from freqpairs.kernels.encoding import Lookup, encode, positions_in
from freqpairs.kernels.jit import Array
from freqpairs.lazy import cached_property


@dataclass(frozen=True)
class ItemIndex:
    """The largest segment comes first, and within each the commonest item."""

    roles: Roles
    keys: Array
    segment_of: Array
    partners: Array
    segment_rows: Array

    @classmethod
    def of(cls, tables: Data[pa.Table], roles: Roles, items: pa.Table | None) -> "ItemIndex":
        """`items` has the `item_count` of items whose rows lack it. Else such an item weighs as its commonest pair."""
        seen = folded(tables.map(partial(_seen_in, roles)), _added)
        weights = np.append(seen.weights, 0)
        if items is not None:
            counted = positions_in([pa.array(seen.keys)], [pa.array(roles.keys(items, "item"))])
            weights[counted] = numbers(items, "item_count")
        order = np.lexsort((seen.keys, -weights[:-1], seen.segments, -seen.baskets))
        segment_of = encode(pa.array(seen.segments[order])).codes.astype(np.int64)
        partners = seen.partners[order]
        rows = np.bincount(segment_of, partners).astype(np.int64) // (1 + roles.mutual)
        return cls(roles, seen.keys[order], segment_of, partners, rows)

    @cached_property
    def places(self) -> Array:
        """How many items of its segment come before each."""
        return np.arange(len(self.keys)) - np.searchsorted(self.segment_of, self.segment_of)

    def ends(self, table: pa.Table) -> list[Array]:
        """The positions of each row's two items."""
        keys = (pa.array(self.roles.keys(table, end)) for end in self.roles.ends)
        return [self._lookup.positions([each]).astype(np.int64) for each in keys]

    def row_ids(self, one: Array, other: Array) -> Array:
        """They also break ties, in favour of the commoner items, however the rows are partitioned."""
        ids: Array = one * len(self.keys) + other
        return ids

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup([pa.array(self.keys)])


def folded(data: Data[T], fold: Callable[[Iterable[T]], list[T]]) -> T:
    """Fold each partition to one value, and then those in a task, so the driver gets one however many there are."""
    [total] = data.map_partitions(fold).map(lambda value: (0, value)).shuffle(1).map_partitions(fold).collect()
    return total


class _Seen(NamedTuple):
    keys: Array
    segments: Array
    baskets: Array  # of the segment
    partners: Array
    weights: Array


def _seen_in(roles: Roles, table: pa.Table) -> _Seen:
    segments, baskets = roles.keys(table), numbers(table, "baskets") if roles.segment else np.zeros(len(table))
    counts = roles.item_counts or ("pair_count", "pair_count")
    return _merged(
        [
            _Seen(roles.keys(table, end), segments, baskets, np.full(len(table), has_list), numbers(table, count))
            for end, count, has_list in zip(roles.ends, counts, (True, roles.mutual), strict=True)
        ]
    )


def _added(parts: Iterable[_Seen]) -> list[_Seen]:
    """Merging waits until enough has come in to pay for it."""
    waiting: list[_Seen] = []
    entries = 0
    for part in parts:
        waiting.append(part)
        entries += len(part.keys)
        if entries > 2 * len(waiting[0].keys):
            waiting, entries = [_merged(waiting)], 0
    return [_merged(waiting)] if waiting else []


def _merged(parts: Sequence[_Seen]) -> _Seen:
    seen = _Seen(*map(np.concatenate, zip(*parts, strict=True)))
    codes, firsts = encode(pa.array(seen.keys))
    weights = np.zeros(len(firsts))
    np.maximum.at(weights, codes, np.fmax(seen.weights, 0))
    partners = np.bincount(codes, seen.partners).astype(np.int64)
    return _Seen(seen.keys[firsts], seen.segments[firsts], seen.baskets[firsts], partners, weights)
