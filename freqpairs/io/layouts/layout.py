"""Turn tables into rows of items, whichever way they hold them: an item a row, a list in a cell, or one-hot."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask, refuse_rounded
from freqpairs.io.columns import Wanted, require_simple
from freqpairs.io.layouts.events import FILE_COLUMN, EventColumns
from freqpairs.io.layouts.list_cells import split_cells
from freqpairs.io.layouts.one_hot import one_hot_rows
from freqpairs.io.tables import encoded, flat
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.options import Options
from freqpairs.stages.regroup import join_neighbours
from freqpairs.stages.rows import Counters, Rows


@dataclass(frozen=True)
class Layout:
    keys: tuple[str, ...]
    item: str | None  # None for one-hot
    item_separator: str | None
    segment: str | None
    source: str  # for messages
    is_text: bool
    events: EventColumns

    @classmethod
    def of(cls, options: Options, source: str, *, is_text: bool) -> "Layout":
        columns = options.basket_col, options.item_col, options.item_separator, options.segment_col
        return cls(*columns, source, is_text, EventColumns.of(options, is_text=is_text))

    @property
    def wanted(self) -> Wanted:
        names = [name for name in (self.item, *self.keys, self.segment, *self.events.names) if name is not None]
        coded = None if self.item_separator or self.item in names[1:] else self.item
        return Wanted(tuple(dict.fromkeys(names)), others=self.item is None, coded=coded)

    def item_type(self, schema: pa.Schema) -> pa.DataType:
        """Check the columns' types, before any data is read."""
        self.events.check(schema)
        for name in (*self.keys, self.segment):
            if name is not None:
                require_simple(name, schema.field(name).type)
        if self.item is None:
            return pa.string()
        kind = schema.field(self.item).type
        if self.item_separator and kind != pa.string():
            raise UsageError(f"--item-separator splits text, but the column {excerpt(self.item)} is of type {kind}")
        if not (pa.types.is_list(kind) or self.keys or self.item_separator):
            raise UsageError(
                f"the column {excerpt(self.item)} is not an array. If each row holds one item, name the column that "
                "says which basket it is in with --basket-col. If it holds a list as text, give --item-separator"
            )
        return require_simple(self.item, kind.value_type if pa.types.is_list(kind) else kind)

    def rows(self, table: pa.Table, counters: Counters, cleaning: Cleaning) -> Rows:
        by_name = {
            name: Cleaning(self.is_text).values(flat(table.column(self.wanted.names.index(name))))
            for name in (*self.keys, self.segment)
            if name
        }
        keys, segment = tuple(by_name[name] for name in self.keys), by_name.get(self.segment or "")
        if self.item is None:
            stop = table.num_columns - (FILE_COLUMN in table.column_names)
            rows = one_hot_rows(table.select(range(len(self.wanted.names), stop)), keys, cleaning, self.source)
        else:
            rows = Rows(*self._items(table[self.item]))
        rows = replace(rows, keys=keys, segment=segment, counters=counters + rows.counters)
        rows = self.events.attach(rows, table, self.source)
        if any(key.null_count for key in rows.keys):
            rows = rows.keep(np.logical_and.reduce([as_mask(key.is_valid()) for key in rows.keys]), "no_basket_key")
        rows = cleaning.items(join_neighbours(rows) if keys else rows)
        for name, values in [*zip(self.keys, rows.keys, strict=True), (self.item, rows.items)]:
            if name:
                refuse_rounded(values, name, self.source)
        return rows

    def _items(self, cells: pa.ChunkedArray) -> tuple[Array, Array, pa.Array]:
        if self.item_separator:
            cells = pa.chunked_array([split_cells(flat(cells), self.item_separator)])
        if not pa.types.is_list(cells.type):
            return np.arange(len(cells) + 1, dtype=np.int32), *encoded(cells)
        lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
        return offsets_of(lengths, np.int32), *encoded(pc.list_flatten(cells))
