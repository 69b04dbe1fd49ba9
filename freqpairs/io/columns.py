"""Match the column names that users type with those that their data has."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from freqpairs.errors import UsageError, excerpt


class Wanted(NamedTuple):
    """The columns to read. In the tables that a reader returns they come first, under these names, as typed."""

    names: tuple[str, ...]
    others: bool = False  # and then all other columns, under their own names
    for_filters: tuple[str, ...] = ()  # names that the layout has no use for. They are among the others as well
    coded: str | None = None  # a column whose values nothing needs row by row, so that a dictionary stays one

    def with_filters(self, names: Iterable[str]) -> "Wanted":
        named = dict.fromkeys(names)
        extra = tuple(name for name in named if name not in self.names)
        is_filtered = loosely(self.coded or "") in map(loosely, named)
        return Wanted((*self.names, *extra), self.others, extra, None if is_filtered else self.coded)

    def for_layout(self, table: pa.Table) -> pa.Table:
        """Without the columns that only the filters need."""
        return table.select(
            [*range(len(self.names) - len(self.for_filters)), *range(len(self.names), table.num_columns)]
        )

    def without(self, partitions: Collection[str]) -> "Wanted":
        """Those that a file must hold itself. A partition folder wins over a column of the same name, as in Spark."""
        if not partitions:
            return self
        return self._replace(names=tuple(name for name in self.names if partition_of(name, partitions) is None))


def partition_of(name: str, partitions: Collection[str]) -> str | None:
    return _partition_of(name, tuple(partitions))


@lru_cache(1024)
def _partition_of(name: str, partitions: tuple[str, ...]) -> str | None:
    index = find_column(name, partitions, "the path of a file")
    return None if index is None else partitions[index]


@lru_cache(1 << 14)
def loosely(name: str) -> str:
    """A name without its letter case and spacing.

    >>> loosely(" Order ID") == loosely("order_id")
    True
    """
    return re.sub(r"[\s_\ufeff-]+", "", unicodedata.normalize("NFC", name)).casefold()


def find_column(name: str, columns: Sequence[str], source: str) -> int | None:
    for same in (str.strip, lambda each: each.strip().casefold(), loosely):
        matches = [index for index, column in enumerate(columns) if same(column) == same(name)]
        if len(matches) > 1:
            raise UsageError(f"{source} has {len(matches)} columns named {excerpt(name)}. Rename all but one")
        if matches:
            return matches[0]
    return None


def require_column(name: str, columns: Sequence[str], source: str) -> int:
    index = find_column(name, columns, source)
    if index is None:
        raise no_column(name, columns, source)
    return index


def no_column(name: str, columns: Sequence[str], source: str, remedy: str = "") -> UsageError:
    by_loose_name = {loosely(column): column for column in columns}
    close = difflib.get_close_matches(loosely(name), by_loose_name, 1)
    hint = f" Did you mean {excerpt(by_loose_name[close[0]])}?" if close else remedy
    return UsageError(f"{source} has no column {excerpt(name)}. Its columns are {listed(columns)}.{hint}")


def require_simple(name: str, kind: pa.DataType) -> pa.DataType:
    if pa.types.is_nested(kind) or pa.types.is_null(kind) or pa.types.is_duration(kind) or pa.types.is_interval(kind):
        raise UsageError(
            f"the column {excerpt(name)} holds values of type {kind}, but must hold plain ones, such as text or "
            "numbers. For a field of a struct, write its path, such as lines.sku"
        )
    return kind


def quoted(name: str) -> str:
    """A name in SQL, where a dot would otherwise reach into a struct."""
    return "`" + name.replace("`", "``") + "`"


def listed(columns: Sequence[str], most: int = 20) -> str:
    more = f" and {len(columns) - most:,} more" if len(columns) > most else ""
    return ", ".join(excerpt(column.strip(), 40) for column in columns[:most]) + more
