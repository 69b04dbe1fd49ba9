"""The columns that go with the items, such as a segment or a time.

Each is read by one small class, which names its columns, checks their types, and attaches its values to the rows. A new
one needs such a class, its field in `Rows`, and its line in `layout.extra_columns_of`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.arrays import python_values
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.columns import require_simple
from freqpairs.io.tables import flat
from freqpairs.kernels.jit import Array
from freqpairs.stages.rows import Counters, Rows

# Tables of several files are joined before their times are read. This last column then names each row's file.
FILE_COLUMN = "freqpairs file"


class Attached(NamedTuple):
    """Rows with one more column, and masks of the rows that it rules out, by the counter that they go under."""

    rows: Rows
    rejected: Mapping[str, Array]


class ExtraColumn(ABC):
    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The input's columns that must be read."""

    @abstractmethod
    def check(self, schema: pa.Schema) -> None:
        """Refuse columns of the wrong type, before any rows are read."""

    @abstractmethod
    def attach(self, rows: Rows, table: pa.Table, source: str) -> Attached:
        """`rows` has one row for each row of the table, and so must the result. `source` is for messages."""


@dataclass(frozen=True)
class SegmentColumn(ExtraColumn):
    """Reads `--segment-col`."""

    name: str
    cleaning: Cleaning

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def check(self, schema: pa.Schema) -> None:
        require_simple(self.name, schema.field(self.name).type)

    def attach(self, rows: Rows, table: pa.Table, source: str) -> Attached:
        segment = self.cleaning.values(flat(column_of(table, self.name)))
        return Attached(replace(rows, segment=segment), {})


def attach_all(columns: Sequence[ExtraColumn], rows: Rows, table: pa.Table, source: str) -> Rows:
    """Attach the columns, and leave out the rows that any rejects. Such a row is counted under its first reason."""
    left_out = Counters()
    is_kept = np.ones(len(rows), bool)
    for column in columns:
        rows, rejected = column.attach(rows, table, source)
        for reason, mask in rejected.items():
            left_out[reason] += int(np.count_nonzero(mask & is_kept))
            is_kept &= ~mask
    if not left_out.total():
        return rows
    return replace(rows.take(np.flatnonzero(is_kept)), counters=rows.counters + left_out)


def column_of(table: pa.Table, name: str) -> pa.ChunkedArray:
    """The first column of this name. In a one-hot table, an item's column may have the same name."""
    return table.column(table.column_names.index(name))


def first_marked(table: pa.Table, name: str, mask: Array, source: str) -> tuple[object, str]:
    """The column's value in the first marked row, and the file that this row came from."""
    row = table.slice(int(mask.argmax()), 1)
    [value] = python_values(column_of(row, name))
    return value, row[FILE_COLUMN][0].as_py() if FILE_COLUMN in row.column_names else source


def for_entries(rows: Rows, values: Array) -> Array:
    """Repeat each row's value for each of its items."""
    offsets = rows.offsets
    has_one_each = offsets[-1] - offsets[0] == len(rows) and (offsets[1:] != offsets[:-1]).all()
    return values if has_one_each else np.repeat(values, np.diff(offsets))
