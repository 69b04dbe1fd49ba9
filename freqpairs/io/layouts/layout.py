"""Turn tables into rows of items, whichever way they hold them: an item a row, a list in a cell, or one-hot."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask, refuse_rounded
from freqpairs.io.columns import Wanted, require_simple
from freqpairs.io.layouts.events import KindColumn, TimeColumn
from freqpairs.io.layouts.extra_columns import FILE_COLUMN, ExtraColumn, SegmentColumn, attach_all, column_of
from freqpairs.io.layouts.list_cells import split_cells
from freqpairs.io.layouts.one_hot import one_hot_rows
from freqpairs.io.layouts.time_of_day import TimeOfDay
from freqpairs.io.layouts.times import Clock
from freqpairs.io.layouts.values import ValueColumn
from freqpairs.io.tables import encoded, flat
from freqpairs.io.unnesting import ROW_COLUMN
from freqpairs.kernels.baskets import sort_by_group
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import offsets_of
from freqpairs.options import Options
from freqpairs.stages.regroup import join_neighbours
from freqpairs.stages.rows import Counters, Rows
from freqpairs.stages.timeline import in_order_of_time


def extra_columns_of(options: Options, cleaning: Cleaning) -> tuple[ExtraColumn, ...]:
    """The extra columns that the options ask for."""
    columns: list[ExtraColumn] = []
    if options.segment_col:
        columns.append(SegmentColumn(options.segment_col, cleaning))
    if clock := Clock.of(options):
        columns.append(TimeColumn(clock, TimeOfDay.of(options), options.period, options.skip_bad_rows))
    if options.event_col:
        has_sessions = options.session_gap is not None
        columns.append(KindColumn(options.event_col, options.from_, options.to, has_sessions, cleaning))
    if options.value_col and options.item_col:
        columns.append(ValueColumn(options.value_col, options.item_col, options.decimal_comma, options.skip_bad_rows))
    return tuple(columns)


@dataclass(frozen=True)
class Layout:
    """Which columns hold the keys, the items and the extra columns. It travels to the tasks."""

    keys: tuple[str, ...]
    item: str | None  # None for one-hot
    item_separator: str | None
    extra_columns: tuple[ExtraColumn, ...]
    has_sessions: bool
    source: str  # for messages
    key_cleaning: Cleaning

    @classmethod
    def of(cls, options: Options, source: str, *, is_text: bool) -> "Layout":
        cleaning = Cleaning(is_text)
        return cls(
            keys=options.basket_col,
            item=options.item_col,
            item_separator=options.item_separator,
            extra_columns=extra_columns_of(options, cleaning),
            has_sessions=options.session_gap is not None,
            source=source,
            key_cleaning=cleaning,
        )

    @property
    def is_keyed(self) -> bool:
        """Whether a basket may have rows anywhere in the input. If not, each row of the input is one basket."""
        return bool(self.keys) or self.has_sessions

    @property
    def wanted(self) -> Wanted:
        beside_items = [*self.keys, *(name for column in self.extra_columns for name in column.names)]
        if self.item is None:
            return Wanted(tuple(dict.fromkeys(beside_items)), others=True)
        coded = None if self.item_separator or self.item in beside_items else self.item
        return Wanted(tuple(dict.fromkeys([self.item, *beside_items])), coded=coded)

    def item_type(self, schema: pa.Schema) -> pa.DataType:
        """Check the columns' types, before any rows are read, and return the type of the items."""
        for column in self.extra_columns:
            column.check(schema)
        for name in self.keys:
            require_simple(name, schema.field(name).type)
        if self.item is None:
            return pa.string()
        item_type = schema.field(self.item).type
        if self.item_separator and item_type != pa.string():
            raise UsageError(
                f"--item-separator splits text, but the column {excerpt(self.item)} is of type {item_type}"
            )
        holds_lists = pa.types.is_list(item_type) or self.item_separator or ROW_COLUMN in schema.names
        if not (holds_lists or self.is_keyed):
            raise UsageError(
                f"the column {excerpt(self.item)} is not an array. If each row holds one item, name the column that "
                "says which basket it is in with --basket-col. If it holds a list as text, give --item-separator"
            )
        while pa.types.is_list(item_type):
            item_type = item_type.value_type
        return require_simple(self.item, item_type)

    def rows(self, table: pa.Table, counters: Counters, cleaning: Cleaning) -> Rows:
        """Convert one table. `cleaning` is that of the items."""
        keys = self._keys(table)
        if self.item is None:
            stop = table.num_columns - 1 if FILE_COLUMN in table.column_names else table.num_columns
            rows = one_hot_rows(table.select(range(len(self.wanted.names), stop)), keys, cleaning, self.source)
        else:
            rows = self._items(table[self.item])
        if self.has_sessions:
            rows = _with_an_entry_in_every_row(rows)
        rows = replace(rows, keys=keys, counters=counters + rows.counters)
        rows = attach_all(self.extra_columns, rows, table, self.source)
        if any(key.null_count for key in rows.keys):
            rows = rows.keep(np.logical_and.reduce([as_mask(key.is_valid()) for key in rows.keys]), "no_basket_key")
        if self.is_keyed:
            rows = join_neighbours(rows)
        elif ROW_COLUMN in table.column_names:
            rows = _nested_again(rows)
        # An event with no item keeps its session alive, so it is left out only once the sessions are cut.
        rows = cleaning.items(rows, keep_empty=self.has_sessions)
        for name, key in zip(self.keys, rows.keys, strict=False):
            refuse_rounded(key, name, self.source)
        if self.item:
            refuse_rounded(rows.items, self.item, self.source)
        return rows

    def _keys(self, table: pa.Table) -> tuple[pa.Array, ...]:
        if self.keys:
            return tuple(self.key_cleaning.values(flat(column_of(table, name))) for name in self.keys)
        if self.has_sessions:  # All rows are one person's history.
            return (pa.array(np.zeros(len(table), np.int32)),)
        if ROW_COLUMN in table.column_names:
            return (flat(table[ROW_COLUMN]),)
        return ()

    def _items(self, cells: pa.ChunkedArray) -> Rows:
        """Make a row of items from each cell. The items of lists inside a list belong to the row too."""
        if self.item_separator:
            cells = pa.chunked_array([split_cells(flat(cells), self.item_separator)])
        offsets = np.arange(len(cells) + 1, dtype=np.int32)
        while pa.types.is_list(cells.type):
            lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
            offsets = offsets_of(lengths, np.int32).take(offsets)
            cells = pc.list_flatten(cells)
        return Rows(offsets, *encoded(cells))


def _with_an_entry_in_every_row(rows: Rows) -> Rows:
    """Give each empty row a null item, as only entries have times."""
    lengths = np.diff(rows.offsets)
    if lengths.all():
        return rows
    codes = np.insert(rows.codes.astype(np.uint32), rows.offsets[:-1][lengths == 0], len(rows.items))
    padded = replace(rows, offsets=offsets_of(np.maximum(lengths, 1), np.int32), codes=codes)
    return padded.respelled(pa.concat_arrays([rows.items, pa.nulls(1, rows.items.type)]))


def _nested_again(rows: Rows) -> Rows:
    """Join the elements that came from one row of the input into a basket, or into one for each of their segments."""
    baskets, firsts = encode(*rows.basket_key)
    order, bounds = sort_by_group(baskets, len(firsts))
    joined = replace(rows.take(order, joined_at=bounds), keys=(), counters=rows.counters)
    return in_order_of_time(joined, gap=None)
