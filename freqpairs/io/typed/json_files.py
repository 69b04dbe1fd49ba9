"""Scan JSON: an object a line, or a file that is one array of objects.

The types come from the first lines. If a later value does not fit them, the run starts again, and all lines are read
for their types first.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import json

from freqpairs.arrays.types import is_list
from freqpairs.backends.base import Backend
from freqpairs.errors import UsageError, WrongGuess, excerpt
from freqpairs.io.columns import Wanted
from freqpairs.io.files.input_files import InputFile, Piece
from freqpairs.io.files.scan import ByteRanges, Fetch, Scan
from freqpairs.io.files.unpacking import head, look_into
from freqpairs.io.tables import Part
from freqpairs.io.text.decoding import as_utf8, whole_lines
from freqpairs.io.text.pieces import SAMPLED_FILES, blocks_of, cut_at_lines, line_fetch
from freqpairs.io.text.quoting import BadRows
from freqpairs.io.text.sniff import SAMPLE_BYTES
from freqpairs.io.typed import json_values
from freqpairs.io.typed.json_documents import as_lines, starts_document, whole_objects
from freqpairs.io.typed.projection import Projection, common_schema
from freqpairs.lazy import cached_property
from freqpairs.options import Options
from freqpairs.stages.tuning import Tuning

SAMPLE_OBJECTS = 1000
# As Python's objects take many times the room of their text, only so many are held at once.
BATCH_OBJECTS = 10_000


class _PieceColumns(NamedTuple):
    """What a task is told of a piece's columns."""

    projection: Projection
    unproven: set[str]  # the columns that the piece must have, and has not been seen to have


@dataclass
class JsonFiles:
    """Plans the reading of JSON files. Call `columns` first, and then `scan`."""

    files: Sequence[InputFile]
    options: Options
    tuning: Tuning
    backend: Backend

    def __post_init__(self) -> None:
        self.details: dict[str, str] = {}
        # A partition folder takes the place of a column, so files under other folders need another projection.
        self._projections: dict[tuple[str, ...], Projection] = {}
        # Once all lines have been read, this has the columns of each file that has rows.
        self._columns_by_file: dict[str, set[str]] = {}

    def schema(self) -> pa.Schema:
        return self._schema

    def columns(self, wanted: Wanted, as_text: Collection[str]) -> pa.Schema:
        """Return a type for each wanted column. Where the first lines leave doubt, the run starts again."""
        if wanted.others and not self.tuning.no_guesses:
            raise WrongGuess("any line of JSON may bring another column")
        layouts = {tuple(file.partitions): file.shown for file in reversed(self.files)}
        try:
            for layout, source in layouts.items():
                self._projections[layout] = Projection.of(wanted.without(layout), self._schema, source)
            schema = common_schema(wanted, {layouts[key]: each for key, each in self._projections.items()}, as_text)
        except UsageError:
            if self.tuning.no_guesses:
                raise
            raise WrongGuess("the first lines of JSON lack a column") from None
        if not (self.tuning.no_guesses or all(map(_is_settled, schema.types))):
            raise WrongGuess("the first lines of JSON do not show all that a column holds")
        return schema

    def scan(self, wanted: Wanted, schema: pa.Schema, _: object) -> Scan[Part]:
        """JSON has no statistics, so a filter prunes nothing."""
        # Every file must have these. Writers leave nulls out, so a file may well lack any other column.
        essential = {self.options.item_col, *self.options.basket_col}
        pieces = []
        for piece in self._pieces:
            file = piece.file
            projection = self._projections[tuple(file.partitions)]
            paths = zip(projection.wanted.names, projection.paths, strict=True)
            unproven = {path[0] for name, path in paths if name in essential}
            if self.tuning.no_guesses:
                lacking = unproven - self._columns_by_file.get(file.uri, unproven)
                if lacking:
                    raise UsageError(f"{file.shown} has no column {excerpt(min(lacking))}, which other files have")
                unproven = set()
            pieces.append(piece._replace(columns=_PieceColumns(projection, unproven)))
        nbytes = sum(piece.weight for piece in pieces) // 4
        return Scan("json", pieces, partial(self._parser.tables, schema), nbytes, *self._fetch)

    @cached_property
    def _samples(self) -> list[str]:
        """The start of each of the first files, as text."""
        encoding = self.options.encoding
        files = [file for file in self.files if file.size][:SAMPLED_FILES]
        heads = zip(files, look_into(files, partial(head, SAMPLE_BYTES), self.backend), strict=True)
        return [b"".join(as_utf8([start], file, encoding, complete=False)).decode() for file, start in heads]

    @cached_property
    def _parser(self) -> "_Parser":
        options = self.options
        # The only --read-option that comes here is multiLine.
        is_multiline = any(value.lower() == "true" for value in dict(options.read_option).values())
        is_document = is_multiline or any(map(starts_document, self._samples))
        return _Parser(options.encoding, options.skip_bad_rows, is_document, self.tuning.block_bytes)

    @cached_property
    def _pieces(self) -> list[Piece]:
        may_cut = not (self._parser.is_document or self.options.fill_down)
        return cut_at_lines(self.files, self.options.encoding, self.tuning, self.backend, may_cut=may_cut)

    @property
    def _fetch(self) -> tuple[Fetch, ByteRanges | None]:
        fetch, spans = line_fetch(self.files, self.options.encoding)
        return "bytes" if self._parser.is_document else fetch, spans

    @cached_property
    def _schema(self) -> pa.Schema:
        """The columns of the samples, or of all lines once a guess has failed."""
        data_type = pa.struct([])
        for sample in self._samples:
            # The sample's last object may be cut, and the tasks will report any other fault.
            lines = whole_objects(sample.encode())[0].decode() if self._parser.is_document else sample
            data_type = json_values.type_of(islice(_objects(lines, lambda _: None), SAMPLE_OBJECTS), data_type)
        if self.tuning.no_guesses:
            scan = Scan("json", self._pieces, partial(self._parser.types, data_type), 0, *self._fetch)
            for uri, piece_type, held in scan.run(self.backend, self.tuning).collect():
                data_type = json_values.joined(data_type, piece_type)
                self._columns_by_file.setdefault(uri, set()).update(held)
        if not data_type.num_fields:
            fault = UsageError if self.tuning.no_guesses else WrongGuess
            raise fault(f"the input has no baskets: {self.files[0].shown} holds no JSON objects")
        return pa.schema(data_type)


@dataclass(frozen=True)
class _Parser:
    """Parses pieces in the tasks: with Arrow where it can, and otherwise in Python."""

    encoding: str
    skip_bad_rows: bool
    is_document: bool  # Only in a document may an object span lines.
    block_bytes: int

    def types(self, data_type: pa.DataType, pieces: Iterator[Piece]) -> Iterator[tuple[str, pa.DataType, set[str]]]:
        """For each piece that has rows: its file, the types so far, and the columns that it holds."""
        for piece in pieces:
            held: set[str] = set()
            for chunk in self._chunks(piece):
                table = _by_arrow(chunk, pa.schema(data_type), other_fields="error")
                if table is not None:
                    held |= _present_columns(table, chunk)
                    continue
                for rows in self._batches(chunk, BadRows(piece, self.skip_bad_rows)):
                    data_type = json_values.type_of(rows, data_type)
                    held.update(*rows)
            if held:
                yield piece.file.uri, data_type, held

    def tables(self, schema: pa.Schema, pieces: Iterator[Piece]) -> Iterator[Part]:
        """Read the wanted columns, in the types of `schema`."""
        for piece in pieces:
            projection, unproven = piece.columns
            bad_rows = BadRows(piece, self.skip_bad_rows)
            shown = piece.file.shown
            has_rows = False
            for chunk in self._chunks(piece):
                for table in self._parse(chunk, projection.stored, bad_rows):
                    has_rows = has_rows or len(table) > 0
                    if unproven:
                        unproven = unproven - _present_columns(table, chunk)
                    yield Part(projection.take(table, schema, shown), bad_rows.take())
            if unproven and has_rows:
                raise WrongGuess(f"{shown} may lack the column {excerpt(min(unproven))}")

    def _parse(self, chunk: bytes, stored: pa.Schema, bad_rows: BadRows) -> Iterator[pa.Table]:
        table = _by_arrow(chunk, stored, other_fields="ignore")
        if table is not None:
            yield table
            return
        for objects in self._batches(chunk, bad_rows):
            yield json_values.as_table(objects, stored, bad_rows.piece.file.shown)

    def _chunks(self, piece: Piece) -> Iterator[bytes]:
        """The piece's text in UTF-8, in blocks that have an object a line."""
        file = piece.file
        blocks = blocks_of(piece, self.block_bytes)
        if self.is_document:
            return as_lines(as_utf8(blocks, file, self.encoding), file.shown)
        return whole_lines(blocks, file, self.encoding)

    def _batches(self, chunk: bytes, bad: BadRows) -> Iterator[list[dict[str, Any]]]:
        """Parse in Python. The last batch may be empty, so that the count of bad rows before it is passed on."""

        def report(line: str) -> None:
            if self.is_document:  # Its lines are not rows, so none can be left out.
                raise UsageError(
                    f"{bad.piece.file.shown} must be an array of JSON objects, or an object a line, but has "
                    f"{excerpt(line)}. Mend it, or write it again"
                )
            bad.report(line, "no JSON object", "Write an object a line")

        objects = _objects(chunk.decode(), report)
        while len(batch := list(islice(objects, BATCH_OBJECTS))) == BATCH_OBJECTS:
            yield batch
        yield batch


def _objects(lines: str, on_bad_line: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    return (each for line in lines.split("\n") for each in json_values.objects(line, on_bad_line))


def _is_settled(data_type: pa.DataType) -> bool:
    """Whether later lines cannot refine the type. They may type what was only null, or add a field to a struct."""
    if is_list(data_type):
        return _is_settled(data_type.value_type)
    return not (pa.types.is_null(data_type) or pa.types.is_struct(data_type))


def _present_columns(table: pa.Table, chunk: bytes) -> set[str]:
    """The columns that the chunk has, if only as nulls. The table has all that were asked for."""
    columns = zip(table.column_names, table.columns, strict=True)
    return {name for name, cells in columns if cells.null_count < len(cells) or f'"{name}"'.encode() in chunk}


def _by_arrow(chunk: bytes, schema: pa.Schema, other_fields: str) -> pa.Table | None:
    """Parse with Arrow. Return None unless the chunk has only objects, whose values fit the schema."""
    try:
        return json.read_json(
            pa.BufferReader(chunk),
            json.ReadOptions(use_threads=False, block_size=len(chunk) + 1),
            json.ParseOptions(schema, newlines_in_values=True, unexpected_field_behavior=other_fields),
        )
    except pa.ArrowInvalid:
        return None
