"""Scan JSON: an object a line, or a file that is one array of objects.

The types come from the first lines. If a later value does not fit them, the run starts again, and all lines are read
for their types first.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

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


@dataclass
class JsonFiles:
    files: Sequence[InputFile]
    options: Options
    tuning: Tuning
    backend: Backend

    def __post_init__(self) -> None:
        self.details: dict[str, str] = {}
        self._selections: dict[tuple[str, ...], Projection] = {}
        self._held: dict[str, set[str]] = {}  # the columns of each file that has rows, once all lines have been read

    def schema(self) -> pa.Schema:
        return self._schema

    def columns(self, wanted: Wanted, as_text: Collection[str]) -> pa.Schema:
        if wanted.others and not self.tuning.no_guesses:
            raise WrongGuess("any line of JSON may bring another column")
        layouts = {tuple(file.partitions): file.shown for file in reversed(self.files)}
        try:
            for layout, source in layouts.items():
                self._selections[layout] = Projection.of(wanted.without(layout), self._schema, source)
            schema = common_schema(wanted, {layouts[key]: each for key, each in self._selections.items()}, as_text)
        except UsageError:
            if self.tuning.no_guesses:
                raise
            raise WrongGuess("the first lines of JSON lack a column") from None
        if not (self.tuning.no_guesses or all(map(_is_settled, schema.types))):
            raise WrongGuess("the first lines of JSON do not show all that a column holds")
        return schema

    def scan(self, wanted: Wanted, schema: pa.Schema, _: object) -> Scan[Part]:
        # Writers leave nulls out, so a file may well lack any other column.
        essential, pieces = {self.options.item_col, *self.options.basket_col}, []
        for piece in self._pieces:
            file, selection = piece.file, self._selections[tuple(piece.file.partitions)]
            paths = zip(selection.wanted.names, selection.paths, strict=True)
            unproven = {path[0] for name, path in paths if name in essential}
            if self.tuning.no_guesses:
                if lacking := unproven - self._held.get(file.uri, unproven):
                    raise UsageError(f"{file.shown} has no column {excerpt(min(lacking))}, which other files have")
                unproven = set()
            pieces.append(piece._replace(columns=(selection, unproven)))
        nbytes = sum(piece.weight for piece in pieces) // 4
        return Scan("json", pieces, partial(self._parser.tables, schema), nbytes, *self._fetch)

    @cached_property
    def _samples(self) -> list[str]:
        encoding, files = self.options.encoding, [file for file in self.files if file.size][:SAMPLED_FILES]
        heads = zip(files, look_into(files, partial(head, SAMPLE_BYTES), self.backend), strict=True)
        return [b"".join(as_utf8([start], file, encoding, complete=False)).decode() for file, start in heads]

    @cached_property
    def _parser(self) -> "_Parser":
        options = self.options
        is_told = any(value.lower() == "true" for value in dict(options.read_option).values())
        is_document = is_told or any(map(starts_document, self._samples))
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
        kind = pa.struct([])
        for sample in self._samples:
            # The sample's last object may be cut, and the tasks will report any other fault.
            lines = whole_objects(sample.encode())[0].decode() if self._parser.is_document else sample
            kind = json_values.type_of(islice(_objects(lines, lambda _: None), SAMPLE_OBJECTS), kind)
        if self.tuning.no_guesses:
            scan = Scan("json", self._pieces, partial(self._parser.types, kind), 0, *self._fetch)
            for uri, own, held in scan.run(self.backend, self.tuning).collect():
                kind = json_values.joined(kind, own)
                self._held.setdefault(uri, set()).update(held)
        if not kind.num_fields:
            fault = UsageError if self.tuning.no_guesses else WrongGuess
            raise fault(f"the input has no baskets: {self.files[0].shown} holds no JSON objects")
        return pa.schema(kind)


@dataclass(frozen=True)
class _Parser:
    encoding: str
    skip_bad_rows: bool
    is_document: bool  # or else no object spans lines
    block_bytes: int

    def types(self, kind: pa.DataType, pieces: Iterator[Piece]) -> Iterator[tuple[str, pa.DataType, set[str]]]:
        """For each piece that has rows: its file, the types so far, and the columns that it holds."""
        for piece in pieces:
            held: set[str] = set()
            for chunk in self._chunks(piece):
                if (table := _by_arrow(chunk, pa.schema(kind), "error")) is not None:
                    held |= _held(table, chunk)
                    continue
                for rows in self._batches(chunk, BadRows(piece, self.skip_bad_rows)):
                    kind, held = json_values.type_of(rows, kind), held.union(*rows)
            if held:
                yield piece.file.uri, kind, held

    def tables(self, schema: pa.Schema, pieces: Iterator[Piece]) -> Iterator[Part]:
        for piece in pieces:
            (selection, unproven), bad, shown = piece.columns, BadRows(piece, self.skip_bad_rows), piece.file.shown
            rows, stored = 0, selection.stored
            for chunk in self._chunks(piece):
                whole = _by_arrow(chunk, stored, "ignore")
                slowly = (json_values.as_table(each, stored, shown) for each in self._batches(chunk, bad))
                for table in slowly if whole is None else [whole]:
                    rows, unproven = rows + len(table), unproven and unproven - _held(table, chunk)
                    yield Part(selection.take(table, schema, shown), bad.take())
            if unproven and rows:
                raise WrongGuess(f"{shown} may lack the column {excerpt(min(unproven))}")

    def _chunks(self, piece: Piece) -> Iterator[bytes]:
        blocks, file = blocks_of(piece, self.block_bytes), piece.file
        if self.is_document:
            return as_lines(as_utf8(blocks, file, self.encoding), file.shown)
        return whole_lines(blocks, file, self.encoding)

    def _batches(self, chunk: bytes, bad: BadRows) -> Iterator[list[dict[str, Any]]]:
        """The last is not full, and may be empty, so that the bad rows before it are passed on."""

        def report(line: str) -> None:
            if self.is_document:  # a line of it is no row, so none can be left out
                raise UsageError(
                    f"{bad.piece.file.shown} must be an array of JSON objects, or an object a line, but has "
                    f"{excerpt(line)}. Mend it, or write it again"
                )
            bad.report(line, "no JSON object", "Write an object a line")

        found = _objects(chunk.decode(), report)
        while len(batch := list(islice(found, BATCH_OBJECTS))) == BATCH_OBJECTS:
            yield batch
        yield batch


def _objects(lines: str, on_bad_line: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    return (each for line in lines.split("\n") for each in json_values.objects(line, on_bad_line))


def _is_settled(kind: pa.DataType) -> bool:
    """Later lines may give a type to what was only null, or a struct another field."""
    return _is_settled(kind.value_type) if is_list(kind) else not (pa.types.is_null(kind) or pa.types.is_struct(kind))


def _held(table: pa.Table, chunk: bytes) -> set[str]:
    columns = zip(table.column_names, table.columns, strict=True)
    return {name for name, cells in columns if cells.null_count < len(cells) or f'"{name}"'.encode() in chunk}


def _by_arrow(chunk: bytes, schema: pa.Schema, other_fields: str) -> pa.Table | None:
    """None unless the chunk is plain objects whose values fit the schema."""
    try:
        return json.read_json(
            pa.BufferReader(chunk),
            json.ReadOptions(use_threads=False, block_size=len(chunk) + 1),
            json.ParseOptions(schema, newlines_in_values=True, unexpected_field_behavior=other_fields),
        )
    except pa.ArrowInvalid:
        return None
