"""A table about items, beside the input: labels, a catalogue, or ids to leave out."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from freqpairs.backends.base import Data
from freqpairs.errors import EmptyInput, UsageError, rename_options
from freqpairs.io.cleaning import refuse_rounded_floats
from freqpairs.io.columns import Wanted, find_column, require_simple
from freqpairs.io.run import Run
from freqpairs.io.tables import Input, Part
from freqpairs.options import Options
from freqpairs.options.base import spelled

# If the input is its own table of items, these options hold for both.
_READING_OPTIONS = "format", "read_option", "separator", "encoding", "quoting", "no_header", "skip_lines", "sheet"
# The option that gives each table's encoding.
_ENCODING_OPTION = {"labels": "label_encoding", "items": "items_encoding", "exclude_items": "items_encoding"}


@dataclass(frozen=True)
class LookupTable:
    """A table whose columns are known, and whose rows have not been read yet."""

    option: str  # This is the option that names it, such as "labels".
    run: Run[Options]
    input: Input
    input_options: Options
    columns: list[str]
    id_column: str
    may_lack_header: bool  # What was taken for its header may be its first row of data.

    @property
    def name(self) -> str:
        return self.input.name

    def read(self, *columns: str, where: str | None = None) -> tuple[Data[pa.Table], pa.Schema]:
        """The rows that meet the condition `where`, and their schema. The first of the `columns` holds the ids."""
        with self.reading():
            source = self.input
            if where:
                decimal_comma = self.run.options.decimal_comma and self.input.is_text
                options = replace(self.input_options, where=where, decimal_comma=decimal_comma)
                source = self.run.lookup(self.option).open(options, self.run.tuning, self.run.backend)
            tables = source.tables(Wanted(tuple(dict.fromkeys(columns))))
        schema = pa.schema((name, require_simple(name, tables.schema.field(name).type)) for name in columns)
        return tables.parts.map(partial(_selected, columns, self.name)), schema

    def reading(self) -> contextlib.AbstractContextManager[None]:
        """Whatever reads the rows must do so in this context, so that its errors name the right options."""
        return _errors_about(self.option)


def open_lookup_table(option: str, run: Run[Options]) -> LookupTable:
    """Find the table that `option` names, and read its header."""
    options = _input_options(option, run)
    with _errors_about(option):
        opened = run.lookup(option).open(options, run.tuning, run.backend)
        columns = [name for name in opened.schema().names if name.strip()]
    item_column = find_column(run.options.item_col or "", columns, opened.name)
    id_column = columns[item_column or 0] if columns else ""
    may_lack_header = opened.is_text and not options.no_header and item_column is None
    return LookupTable(option, run, opened, options, columns, id_column, may_lack_header)


def _input_options(option: str, run: Run[Options]) -> Options:
    """How to read the table that `option` names."""
    options = Options(skip_bad_rows=run.options.skip_bad_rows)
    if set(run.lookup(option).locations) & set(run.source.locations):
        options = replace(options, **{name: getattr(run.options, name) for name in _READING_OPTIONS})
    return replace(options, encoding=getattr(run.options, _ENCODING_OPTION[option]) or options.encoding)


@contextlib.contextmanager
def _errors_about(option: str) -> Iterator[None]:
    """The readers' messages name the options of the input. Put those of this table in their place."""
    names = {"--encoding": spelled(_ENCODING_OPTION[option]), "--where": "--partner-where"}
    try:
        yield
    except UsageError as error:
        renamed = error.reworded(lambda text: rename_options(text, names))
        if isinstance(error, EmptyInput):  # An empty table is no reason to say that the input has no baskets.
            raise UsageError(renamed.cause) from None
        raise renamed from None


def _selected(columns: tuple[str, ...], source: str, part: Part) -> pa.Table:
    refuse_rounded_floats(part.table[columns[0]], columns[0], source)
    return part.table.select(list(columns))
