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
    """The columns to read. They come first in the tables that a reader returns, named as the user typed them."""

    names: tuple[str, ...]
    # Whether all other columns follow, under the names that the data gives them.
    others: bool = False
    # The last of the `names`, which only the filters need. With `others`, they come again among those.
    for_filters: tuple[str, ...] = ()
    # A column whose values are not needed row by row, so that a reader may leave it dictionary-encoded.
    coded: str | None = None

    def with_filters(self, names: Iterable[str]) -> "Wanted":
        """Also read the columns that the filters look at."""
        filtered = dict.fromkeys(names)
        extra = tuple(name for name in filtered if name not in self.names)
        is_coded_filtered = loosely(self.coded or "") in map(loosely, filtered)
        return Wanted((*self.names, *extra), self.others, extra, None if is_coded_filtered else self.coded)

    def for_layout(self, table: pa.Table) -> pa.Table:
        """Drop the columns that only the filters need."""
        named = range(len(self.names) - len(self.for_filters))
        others = range(len(self.names), table.num_columns)
        return table.select([*named, *others])

    def without(self, partitions: Collection[str]) -> "Wanted":
        """The columns that a file must hold itself. A partition folder wins over a column of its name, as in Spark."""
        if not partitions:
            return self
        return self._replace(names=tuple(name for name in self.names if partition_of(name, partitions) is None))


def partition_of(name: str, partitions: Collection[str]) -> str | None:
    """The partition column that `name` means, if any. The answer is cached, as it is asked for every file."""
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
    """The position of the column that `name` means. An exact match wins over one that ignores case or spacing."""
    for normalized in (str.strip, lambda each: each.strip().casefold(), loosely):
        matches = [index for index, column in enumerate(columns) if normalized(column) == normalized(name)]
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
    """The error for a missing column. It suggests a similar name, or else gives the `remedy`."""
    by_loose_name = {loosely(column): column for column in columns}
    close = difflib.get_close_matches(loosely(name), by_loose_name, 1)
    hint = f" Did you mean {excerpt(by_loose_name[close[0]])}?" if close else remedy
    return UsageError(f"{source} has no column {excerpt(name)}. Its columns are {listed(columns)}.{hint}")


def require_simple(name: str, data_type: pa.DataType) -> pa.DataType:
    """Refuse a column whose values cannot serve as items or keys."""
    unsuitable = pa.types.is_nested, pa.types.is_null, pa.types.is_duration, pa.types.is_interval
    if any(matches(data_type) for matches in unsuitable):
        raise UsageError(
            f"the column {excerpt(name)} holds values of type {data_type}, but must hold plain ones, such as text or "
            "numbers. For a field of a struct, write its path, such as lines.sku"
        )
    return data_type


def quoted(name: str) -> str:
    """Quote a name for SQL, where a dot would otherwise reach into a struct."""
    return "`" + name.replace("`", "``") + "`"


def listed(columns: Sequence[str], most: int = 20) -> str:
    """Name the first columns in a message."""
    more = f" and {len(columns) - most:,} more" if len(columns) > most else ""
    return ", ".join(excerpt(column.strip(), 40) for column in columns[:most]) + more
