"""A table about items, beside the input: labels, a catalogue, or ids to leave out."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from freqpairs.backends.base import Data
from freqpairs.io import row_filters
from freqpairs.io.cleaning import Cleaning, refuse_rounded_floats
from freqpairs.io.columns import Wanted, find_column, loosely, require_column, require_simple
from freqpairs.io.layouts.fill_down import filled_down
from freqpairs.io.lookups.reading_options import errors_about, is_the_input, reading_options
from freqpairs.io.run import Run
from freqpairs.io.tables import Input, Part, Tables, constant
from freqpairs.options import Options

# While cells are filled down, this further column says which product each row belongs to.
_PRODUCT = "freqpairs product"


class FillDown(NamedTuple):
    """The columns whose empty cells take the value above them."""

    columns: tuple[str, ...]
    within: str | None  # No value passes a row in which this column has a new one.


@dataclass(frozen=True)
class LookupTable:
    """A table whose columns are known, and whose rows have not been read yet."""

    option: str  # This is the option that names it, such as "labels".
    run: Run[Options]
    input_options: Options
    name: str
    is_text: bool
    schema: pa.Schema
    id_column: str
    may_lack_header: bool  # What was taken for its header may be its first row of data.
    fill_down: FillDown | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.schema.names)

    @property
    def plain_columns(self) -> list[str]:
        """The columns that have a name of their own, and are not known to hold lists or structs."""
        names = [loosely(name) for name in self.columns]
        return [
            field.name for field in self.schema if names.count(loosely(field.name)) == 1 and not field.type.num_fields
        ]

    @property
    def is_input(self) -> bool:
        return is_the_input(self.option, self.run)

    def read(self, *columns: str, where: str | None = None) -> tuple[Data[pa.Table], pa.Schema]:
        """The rows that meet the condition `where`, and their schema. The first of the `columns` holds the ids."""
        decimal_comma = bool(where) and self.run.options.decimal_comma and self.is_text
        options = replace(self.input_options, where=where, decimal_comma=decimal_comma)
        wanted = Wanted(tuple(dict.fromkeys(columns)))
        with self.reading():
            if self.fill_down:
                tables = self._filled(wanted, self.fill_down, options)
            else:
                tables = _open(self.option, self.run, options).tables(wanted)
        schema = pa.schema((name, require_simple(name, tables.schema.field(name).type)) for name in columns)
        return tables.parts.map(partial(_selected, columns, self.name)), schema

    def first_rows(self, columns: Sequence[str], count: int) -> pa.Table:
        """Bring the top of the table to the driver, in order."""
        with self.reading(), self.run.backend.stage("find input", quiet=True):
            tables = self._in_order(tuple(dict.fromkeys(columns)))
            blocks = tables.parts.map_partitions(partial(_first_rows, count)).collect()
        # Only some of the blocks may have their text as a dictionary.
        return pa.concat_tables([tables.schema.empty_table(), *(each.cast(tables.schema) for each in blocks)])[:count]

    def skipped_rows(self) -> int:
        """How many rows `--skip-bad-rows` leaves out. Those of the input are counted with its baskets."""
        return self.broken_rows() if self.input_options.skip_bad_rows and not self.is_input else 0

    def broken_rows(self) -> int:
        """This takes a pass of its own, as a run may read the table several times, or not at all."""
        if not self.id_column:
            return 0
        with self.reading(), self.run.backend.stage("find input", quiet=True):
            source = _open(self.option, self.run, replace(self.input_options, skip_bad_rows=True))
            parts = source.tables(Wanted((self.id_column,))).parts
            return sum(parts.map(lambda part: part.counters["bad_rows"]).collect())

    def reading(self) -> contextlib.AbstractContextManager[None]:
        """Whatever reads the rows must do so in this context, so that its errors name the right options."""
        return errors_about(self.option)

    def _in_order(self, columns: tuple[str, ...]) -> Tables:
        """With only one task, the rows come as they are stored."""
        run = self.run._replace(tuning=replace(self.run.tuning, partitions=1))
        return _open(self.option, run, self.input_options).tables(Wanted(columns))

    def _filled(self, wanted: Wanted, fill_down: FillDown, options: Options) -> Tables:
        """Fill the rows on the driver, as each may depend on the one above, and only then apply the condition."""
        backend = self.run.backend
        condition = row_filters.condition_of(options)
        wanted = wanted.with_filters(condition.columns if condition else ())
        names = (*wanted.names, fill_down.within) if fill_down.within else wanted.names
        tables = self._in_order(tuple(dict.fromkeys(names)))
        with backend.stage("read catalogue", quiet=True):
            keyed = [_with_product(part, fill_down.within) for part in tables.parts.collect() if len(part.table)]
        to_fill = [name for name in wanted.names if loosely(name) in map(loosely, fill_down.columns)]
        filled = filled_down(keyed, [_PRODUCT, *to_fill], [_PRODUCT], Cleaning(self.is_text))
        parts = backend.parallelize([[Part(table.select(wanted.names), counters) for table, counters in filled]])
        if condition:
            untyped = wanted.names if self.is_text else ()
            where = row_filters.Where.of(condition, tables.schema, untyped, options, backend)
            parts = where.apply(parts, wanted, backend, self.run.tuning.table_bytes)
        return tables._replace(parts=parts)


def open_lookup_table(option: str, run: Run[Options]) -> LookupTable:
    """Find the table that `option` names, and read its header.

    `--quoting` may be meant for the input or for this table, so it holds here only if the usual quoting does not fit.
    """
    options = reading_options(option, run)
    table = _with_header(option, run, options)
    may_share_quoting = table.is_text and "quoting" not in run.options.lookup_settings(option)
    if may_share_quoting and options.quoting != run.options.quoting:
        requoted = replace(table, input_options=replace(table.input_options, quoting=run.options.quoting))
        broken = table.broken_rows()
        if broken and requoted.broken_rows() < broken:
            return requoted
    return table


def _with_header(option: str, run: Run[Options], options: Options) -> LookupTable:
    # Here the item column only says where the ids are. The readers must not take the table for baskets.
    item_col, options = options.item_col, replace(options, item_col=None)
    with errors_about(option):
        source = _open(option, run, options)
        schema = pa.schema(field for field in source.schema() if field.name.strip())
    if "item_col" in run.options.lookup_settings(option):
        position: int | None = require_column(item_col or "", schema.names, source.name)
    else:
        position = find_column(item_col or "", schema.names, source.name)
    id_column = schema.names[position or 0] if schema.names else ""
    may_lack_header = source.is_text and not options.no_header and position is None
    return LookupTable(option, run, options, source.name, source.is_text, schema, id_column, may_lack_header)


def _open(option: str, run: Run[Options], options: Options) -> Input:
    return run.lookup(option).open(options, run.tuning, run.backend)


def _selected(columns: tuple[str, ...], source: str, part: Part) -> pa.Table:
    refuse_rounded_floats(part.table[columns[0]], columns[0], source)
    return part.table.select(list(columns))


def _first_rows(count: int, parts: Iterable[Part]) -> Iterator[pa.Table]:
    for table, _ in parts:
        yield table[:count]
        count -= len(table)
        if count <= 0:
            return


def _with_product(part: Part, column: str | None) -> Part:
    """With no column that names the products, all rows count as one."""
    products = part.table[column] if column else constant("all", len(part.table))
    return part._replace(table=part.table.append_column(_PRODUCT, products))
