"""Give each element of a nested log a row of its own.

With `--item-col events.item`, the other fields of `events` belong to that item. If the options name one of them, the
list is unnested, and the filters and the layout then see an ordinary table with an item a row.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.columns import find_column, loosely
from freqpairs.io.tables import Part, flat
from freqpairs.io.typed.projection import ColumnPath, enclosing_lists
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.options import Options

# If each row of the input is a basket, this last column says which row of its block each element came from.
ROW_COLUMN = "freqpairs row"


@dataclass(frozen=True)
class Unnesting:
    """Which columns of a table hold the elements of the item's lists. The other columns are repeated."""

    item: str
    # There is a level for each list, from the outermost. It maps a column to the fields that lead to the list in it.
    levels: tuple[Mapping[str, ColumnPath], ...]
    numbers_rows: bool
    serves_condition: bool  # whether `--where` tests the elements, and not whole rows

    @classmethod
    def of(cls, schema: pa.Schema, options: Options, condition_paths: Sequence[ColumnPath]) -> "Unnesting | None":
        """Return None if nothing needs the elements one by one. `schema` has the wanted columns, as they are read."""
        item = options.item_col
        if not item or item not in schema.names:
            return None
        lists = enclosing_lists(schema.field(item))
        paths = {name: _loose_path([name]) for name in schema.names}
        tested = [_loose_path(path) for path in condition_paths]
        named = [path for name, path in paths.items() if name != item or options.item_separator]
        levels = []
        for list_path in lists:
            if not any(_is_inside(path, list_path) for path in (*named, *tested)):
                break
            level: dict[str, ColumnPath] = {
                name: () for name, path in paths.items() if _is_inside(path, list_path) and _is_nested(schema, name)
            }
            # A condition reads the whole column that its field is in, and then sees one element of it at a time.
            if any(_is_inside(path, list_path) for path in tested):
                _refuse_list_and_field(condition_paths, list_path)
                level |= {name: list_path[1:] for name, path in paths.items() if path == list_path[:1]}
            levels.append(level)
        if not levels:
            return None
        numbers_rows = not (options.basket_col or options.session_gap)
        return cls(item, tuple(levels), numbers_rows, any(_is_inside(path, lists[0]) for path in tested))

    def schema(self, nested: pa.Schema) -> pa.Schema:
        return self.table(nested.empty_table()).schema

    def part(self, part: Part) -> Part:
        return part._replace(table=self.table(part.table))

    def table(self, table: pa.Table) -> pa.Table:
        """An empty list gives one row of nulls, as its row may still count as a basket or keep a session alive."""
        if self.numbers_rows:
            table = table.append_column(ROW_COLUMN, pa.array(np.arange(len(table), dtype=np.int32)))
        for level in self.levels:
            elements = _Elements.of(flat(table[self.item]))
            columns = [
                elements.unnested(flat(column), level[name]) if name in level else column.take(elements.rows)
                for name, column in zip(table.column_names, table.columns, strict=True)
            ]
            table = pa.table(columns, table.column_names)
        return table


@dataclass(frozen=True)
class _Elements:
    """For each row of an unnested table: the row that it came from, and its place in that row's list."""

    rows: Array
    places: Array

    @classmethod
    def of(cls, lists: pa.Array) -> "_Elements":
        lengths = np.maximum(_lengths(lists), 1)
        rows = np.repeat(np.arange(len(lists), dtype=np.int32), lengths)
        return cls(rows, np.arange(len(rows)) - offsets_of(lengths).take(rows))

    def unnested(self, array: pa.Array, fields: ColumnPath) -> pa.Array:
        """Replace the list that the `fields` lead to with its elements."""
        if not fields:
            lengths = _lengths(array)
            values = pc.list_flatten(array)
            if len(values) == len(self.rows) and lengths.all():
                return values
            # A list is empty, or its file lacks a field that only a filter needs.
            is_missing = self.places >= lengths.take(self.rows)
            return values.take(pa.array(offsets_of(lengths).take(self.rows) + self.places, mask=is_missing))
        names = [field.name for field in array.type]
        on_path = find_column(fields[0], names, "the input")
        children = [
            self.unnested(child, fields[1:]) if index == on_path else child.take(self.rows)
            for index, child in enumerate(array.flatten())
        ]
        return pa.StructArray.from_arrays(children, names, mask=array.is_null().take(self.rows))


def _lengths(lists: pa.Array) -> Array:
    return np.asarray(pc.list_value_length(lists).fill_null(0))


def _loose_path(names: Iterable[str]) -> ColumnPath:
    return tuple(loosely(part) for name in names for part in name.split("."))


def _is_inside(path: ColumnPath, list_path: ColumnPath) -> bool:
    return len(path) > len(list_path) and path[: len(list_path)] == list_path


def _is_nested(schema: pa.Schema, name: str) -> bool:
    """A name with a dot may also be that of an ordinary column."""
    return bool(enclosing_lists(schema.field(name)))


def _refuse_list_and_field(condition_paths: Sequence[ColumnPath], list_path: ColumnPath) -> None:
    for path in condition_paths:
        if _loose_path(path) == list_path:
            name = ".".join(path)
            raise UsageError(
                f"--where names both the whole list {excerpt(name)} and a field of it, which belongs to one item. Test "
                f"only its fields, or only whole lists, as in exists({name}, e -> e.field = 1)"
            )
