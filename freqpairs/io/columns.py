"""Match the column names that users type with those that their data has."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
from pyspark import RDD

from freqpairs.errors import UsageError, excerpt


class Wanted(NamedTuple):
    """The columns to read. In the tables that a reader returns, they have these names, as typed."""

    names: tuple[str, ...]
    others: bool = False  # and then all other columns, under their own names
    also_others: tuple[str, ...] = ()  # names that are among those as well


class Tables(NamedTuple):
    """What every reader of tables returns."""

    rdd: RDD[tuple[pa.Table, Counter[str]]]  # with the rows left out so far, by reason
    schema: pa.Schema  # of the named columns
    is_text: bool
    nbytes: int
    details: dict[str, str]  # how the input was read, for the summary


def loosely(name: str) -> str:
    """A name without its letter case and spacing.

    >>> loosely(" Order ID") == loosely("order_id")
    True
    """
    return re.sub(r"[\s_\ufeff-]+", "", unicodedata.normalize("NFC", name)).casefold()


def find_column(name: str, columns: Sequence[str], source: str) -> int | None:
    for same in (str.strip, loosely):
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
    if pa.types.is_nested(kind) or pa.types.is_null(kind) or pa.types.is_duration(kind):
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
