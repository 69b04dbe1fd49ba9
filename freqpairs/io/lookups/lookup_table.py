"""A table about items, beside the input: labels, a catalogue, or ids to leave out."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from freqpairs.backends.base import Data
from freqpairs.errors import UsageError
from freqpairs.io.cleaning import refuse_rounded_floats
from freqpairs.io.columns import Wanted, find_column, require_simple
from freqpairs.io.run import Run
from freqpairs.io.source import Source
from freqpairs.io.tables import Input, Part
from freqpairs.options import Options

# If the input is its own table of items, these hold for both.
_READING = "format", "read_option", "separator", "encoding", "quoting", "no_header", "skip_lines", "sheet"


class LookupTable:
    def __init__(self, given: Any, run: Run, encoding: str | None, own_names: dict[str, str]) -> None:
        """`given` is a path or a frame. `own_names` has its options, by those that stand for them in messages."""
        is_path, options = isinstance(given, str), run.options
        is_input = is_path and given in run.source.locations
        reading = Options(**{name: getattr(options, name) for name in _READING if is_input})
        self._reading = replace(reading, encoding=encoding or reading.encoding, skip_bad_rows=options.skip_bad_rows)
        self._source, self._run, self._own_names = Source((given,)) if is_path else Source(frame=given), run, own_names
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
            message = str(error).removeprefix("the input has no baskets: ")
            for usual, own in self._own_names.items():
                message = message.replace(usual, own)
            raise type(error)(message) from None

    def _open(self, reading: Options) -> Input:
        return self._source.open(reading, self._run.tuning, self._run.backend)
