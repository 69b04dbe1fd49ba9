"""Find the wanted columns in a file's own, once, and take them from each of its tables."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays import plain, plain_column
from freqpairs.arrays.types import common_type, is_list, plain_type, with_values
from freqpairs.errors import UsageError, excerpt, printable
from freqpairs.io.columns import Wanted, find_column, no_column
from freqpairs.io.typed.periods import frequency_of, periods_as_text

ColumnPath = tuple[str, ...]  # a column, and then fields of structs; empty for one that the file lacks


class Projection(NamedTuple):
    wanted: Wanted
    paths: tuple[ColumnPath, ...]  # of each wanted name
    types: tuple[pa.DataType, ...]
    others: frozenset[str]
    stored: pa.Schema  # the columns to read, as the file has them
    all_names: tuple[str, ...]
    periods: dict[str, str]  # the frequency of each stored column that holds pandas' periods

    @staticmethod
    def places(wanted: Wanted, columns: Sequence[str], source: str) -> list[int]:
        """Which of the columns `of` could need."""
        roots = (find_column(part, columns, source) for name in wanted.names for part in (name, name.split(".")[0]))
        return list(range(len(columns))) if wanted.others else sorted({root for root in roots if root is not None})

    @classmethod
    def of(cls, wanted: Wanted, schema: pa.Schema, source: str, columns: Sequence[str] | None = None) -> "Projection":
        """A column that only a filter needs may be missing, as one that was added to later files is."""
        all_names = tuple(columns or schema.names)
        found = [_find(name, schema, source) for name in wanted.names]
        for name, (path, _) in zip(wanted.names, found, strict=True):
            if not path and name not in wanted.for_filters:
                raise no_column(name, all_names, source)
        paths = tuple(path for path, _ in found)
        taken = {path[0] for name, path in zip(wanted.names, paths, strict=True) if name not in wanted.for_filters}
        others = frozenset(name for name in schema.names if wanted.others and name not in taken)
        roots = {*(path[0] for path in paths if path), *others}
        stored = pa.schema(field.remove_metadata() for field in schema if field.name in roots)
        periods = {field.name: each for field in schema if field.name in roots and (each := frequency_of(field))}
        types = tuple(pa.string() if path and path[0] in periods else plain_type(kind) for path, kind in found)
        return cls(wanted, paths, types, others, stored, all_names, periods)

    def take(self, table: pa.Table, schema: pa.Schema, source: str) -> pa.Table:
        """The wanted columns in the types of `schema`, and then the others."""
        columns = []
        try:
            for name, path in zip(self.wanted.names, self.paths, strict=True):
                kind, exact = schema.field(name).type, None if name in self.wanted.for_filters else name
                chunks = [_reach(chunk, path[1:]) for chunk in table[path[0]].chunks] if path else []
                if path and path[0] in self.periods:
                    chunks = [periods_as_text(each, self.periods[path[0]], name) for each in chunks]
                chunks = [plain(each, kind, exact_column=exact) for each in chunks] or [pa.nulls(len(table), kind)]
                columns.append(pa.chunked_array(chunks))
            stored = zip(table.column_names, table.columns, strict=True)
            others = [(name, plain_column(each)) for name, each in stored if name in self.others]
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise UsageError(f"cannot read a column of {source}: {printable(str(error))[:200]}") from None
        if not columns and not others:
            return table.select([])
        return pa.table([*columns, *(each for _, each in others)], [*self.wanted.names, *(name for name, _ in others)])


def common_schema(wanted: Wanted, selections: Mapping[str, Projection], as_text: Collection[str] = ()) -> pa.Schema:
    """One type for each wanted name over all files, which are given by name. Those `as_text` are text in any case."""
    types = dict.fromkeys(wanted.names, pa.null())
    holders: dict[str, str] = {}
    for source, selection in selections.items():
        for name, path, kind in zip(selection.wanted.names, selection.paths, selection.types, strict=True):
            if path and name not in as_text:
                if (common := common_type(types[name], kind)) is None:
                    raise UsageError(
                        f"the column {excerpt(name)} is of type {types[name]} in {holders[name]}, but {kind} in "
                        f"{source}. Save each column with one type"
                    )
                holders[name] = source if common != types[name] else holders.get(name, source)
                types[name] = common
    for name in wanted.names:
        if name not in holders and name not in as_text:
            source, selection = next(iter(selections.items()))
            raise no_column(name, selection.all_names, source)
    return pa.schema((name, pa.string() if name in as_text else kind) for name, kind in types.items())


def packed_bytes(values: int, schema: pa.Schema, sizes: Sequence[int]) -> int:
    """A guess, from the `sizes` of the columns, of which the first holds the items.

    Rows with a number for a key are mostly in order, and pack well. Text is held once for each block that has it.
    """
    is_text = [kind in (pa.string(), pa.binary()) for kind in schema.types]
    text = sum(size for size, counts in zip(sizes, is_text, strict=False) if counts)
    return max(values * (24 if any(is_text[1:]) else 4), text)


def _find(name: str, schema: pa.Schema, source: str) -> tuple[ColumnPath, pa.DataType]:
    """`lines.sku` is a column of that name, or else the field `sku` of the structs in `lines`."""
    if (index := find_column(name, schema.names, source)) is not None:
        return (schema.names[index],), schema.types[index]
    path, kind, lists = [], pa.struct(schema), 0
    for part in name.split("."):
        while is_list(kind):
            kind, lists = kind.value_type, lists + 1
        names = [field.name for field in kind] if pa.types.is_struct(kind) else []
        if (index := find_column(part, names, source)) is None:
            return (), pa.null()
        path.append(names[index])
        kind = kind[index].type
    for _ in range(lists):
        kind = pa.list_(kind)
    return tuple(path), kind


def _reach(array: pa.Array, fields: ColumnPath) -> pa.Array:
    if not fields:
        return array
    if is_list(array.type):
        return with_values(array, _reach(pc.list_flatten(array), fields))
    return _reach(pc.struct_field(array, [array.type.get_field_index(fields[0])]), fields[1:])
