"""pandas, Polars and Arrow tables as input. None of these libraries is imported unless the caller has done so."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.backends.base import Backend
from freqpairs.errors import EmptyInput, UsageError, excerpt, printable
from freqpairs.io import row_filters
from freqpairs.io.columns import Wanted
from freqpairs.io.files.scan import reading_tasks
from freqpairs.io.frame_columns import from_pandas, from_polars
from freqpairs.io.tables import Input, Part, Tables, decoded_bytes, in_blocks
from freqpairs.io.typed.projection import Projection, common_schema, packed_bytes
from freqpairs.options import Options
from freqpairs.stages.rows import Counters
from freqpairs.stages.tuning import Tuning


def library_of(data: object) -> str | None:
    """Whose table it is: pandas', Polars', or Arrow's for any other that speaks Arrow."""
    for base in type(data).__mro__:
        library = base.__module__.partition(".")[0]
        if library in ("pandas", "polars") and base.__name__ in ("DataFrame", "LazyFrame"):
            return library
    return "arrow" if hasattr(data, "__arrow_c_stream__") else None


def in_library(table: pa.Table, library: str | None) -> Any:
    if library == "polars":
        import polars

        return polars.from_arrow(table)
    return table.to_pandas() if library == "pandas" else table


def rereadable(data: Any) -> Any:
    """A query or a stream as a table, as a run may have to start again."""
    library = library_of(data)
    if library == "polars":
        return data.collect() if type(data).__name__ == "LazyFrame" else data
    try:
        return data if library == "pandas" or isinstance(data, pa.Table) else pa.table(data)
    except (pa.ArrowException, TypeError):
        raise UsageError(f"expected a table with columns, but got {type(data).__name__}") from None


class MemoryInput(Input):
    """A column is converted only if it is wanted, so the others cost nothing and may hold anything."""

    def __init__(self, data: Any, options: Options, tuning: Tuning, backend: Backend) -> None:
        self._options, self._tuning, self._backend = options, tuning, backend
        library = library_of(data)
        self.name = {"pandas": "the pandas DataFrame", "polars": "the Polars DataFrame"}.get(library or "", "the table")
        self.details = {"format": library}
        self._names: list[str]
        self._column: Callable[[int], pa.Array | pa.ChunkedArray]
        if library == "pandas":
            # A named index is a column, but never an item of a one-hot table.
            levels = [] if options.one_hot and not options.basket_col else list(filter(None, data.index.names))
            levels = [name for name in levels if name not in data.columns]
            self._names = [str(name) for name in (*data.columns, *levels)]
            self._column = lambda index: from_pandas(
                data.iloc[:, index]
                if index < data.shape[1]
                else data.index.get_level_values(levels[index - data.shape[1]]),
            )
        elif library == "polars":
            self._names, self._column = data.columns, lambda index: from_polars(data.to_series(index))
        else:
            self._names, self._column = data.column_names, data.column

    def schema(self) -> pa.Schema:
        return pa.schema((name, self._converted(index, or_null=True).type) for index, name in enumerate(self._names))

    def tables(self, wanted: Wanted) -> Tables:
        options, backend, block_bytes = self._options, self._backend, self._tuning.table_bytes
        condition = row_filters.condition_of(options)
        wanted = row_filters.needed(wanted, condition, options)
        places = Projection.places(wanted, self._names, self.name)
        named = Projection.places(wanted._replace(others=False), self._names, self.name)
        columns = [self._converted(index) if index in named else _as_bits(self._converted(index)) for index in places]
        table = pa.table(columns, [self._names[index] for index in places])
        if not len(table) and places:  # its columns may have no types
            raise EmptyInput(f"{self.name} has no rows")
        selection = Projection.of(wanted, table.schema, self.name, columns=self._names)
        schema = common_schema(wanted, {self.name: selection})
        where = row_filters.Where.of(condition, schema, (), options, backend) if condition else None
        rows = row_filters.RowFilters.of(wanted, schema, where, options, is_text=False)

        name, nbytes = self.name, decoded_bytes(table)
        tasks = 1 if options.fill_down else reading_tasks(nbytes, backend, self._tuning)
        size = -(-len(table) // tasks)
        own_names = {own: path[0] for own, path in zip(wanted.names, selection.paths, strict=True) if path}
        coded = own_names.get(wanted.coded or "")
        shares = [[table.slice(number * size, size)] for number in range(tasks)]

        def read(share: Iterator[pa.Table]) -> Iterator[Part]:
            blocks = in_blocks((Part(each, Counters()) for each in share), block_bytes, coded)
            taken = (Part(selection.take(block, schema, name), counters) for block, counters in blocks)
            yield from rows.filled(taken, block_bytes)

        sizes = [decoded_bytes(table.select([path[0]])) if path else 0 for path in selection.paths]
        parts = backend.parallelize(shares).map_partitions(read)
        return rows.sift(Tables(parts, schema, packed_bytes(len(table), schema, sizes)), backend, block_bytes)

    def _converted(self, index: int, *, or_null: bool = False) -> pa.Array | pa.ChunkedArray:
        try:
            return self._column(index)
        except (pa.ArrowException, TypeError, OverflowError, UnicodeError) as error:
            if or_null:
                return pa.nulls(0)
            raise UsageError(
                f"the column {excerpt(self._names[index])} of {self.name} must hold values of one plain type, or lists "
                f"of them ({printable(str(error))[:200]}). Convert it, such as with astype('string')"
            ) from None


def _as_bits(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """One-hot numbers as flags, or else a sparse frame would take eight bytes for every cell that it leaves out."""
    if not (pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64())):
        return column
    flags = column.cast(pa.bool_())
    return flags if pc.all(pc.equal(flags.cast(column.type), column)).as_py() else column
