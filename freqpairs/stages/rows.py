"""Rows of items: the one shape in which every layout of input reaches the stages."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.arrays import distinct, take
from freqpairs.backends.base import Data
from freqpairs.kernels.baskets import keep_items, measure_baskets, take_runs, take_values, used_codes
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array, index_type, offsets_of
from freqpairs.lazy import cached_property

# Figures that travel with the rows and add up. A text key counts what was left out for that reason. A tuple key
# counts a sign that the input may have been misread.
Counters = Counter[str | tuple[str, str]]

_PER_ROW = {"extra column": "per row"}
_PER_ENTRY = {"extra column": "per entry"}


@dataclass(frozen=True)
class Rows:
    """Row `i` holds the entries `codes[offsets[i]:offsets[i + 1]]`, in which an item may repeat.

    With no `keys`, each row is a basket. Otherwise the rows that agree in keys and segment are one, wherever they are.

    An extra column is a field that is declared to have a value for each row or for each entry. It then follows its
    rows through every operation, so a new one needs only its line here.
    """

    offsets: Array
    codes: Array
    items: pa.Array  # the distinct values that the codes stand for
    keys: tuple[pa.Array, ...] = ()
    segment: pa.Array | None = field(default=None, metadata=_PER_ROW)
    counters: Counters = field(default_factory=Counters)
    times: Array | None = field(default=None, metadata=_PER_ENTRY)  # nanoseconds from 1970
    roles: Array | None = field(default=None, metadata=_PER_ENTRY)  # the bits ANTECEDENT and CONSEQUENT
    values: Array | None = field(default=None, metadata=_PER_ENTRY)  # int64, such as a line's revenue in small units
    marks: Array | None = field(default=None, metadata=_PER_ROW)  # bool, true for the second side of a split

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def has_one_entry_per_row(self) -> bool:
        """Whether a row's number is also that of its only entry, as in order lines that are not yet grouped."""
        return len(self.codes) == len(self) and bool((self.offsets[1:] != self.offsets[:-1]).all())

    @property
    def basket_key(self) -> tuple[pa.Array, ...]:
        return self.keys if self.segment is None else (*self.keys, self.segment)

    @property
    def row_columns(self) -> dict[str, Any]:
        """The extra columns that these rows have with a value for each row, by name."""
        return {name: getattr(self, name) for name in _ROW_COLUMNS if getattr(self, name) is not None}

    @property
    def entry_columns(self) -> dict[str, Any]:
        """The extra columns that these rows have with a value for each entry, by name."""
        return {name: getattr(self, name) for name in _ENTRY_COLUMNS if getattr(self, name) is not None}

    @property
    def nbytes(self) -> int:
        extra_columns = self.row_columns | self.entry_columns
        return int(
            sum(part.nbytes for part in (self.offsets, self.codes, self.items, *self.keys, *extra_columns.values()))
        )

    def with_entries(self, change: Callable[[Array], Array], **other_fields: Any) -> "Rows":
        """Apply one change to the codes and to each extra column that goes with them."""
        return replace(self, codes=change(self.codes), **self._entry_columns_after(change), **other_fields)

    def with_keys_of(self, chosen: Array, offsets: Array) -> "Rows":
        """Cut the same entries at new `offsets`. New row `i` has the keys and extra columns of the row `chosen[i]`."""
        keys = tuple(take(key, chosen) for key in self.keys)
        columns = {name: _take_column(column, chosen) for name, column in self.row_columns.items()}
        return replace(self, offsets=offsets, keys=keys, **columns)

    def take(self, chosen: Array, *, joined_at: Array | None = None) -> "Rows":
        """Return some of the rows, with empty `counters`. `joined_at` gives the bounds of runs that become one row."""
        chosen = chosen.astype(np.int32, copy=False)
        if self.has_one_entry_per_row:
            offsets = np.arange(len(chosen) + 1, dtype=np.int32)
            taken = self.with_entries(lambda column: take_values(column, chosen), counters=Counters())
        else:
            starts, offsets = measure_baskets(self.offsets, chosen)
            taken = self.with_entries(lambda column: take_runs(column, starts, offsets), counters=Counters())
        if joined_at is None:
            return taken.with_keys_of(chosen, offsets)
        return taken.with_keys_of(chosen[joined_at[:-1]], offsets[joined_at])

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
        wanted = ~unwanted
        offsets, codes = keep_items(self.offsets, self.codes, wanted)
        counters = self.counters + Counters({reason: len(self.codes) - len(codes)})
        columns = self._entry_columns_after(lambda column: column[wanted[self.codes]])
        return replace(
            self, offsets=offsets, codes=codes, items=self.items.filter(wanted), counters=counters, **columns
        )

    def keep_events(self, mask: Array, reason: str) -> "Rows":
        """Take the entries that are not in `mask` out of their rows, and count them."""
        dropped = len(mask) - int(np.count_nonzero(mask))
        if not dropped:
            return self
        offsets = offsets_of(mask, np.int32).take(self.offsets)
        counters = self.counters + Counters({reason: dropped})
        return self.with_entries(lambda column: column[mask], offsets=offsets, counters=counters)

    def respelled(self, items: pa.Array) -> "Rows":
        """Replace each item with its counterpart in `items`, where several may now be equal."""
        codes, firsts = encode(items)
        if len(firsts) == len(items):
            return replace(self, items=items)
        return replace(self, codes=codes[self.codes], items=distinct(items, firsts))

    def compacted(self) -> "Rows":
        """Return the same rows in fewer bytes, with only the items that occur and with narrow codes."""
        codes, used = used_codes(self.codes, len(self.items))
        return replace(self, codes=codes.astype(index_type(len(used)), copy=False), items=take(self.items, used))

    def _entry_columns_after(self, change: Callable[[Array], Array]) -> dict[str, Any]:
        return {name: change(column) for name, column in self.entry_columns.items()}


_ROW_COLUMNS = [each.name for each in fields(Rows) if each.metadata == _PER_ROW]
_ENTRY_COLUMNS = [each.name for each in fields(Rows) if each.metadata == _PER_ENTRY]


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
    """Put the rows of several parts one after another, with one dictionary of items for all."""
    all_items = pa.concat_arrays([part.items for part in parts])
    new_codes, firsts = encode(all_items)
    new_codes = new_codes.astype(index_type(len(firsts)))
    codes = []
    offsets = np.zeros(sum(map(len, parts)) + 1, np.int32)
    items_before = rows_before = entries_before = 0
    for part in parts:
        codes.append(take_values(new_codes[items_before:], part.codes))
        np.add(part.offsets, np.int32(entries_before), out=offsets[rows_before : rows_before + len(part) + 1])
        rows_before += len(part)
        items_before += len(part.items)
        entries_before += len(part.codes)
    extra_names = [*parts[0].row_columns, *parts[0].entry_columns]
    return Rows(
        offsets=offsets,
        codes=np.concatenate(codes),
        items=distinct(all_items, firsts),
        keys=tuple(map(pa.concat_arrays, zip(*(part.keys for part in parts), strict=True))),
        counters=sum((part.counters for part in parts), Counters()),
        **{name: _concatenate_column([getattr(part, name) for part in parts]) for name in extra_names},
    )


def runs_within(offsets: Array, most: int) -> Iterator[tuple[int, int]]:
    """Cut rows into ranges of about `most` entries. There is always one range, if only an empty one."""
    cuts = np.unique(np.searchsorted(offsets[:-1], np.arange(most, offsets[-1], most))).tolist()
    edges = [0, *(cut for cut in cuts if 0 < cut < len(offsets) - 1), len(offsets) - 1]
    return itertools.pairwise(edges)


def _take_column(column: pa.Array | Array, chosen: Array) -> Any:
    return column.take(chosen) if isinstance(column, np.ndarray) else take(column, chosen)


def _concatenate_column(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)
