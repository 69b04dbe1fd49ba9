"""Rows of items: the one shape in which every layout of input reaches the stages."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.arrays import distinct, take
from freqpairs.backends.base import Data
from freqpairs.kernels.baskets import keep_items, measure_baskets, take_runs, used_codes
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array, index_type, offsets_of

# Figures that travel with the rows and add up: under a text, what was left out for that reason, and under a tuple,
# a sign of how the input may have been misread.
Counters = Counter[str | tuple[str, str]]


@dataclass(frozen=True)
class Rows:
    """Row `i` holds the items `codes[offsets[i]:offsets[i + 1]]`, maybe with repeats.

    With no `keys`, each row is a basket. Otherwise the rows that agree in keys and segment are one, wherever they are.
    """

    offsets: Array
    codes: Array
    items: pa.Array  # the distinct values that the codes stand for
    keys: tuple[pa.Array, ...] = ()
    segment: pa.Array | None = None
    counters: Counters = field(default_factory=Counters)
    # One for each of the codes, if the rows are events: nanoseconds from 1970, and the roles that their kinds give.
    times: Array | None = None
    roles: Array | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def basket_key(self) -> tuple[pa.Array, ...]:
        return self.keys if self.segment is None else (*self.keys, self.segment)

    @property
    def nbytes(self) -> int:
        parts = self.offsets, self.codes, self.items, self.times, self.roles, *self.basket_key
        return int(sum(part.nbytes for part in parts if part is not None))

    def of_events(self, change: Callable[[Array], Array]) -> dict[str, Any]:
        """The times and roles, changed as the codes are, by the names of their fields."""
        return {name: change(values) for name in ("times", "roles") if (values := getattr(self, name)) is not None}

    def take(self, chosen: Array, *, joined_at: Array | None = None) -> "Rows":
        """Some of the rows, with nothing in `counters`. `joined_at` gives the bounds of runs that become one row."""
        starts, offsets = measure_baskets(self.offsets, chosen.astype(np.int32, copy=False))
        codes = take_runs(self.codes, starts, offsets)
        events = self.of_events(lambda values: take_runs(values, starts, offsets))
        if joined_at is not None:
            offsets, chosen = offsets[joined_at], chosen[joined_at[:-1]]
        return self.with_keys_of(chosen, offsets=offsets, codes=codes, counters=Counters(), **events)

    def with_keys_of(self, chosen: Array, **changes: Any) -> "Rows":
        keys = tuple(take(key, chosen) for key in self.keys)
        return replace(self, keys=keys, segment=None if self.segment is None else take(self.segment, chosen), **changes)

    def keep(self, mask: Array, reason: str) -> "Rows":
        """Leave out the rows that are not in `mask`, and count them."""
        dropped = len(mask) - int(np.count_nonzero(mask))
        if not dropped:
            return self
        return replace(self.take(np.flatnonzero(mask)), counters=self.counters + Counters({reason: dropped}))

    def without_items(self, unwanted: Array, reason: str) -> "Rows":
        """Take the items that are marked in `unwanted` out of every row, and count their occurrences."""
        if not unwanted.any():
            return self
        offsets, codes = keep_items(self.offsets, self.codes, ~unwanted)
        counters = self.counters + Counters({reason: len(self.codes) - len(codes)})
        events = self.of_events(lambda values: values[~unwanted[self.codes]])
        return replace(
            self, offsets=offsets, codes=codes, items=self.items.filter(~unwanted), counters=counters, **events
        )

    def keep_events(self, mask: Array, reason: str) -> "Rows":
        """Take the entries that are not in `mask` out of their rows, and count them."""
        if mask.all():
            return self
        offsets, codes = offsets_of(mask, np.int32).take(self.offsets), self.codes[mask]
        counters = self.counters + Counters({reason: len(mask) - len(codes)})
        return replace(
            self, offsets=offsets, codes=codes, counters=counters, **self.of_events(lambda values: values[mask])
        )

    def respelled(self, items: pa.Array) -> "Rows":
        """Replace each item with its counterpart in `items`, where several may now be equal."""
        codes, firsts = encode(items)
        if len(firsts) == len(items):
            return replace(self, items=items)
        return replace(self, codes=codes[self.codes], items=distinct(items, firsts))

    def compacted(self) -> "Rows":
        """The same rows in fewer bytes: only the items that occur, and narrow codes."""
        codes, used = used_codes(self.codes, len(self.items))
        return replace(self, codes=codes.astype(index_type(len(used)), copy=False), items=take(self.items, used))


class Timing(NamedTuple):
    """What the times and roles of events decide. Durations are nanoseconds."""

    gap: int | None = None  # a key's events are cut into baskets wherever more than this passes
    within: int | None = None
    ordered: bool = False
    has_roles: bool = False

    @property
    def directed(self) -> bool:
        return self.ordered or self.has_roles

    @property
    def has_windows(self) -> bool:
        """Whether two items of one basket may fail to be a pair."""
        return self.directed or self.within is not None


class Baskets(NamedTuple):
    """The input of the stages."""

    rows: Data[Rows]
    keyed: bool
    nbytes: int  # a guess at the size of all rows, which decides how many tasks share them
    timing: Timing = Timing()


def concatenate(parts: Sequence[Rows]) -> Rows:
    items = pa.concat_arrays([part.items for part in parts])
    item_codes, firsts = encode(items)
    item_codes = item_codes.astype(index_type(len(firsts)))
    item_starts = offsets_of(np.array([len(part.items) for part in parts]))
    code_starts = offsets_of(np.array([len(part.codes) for part in parts]), np.int32)
    codes = np.concatenate(
        [item_codes[start:].take(part.codes) for start, part in zip(item_starts, parts, strict=False)]
    )
    offsets = np.concatenate([code_starts[:1], *(part.offsets[1:] + code_starts[i] for i, part in enumerate(parts))])
    keys = tuple(map(pa.concat_arrays, zip(*(part.keys for part in parts), strict=True)))
    segment = None if parts[0].segment is None else pa.concat_arrays([part.segment for part in parts])
    events = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].of_events(np.asarray)}
    counters = sum((part.counters for part in parts), Counters())
    return Rows(offsets, codes, distinct(items, firsts), keys, segment, counters, **events)


def runs_within(offsets: Array, most: int) -> Iterator[tuple[int, int]]:
    """Cut rows into ranges of about `most` entries. There is always one range, if only an empty one."""
    cuts = np.unique(np.searchsorted(offsets[:-1], np.arange(most, offsets[-1], most))).tolist()
    edges = [0, *(cut for cut in cuts if 0 < cut < len(offsets) - 1), len(offsets) - 1]
    return itertools.pairwise(edges)
