"""Makes the rows of a result from plain tables, such as suggestions or the files of a stored result."""

from collections.abc import Iterator

import pyarrow as pa

from freqpairs.backends.base import Backend, Data
from freqpairs.stages.result_rows import ResultRows, SortKeys, sorted_table


def rows_of(
    backend: Backend, tables: Data[pa.Table], schema: pa.Schema, order: SortKeys, *, hold: bool = True
) -> ResultRows:
    """Wrap `tables` as a result's rows.

    With `hold`, the tables are computed, cached and counted now. Without it, they are computed when they are read,
    and the count of rows is left at 0.
    """
    row_count = 0
    if hold:
        tables = tables.cache()
        row_count = sum(tables.map(len).collect())

    def in_order() -> Iterator[pa.Table]:
        yield sorted_table(pa.concat_tables([schema.empty_table(), *tables.collect()]), order)

    return ResultRows(backend, tables, schema, row_count, order, in_order)
