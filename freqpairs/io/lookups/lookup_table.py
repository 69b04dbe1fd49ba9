"""A table about items, beside the input: labels, a catalogue, or ids to leave out."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from freqpairs.backends.base import Data
from freqpairs.errors import EmptyInput, UsageError, rename_options
from freqpairs.io.cleaning import refuse_rounded_floats
from freqpairs.io.columns import Wanted, find_column, require_simple
from freqpairs.io.run import Run
from freqpairs.io.tables import Input, Part
from freqpairs.options import Options

# If the input is its own table of items, these hold for both.
_READING = "format", "read_option", "separator", "encoding", "quoting", "no_header", "skip_lines", "sheet"


class LookupTable:
    def __init__(self, option: str, run: Run[Options], encoding: str | None, own_names: dict[str, str]) -> None:
        """Open the table that `option` names. In messages, `own_names` take the place of the input's options."""
        options, source = run.options, run.lookup(option)
        is_input = any(location in run.source.locations for location in source.locations)
        reading = Options(**{name: getattr(options, name) for name in _READING if is_input})
        self._reading = replace(reading, encoding=encoding or reading.encoding, skip_bad_rows=options.skip_bad_rows)
        self._source, self._run, self._own_names = source, run, own_names
        with self.reading():
            self._input = self._open(self._reading)
            self.name = self._input.name
            self.columns = [name for name in self._input.schema().names if name.strip()]
        named = find_column(options.item_col or "", self.columns, self.name)
        self.id_column = self.columns[named or 0] if self.columns else ""
        # A file may have no header, and its first row is then data.
        self.may_lack_header = self._input.is_text and not reading.no_header and named is None

    def read(self, *columns: str, where: str | None = None) -> tuple[Data[pa.Table], pa.Schema]:
        """The first of the `columns` holds the ids."""
        with self.reading():
            decimal_comma = self._run.options.decimal_comma and self._input.is_text
            filtered = replace(self._reading, where=where, decimal_comma=decimal_comma)
            found = self._open(filtered) if where else self._input
            tables = found.tables(Wanted(tuple(dict.fromkeys(columns))))
        schema = pa.schema((name, require_simple(name, tables.schema.field(name).type)) for name in columns)
        source = self.name

        def selected(part: Part) -> pa.Table:
            refuse_rounded_floats(part.table[columns[0]], columns[0], source)
            return part.table.select(list(columns))

        return tables.parts.map(selected), schema

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            renamed = error.reworded(lambda text: rename_options(text, self._own_names))
            # An empty table is no reason to say that the input has no baskets.
            raise (UsageError(renamed.cause) if isinstance(error, EmptyInput) else renamed) from None

    def _open(self, reading: Options) -> Input:
        return self._source.open(reading, self._run.tuning, self._run.backend)
