"""A pandas, Polars or Arrow table as the input of a run."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.types import is_list
from freqpairs.backends.base import Backend
from freqpairs.errors import EmptyInput, UsageError, excerpt, printable
from freqpairs.io import row_filters
from freqpairs.io.columns import Wanted
from freqpairs.io.files.scan import reading_tasks
from freqpairs.io.frames.conversion import CONVERSION_ERRORS, from_pandas, from_polars
from freqpairs.io.frames.libraries import is_lazy_frame, library_of
from freqpairs.io.tables import Input, Part, Tables, decoded_bytes, in_blocks
from freqpairs.io.typed.projection import Projection, common_schema, packed_bytes
from freqpairs.options import Options
from freqpairs.stages.rows import Counters
from freqpairs.stages.tuning import Tuning

_NAME_IN_MESSAGES = {"pandas": "the pandas DataFrame", "polars": "the Polars DataFrame"}


class MemoryInput(Input):
    """A column is converted only if it is wanted, so the others cost nothing and may hold anything."""

    def __init__(self, data: Any, options: Options, tuning: Tuning, backend: Backend) -> None:
        self._options, self._tuning, self._backend = options, tuning, backend
        library = library_of(data)
        self.name = _NAME_IN_MESSAGES.get(library or "", "the table")
        self.details = {"format": library}
        self._data = data
        self._names = _column_names(data, options)
        # Columns of lists that `schema` has converted are kept, as they are slow to convert and likely to be wanted.
        self._converted: dict[int, pa.Array | pa.ChunkedArray] = {}

    def schema(self) -> pa.Schema:
        return pa.schema((name, self._type_of(position)) for position, name in enumerate(self._names))

    def tables(self, wanted: Wanted) -> Tables:
        options, backend, name = self._options, self._backend, self.name
        block_bytes = self._tuning.table_bytes
        condition = row_filters.condition_of(options)
        wanted = row_filters.needed(wanted, condition, options)
        table = self._arrow_table(wanted)
        projection = Projection.of(wanted, table.schema, name, columns=self._names)
        schema = common_schema(wanted, {name: projection})
        where = row_filters.Where.of(condition, schema, (), options, backend) if condition else None
        filters = row_filters.RowFilters.of(wanted, schema, where, options, is_text=False)
        paths = dict(zip(wanted.names, projection.paths, strict=True))
        coded_column = paths[wanted.coded][0] if wanted.coded else None

        def read(slices: Iterator[pa.Table]) -> Iterator[Part]:
            blocks = in_blocks((Part(each, Counters()) for each in slices), block_bytes, coded_column)
            projected = (Part(projection.take(block, schema, name), counters) for block, counters in blocks)
            yield from filters.filled(projected, block_bytes)

        parts = backend.parallelize(self._slices_for_tasks(table)).map_partitions(read)
        sizes = [decoded_bytes(table.select([path[0]])) if path else 0 for path in projection.paths]
        return filters.sift(Tables(parts, schema, packed_bytes(len(table), schema, sizes)), backend, block_bytes)

    def _arrow_table(self, wanted: Wanted) -> pa.Table:
        """Convert the columns that are needed, and no others."""
        positions = Projection.places(wanted, self._names, self.name)
        named = Projection.places(wanted._replace(others=False), self._names, self.name)
        data = self._data
        if is_lazy_frame(data):  # The columns are collected together, as a query's rows may come in any order.
            data = data.select(_polars_columns(positions)).collect()
        columns = []
        for position in positions:
            column = self._column(data, position)
            columns.append(column if position in named else _as_flags(column))
        table = pa.table(columns, [self._names[position] for position in positions])
        if positions and not len(table):  # This is said at once, as empty columns may have no type to check.
            raise EmptyInput(f"{self.name} has no rows")
        return table

    def _slices_for_tasks(self, table: pa.Table) -> list[list[pa.Table]]:
        if self._options.fill_down:  # Each row may depend on the one above it.
            return [[table]]
        tasks = reading_tasks(decoded_bytes(table), self._backend, self._tuning)
        rows_per_task = -(-len(table) // tasks)
        return [[table.slice(task * rows_per_task, rows_per_task)] for task in range(tasks)]

    def _type_of(self, position: int) -> pa.DataType:
        is_lazy = is_lazy_frame(self._data)
        try:
            column = self._column(self._data.clear().collect() if is_lazy else self._data, position)
        except UsageError:  # That is an error only if the column turns out to be wanted.
            return pa.null()
        if is_list(column.type) and not is_lazy:
            self._converted[position] = column
        return column.type

    def _column(self, data: Any, position: int) -> pa.Array | pa.ChunkedArray:
        """Convert one column. `data` is the table, or what was collected of a lazy one."""
        if position in self._converted:
            return self._converted[position]
        name, library = self._names[position], library_of(data)
        try:
            if library == "polars":
                return from_polars(data.get_column(name))
            if library == "arrow":
                return data.column(position)
            if position < len(data.columns):
                return from_pandas(data.iloc[:, position])
            return from_pandas(data.index.get_level_values(_index_levels(data)[position - len(data.columns)]))
        except CONVERSION_ERRORS as error:
            raise UsageError(
                f"the column {excerpt(name)} of {self.name} must hold values of one plain type, or lists of them "
                f"({printable(str(error))[:200]}). Convert it, such as with astype('string'), or if it holds lists, "
                "with map(lambda items: [str(item) for item in items])"
            ) from None


def _column_names(data: Any, options: Options) -> list[str]:
    library = library_of(data)
    if library == "polars":
        return list(data.collect_schema() if is_lazy_frame(data) else data.columns)
    if library == "arrow":
        return list(data.column_names)
    if options.one_hot and not options.basket_col:  # A level of the index would be taken for an item.
        return [str(name) for name in data.columns]
    return [str(name) for name in (*data.columns, *_index_levels(data))]


def _index_levels(frame: Any) -> list[Any]:
    """The named levels of a pandas index, which count as columns."""
    return [name for name in frame.index.names if name and name not in frame.columns]


def _polars_columns(positions: list[int]) -> Any:
    """Select columns by position, as Polars would take some names for patterns."""
    import polars

    return polars.nth(positions)


def _as_flags(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Turn a one-hot column of 0 and 1 into bits. A sparse frame would otherwise take eight bytes for every cell."""
    if not (pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64())):
        return column
    flags = column.cast(pa.bool_())
    return flags if pc.all(pc.equal(flags.cast(column.type), column)).as_py() else column
