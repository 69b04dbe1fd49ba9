"""A result's rows, where they lie."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.backends.base import Backend, Data

# Each key is a column and a direction: Arrow's "ascending" or "descending", or LARGEST_FIRST, which ignores signs.
SortKeys = Sequence[tuple[str, str]]
LARGEST_FIRST = "largest first"


class ResultRows(NamedTuple):
    backend: Backend
    tables: Data[pa.Table]
    schema: pa.Schema
    count: int  # type: ignore[assignment]
    order: SortKeys
    in_order: Callable[[], Iterator[pa.Table]]  # on the driver, a table at a time

    @classmethod
    def of(cls, backend: Backend, table: pa.Table, order: SortKeys = ()) -> "ResultRows":
        """From a table that is on the driver, and in order."""
        return cls(backend, backend.parallelize([[table]]), table.schema, len(table), order, lambda: iter([table]))

    def to_arrow(self) -> pa.Table:
        return pa.concat_tables([self.schema.empty_table(), *self.in_order()])

    def head(self, count: int, order: SortKeys | None = None) -> pa.Table:
        """The first rows in order. Only that many of each partition come to the driver."""
        first = partial(_first_rows, schema=self.schema, count=count, order=list(order or self.order))
        [table] = first(self.tables.map_partitions(first).collect())
        return table


def _first_rows(
    tables: Iterable[pa.Table], schema: pa.Schema, count: int, order: list[tuple[str, str]]
) -> list[pa.Table]:
    best = schema.empty_table()
    for table in filter(len, tables):
        best = pa.concat_tables([best, table]).combine_chunks()
        keys, directions = _sort_columns(best, order)
        has_nulls = keys.column(0).null_count  # The quicker selection may pass over nulls.
        chosen = (
            pc.sort_indices(keys, directions)[:count] if has_nulls else pc.select_k_unstable(keys, count, directions)
        )
        best = best.take(chosen)
    return [best]


def sorted_table(table: pa.Table, order: SortKeys) -> pa.Table:
    return table.take(pc.sort_indices(*_sort_columns(table, order)))


def _sort_columns(table: pa.Table, order: SortKeys) -> tuple[pa.Table, list[tuple[str, str]]]:
    """The columns to sort by, and an order of them that Arrow understands."""
    columns, directions = {}, []
    for name, direction in order:
        columns[name] = pc.abs(table[name]) if direction == LARGEST_FIRST else table[name]
        directions.append((name, "descending" if direction == LARGEST_FIRST else direction))
    return pa.table(columns), directions
