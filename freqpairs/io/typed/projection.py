"""Match the wanted columns with those of a file or frame, once, and take them from each of its tables."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays import plain, plain_column
from freqpairs.arrays.types import common_type, is_list, plain_type, with_values
from freqpairs.errors import UsageError, excerpt, printable
from freqpairs.io.columns import Wanted, find_column, loosely, no_column
from freqpairs.io.typed.periods import frequency_of, periods_as_text

# A path names a column, and then fields of structs within it. It is empty for a column that the file lacks.
ColumnPath = tuple[str, ...]
_LISTS_KEY = b"freqpairs enclosing lists"


class FieldPlace(NamedTuple):
    """Where a name leads in a schema."""

    path: ColumnPath
    type: pa.DataType  # with a list around it for each of the `lists`
    lists: tuple[ColumnPath, ...]  # the lists that the path goes through, from the outermost


class Projection(NamedTuple):
    """Where the wanted columns are in one schema."""

    wanted: Wanted
    paths: tuple[ColumnPath, ...]  # one for each wanted name
    types: tuple[pa.DataType, ...]  # one for each wanted name
    lists: tuple[tuple[ColumnPath, ...], ...]  # for each wanted name, the lists that its path goes through
    others: frozenset[str]  # the other columns to read, if `wanted` asks for them
    stored: pa.Schema  # the columns to read, as the file has them
    all_names: tuple[str, ...]  # for messages
    periods: dict[str, str]  # the frequency of each stored column that holds pandas' periods

    @staticmethod
    def places(wanted: Wanted, columns: Sequence[str], source: str) -> list[int]:
        """The numbers of the columns that `of` could need, so that a frame's other columns need not be converted."""
        if wanted.others:
            return list(range(len(columns)))
        roots = (find_column(part, columns, source) for name in wanted.names for part in (name, name.split(".")[0]))
        return sorted({root for root in roots if root is not None})

    @classmethod
    def of(cls, wanted: Wanted, schema: pa.Schema, source: str, columns: Sequence[str] | None = None) -> "Projection":
        """A column that only a filter needs may be missing, as one that was added to later files is."""
        all_names = tuple(columns or schema.names)
        paths, types, lists = [], [], []
        for name in wanted.names:
            path, column_type, enclosing = find_field(name, schema, source)
            if not path and name not in wanted.for_filters:
                raise no_column(name, all_names, source, " Name one of those, or rename the column there")
            is_period = path and frequency_of(schema[schema.names.index(path[0])])
            paths.append(path)
            lists.append(enclosing)
            types.append(pa.string() if is_period else plain_type(column_type))
        taken = {path[0] for name, path in zip(wanted.names, paths, strict=True) if name not in wanted.for_filters}
        others = frozenset(schema.names) - taken if wanted.others else frozenset()
        roots = {path[0] for path in paths if path} | others
        fields = [field for field in schema if field.name in roots]
        stored = pa.schema(field.remove_metadata() for field in fields)
        periods = {field.name: frequency for field in fields if (frequency := frequency_of(field))}
        return cls(wanted, tuple(paths), tuple(types), tuple(lists), others, stored, all_names, periods)

    def take(self, table: pa.Table, schema: pa.Schema, source: str) -> pa.Table:
        """Return the wanted columns in the types of `schema`, and then the others."""
        names = list(self.wanted.names)
        try:
            columns = [
                self._take_column(table, name, path, schema.field(name).type)
                for name, path in zip(names, self.paths, strict=True)
            ]
            for name, column in zip(table.column_names, table.columns, strict=True):
                if name in self.others:
                    names.append(name)
                    columns.append(plain_column(column))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise UsageError(f"cannot read a column of {source}: {printable(str(error))[:200]}") from None
        if not columns:
            return table.select([])  # This keeps the number of rows.
        return pa.table(columns, names)

    def _take_column(self, table: pa.Table, name: str, path: ColumnPath, column_type: pa.DataType) -> pa.ChunkedArray:
        if not path or not table[path[0]].num_chunks:
            return pa.chunked_array([pa.nulls(len(table), column_type)])
        chunks = [_reach(chunk, path[1:]) for chunk in table[path[0]].chunks]
        if path[0] in self.periods:
            chunks = [periods_as_text(chunk, self.periods[path[0]], name) for chunk in chunks]
        # An item or a key must keep its exact value, but a filter sees a value as Spark would.
        exact_column = None if name in self.wanted.for_filters else name
        return pa.chunked_array([plain(chunk, column_type, exact_column=exact_column) for chunk in chunks])


def common_schema(wanted: Wanted, projections: Mapping[str, Projection], as_text: Collection[str] = ()) -> pa.Schema:
    """One type for each wanted name over all files, which are given by name. Those `as_text` are text in any case."""
    types = dict.fromkeys(wanted.names, pa.null())
    holders: dict[str, str] = {}  # the file that gave each column its type so far
    lists: dict[str, tuple[ColumnPath, ...]] = {}
    for source, projection in projections.items():
        columns = zip(projection.wanted.names, projection.paths, projection.types, projection.lists, strict=True)
        for name, path, column_type, enclosing in columns:
            if not path or name in as_text:
                continue
            common = common_type(types[name], column_type)
            if common is None:
                raise UsageError(
                    f"the column {excerpt(name)} is of type {types[name]} in {holders[name]}, but {column_type} in "
                    f"{source}. Save each column with one type"
                )
            if name not in holders or common != types[name]:
                holders[name] = source
            types[name] = common
            lists[name] = enclosing
    for name in wanted.names:
        if name not in holders and name not in as_text:
            source, projection = next(iter(projections.items()))
            raise no_column(name, projection.all_names, source)
    return pa.schema(
        pa.field(name, pa.string()) if name in as_text else field_in_lists(name, types[name], lists[name])
        for name in wanted.names
    )


def field_in_lists(name: str, column_type: pa.DataType, lists: Sequence[ColumnPath]) -> pa.Field:
    """A field that remembers which lists it was reached through, as its type alone does not tell."""
    return pa.field(name, column_type, metadata={_LISTS_KEY: json.dumps(lists)} if lists else None)


def enclosing_lists(field: pa.Field) -> list[ColumnPath]:
    """The lists that `field_in_lists` noted, with their names as `loosely` gives them."""
    lists = json.loads((field.metadata or {}).get(_LISTS_KEY, b"[]"))
    return [tuple(map(loosely, path)) for path in lists]


def packed_bytes(values: int, schema: pa.Schema, sizes: Sequence[int]) -> int:
    """Guess the size of the rows once they are packed, from the `sizes` of the columns. The first holds the items.

    Rows with a number for a key are mostly in order, and pack well. Text is held once for each block that has it.
    """
    is_text = [column_type in (pa.string(), pa.binary()) for column_type in schema.types]
    text = sum(size for size, holds_text in zip(sizes, is_text, strict=False) if holds_text)
    bytes_per_value = 24 if any(is_text[1:]) else 4
    return max(values * bytes_per_value, text)


def find_field(name: str, schema: pa.Schema, source: str) -> FieldPlace:
    """`lines.sku` is a column of that name, or else the field `sku` of the structs in `lines`."""
    if (index := find_column(name, schema.names, source)) is not None:
        return FieldPlace((schema.names[index],), schema.types[index], ())
    path: ColumnPath = ()
    lists = []
    column_type = pa.struct(schema)
    for part in name.split("."):
        while is_list(column_type):
            column_type = column_type.value_type
            lists.append(path)
        names = [field.name for field in column_type] if pa.types.is_struct(column_type) else []
        if (index := find_column(part, names, source)) is None:
            return FieldPlace((), pa.null(), ())
        path = (*path, names[index])
        column_type = column_type[index].type
    for _ in lists:
        column_type = pa.list_(column_type)
    return FieldPlace(path, column_type, tuple(lists))


def _reach(array: pa.Array, fields: ColumnPath) -> pa.Array:
    """Follow the fields into an array of structs, and keep the lists around them."""
    if not fields:
        return array
    if is_list(array.type):
        return with_values(array, _reach(pc.list_flatten(array), fields))
    return _reach(pc.struct_field(array, [array.type.get_field_index(fields[0])]), fields[1:])
