"""Parse delimited tables with Arrow, a chunk at a time."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from freqpairs.errors import UsageError, counted, excerpt
from freqpairs.io.cleaning import as_mask
from freqpairs.io.columns import Wanted, loosely, require_column
from freqpairs.io.files.input_files import InputFile, Piece
from freqpairs.io.layouts.one_hot import ABSENT
from freqpairs.io.tables import Part, encoded
from freqpairs.io.text import sniff
from freqpairs.io.text.decoding import skip_lines, whole_lines
from freqpairs.io.text.pieces import blocks_of
from freqpairs.io.text.quoting import BadRows, Quoting
from freqpairs.io.text.separators import delimited, delimiter_for, restored, separator_name
from freqpairs.io.text.sniff import Header
from freqpairs.options import Options

# In a chunk up to this size, it is quicker to search the bytes for the header's names than to ask Arrow.
SMALL_CHUNK = 1 << 17
_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())


@dataclass(frozen=True)
class TableParser:
    """Turns pieces of files into tables of the wanted columns. It is sent to the tasks, and runs there."""

    options: Options
    wanted: Wanted
    block_bytes: int
    # The headers found so far, by their file's first line and the names of its partition folders.
    _headers: dict[tuple[object, ...], Header] = field(default_factory=dict, compare=False)

    def header(self, file: InputFile, lines: Sequence[str]) -> Header:
        """Find the header in a file's first lines. An empty file has one with no columns."""
        options = self.options
        if not any(line.strip(" \t;|,") for line in lines):
            return Header(",", [], 0)
        if options.no_header:
            return sniff.numbered_header(lines, options.separator, options.format or file.format, file.shown)
        if names := self.wanted.without(file.partitions).names:
            return sniff.named_header(lines, names, options.separator, file.shown)
        return sniff.plain_header(lines, options.separator)

    def columns(self, file: InputFile, header: Header) -> list[tuple[str, int]]:
        """The name and place of each column to read from the file itself."""
        in_file = self.wanted.without(file.partitions)
        named = [(name, require_column(name, header.columns, file.shown)) for name in in_file.names]
        taken = {place for name, place in named if name not in in_file.for_filters}
        others = [(name, place) for place, name in enumerate(header.columns) if place not in taken]
        return named + others if in_file.others else named

    def __call__(self, pieces: Iterator[Piece]) -> Iterator[Part]:
        return itertools.chain.from_iterable(map(self._parts, pieces))

    def _parts(self, piece: Piece) -> Iterator[Part]:
        file = piece.file
        header = piece.columns
        blocks = blocks_of(piece, self.block_bytes)
        chunks = skip_lines(whole_lines(blocks, file, self.options.encoding), self.options.skip_lines, piece)
        if header is None:
            head = b""
            while len(head) < sniff.SAMPLE_BYTES and (chunk := next(chunks, None)):
                head += chunk
            header = self._cached_header(file, head)
            chunks = itertools.chain([head], chunks)
        if not header.columns:
            if any(chunk.strip(b" \t;|,\n") for chunk in chunks):
                raise UsageError(f"{file.shown} has no header in its first lines. Skip them with --skip-lines")
            return
        columns = self.columns(file, header)
        quoting = Quoting(header.separator, self.options.quoting)
        bad = BadRows(piece, self.options.skip_bad_rows)
        bad.counters["title_lines"] = 0 if piece.start else max(0, header.lines - 1)
        # Even if partition folders give every wanted column, one is parsed, to count the rows.
        places = sorted({place for _, place in columns}) or [0]
        for chunk in quoting.records(delimited(skip_lines(chunks, header.lines, piece), header.separator, file), bad):
            parsed = _parse(chunk, header, places, bad, quoted=quoting.applies_to(chunk))
            table = parsed.select([str(place) for _, place in columns])
            table = table.rename_columns([name for name, _ in columns]) if columns else table
            if not self.options.no_header and _may_repeat_header(chunk, header) and not self._holds_names(table):
                whole_rows = partial(_whole_rows, chunk, header, piece, quoting)
                table = _without_repeated_headers(table, header, [place for _, place in columns], bad, whole_rows)
            yield Part(table, bad.take())

    def _cached_header(self, file: InputFile, head: bytes) -> Header:
        """Find a file's header, but spare the search if an earlier file began with the same one.

        That holds only for a header on the first line, with a row of the same width below it.
        """
        first_line, _, rest = head.partition(b"\n")
        second_line = rest.partition(b"\n")[0]
        key = (first_line, *file.partitions)
        cached = self._headers.get(key)
        header = cached or self.header(file, sniff.first_lines(head))
        separator = header.separator.encode()
        widths = {first_line.count(separator) + 1, second_line.count(separator) + 1}
        if header.lines == 1 and widths == {len(header.columns)}:
            self._headers[key] = header
            return header
        return self.header(file, sniff.first_lines(head)) if cached else header

    def _holds_names(self, table: pa.Table) -> bool:
        """Where one-hot cells hold their columns' names, a row like the header is a basket with every item."""
        return self.options.one_hot and all(
            loosely(cell) == loosely(name) or cell.strip().lower() in ABSENT
            for name, cells in zip(table.column_names, table.columns, strict=True)
            for cell in cells.unique()[: len(ABSENT)].to_pylist()
        )


def _parse(chunk: bytes, header: Header, places: list[int], bad: BadRows, *, quoted: bool) -> pa.Table:
    """Parse the columns at these places as text, and report the rows that have too few or too many fields."""
    wrong_width: list[tuple[str, int]] = []
    delimiter = delimiter_for(header.separator)

    def on_wrong_width(row: csv.InvalidRow) -> str:
        text = row.text.replace(delimiter, header.separator)
        if not row.text.strip(f' \t"\x1a{delimiter}'):
            bad.counters["blank_lines"] += 1
        elif text not in header.titles:
            wrong_width.append((text, row.actual_columns))
            return "skip" if bad.skip else "error"
        return "skip"

    names = [str(place) for place in places]
    try:
        table = csv.read_csv(
            pa.py_buffer(chunk or b"\n"),
            csv.ReadOptions(
                use_threads=False, block_size=len(chunk) + 2, column_names=list(map(str, range(len(header.columns))))
            ),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=not chunk,
                invalid_row_handler=on_wrong_width,
            ),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        )
    except pa.ArrowInvalid:
        if not wrong_width:
            raise
    if wrong_width and quoted and bad.piece.start and not bad.skip:
        bad.doubt_the_cut()
    for text, width in wrong_width:
        remedy = f"Put quotes around fields that hold a {separator_name(header.separator)}"
        fault = f"{counted(width, 'field')} instead of {len(header.columns)}"
        bad.report(text, fault, remedy if width > len(header.columns) else "Mend the row")
    return pa.table([restored(cells, header.separator) for cells in table.columns], names) if quoted else table


def _may_repeat_header(chunk: bytes, header: Header) -> bool:
    """A quick test that rules out a repeated header in most small chunks."""
    if len(chunk) > SMALL_CHUNK or not all(map(str.isascii, header.columns)):
        return True
    letters = chunk.translate(None, _PUNCTUATION).lower()
    return any(name.encode().translate(None, _PUNCTUATION).lower() in letters for name in header.columns if name)


def _whole_rows(chunk: bytes, header: Header, piece: Piece, quoting: Quoting) -> pa.Table:
    """Parse a chunk again, with every column. Its broken rows have been reported already."""
    places = list(range(len(header.columns)))
    return _parse(chunk, header, places, BadRows(piece, skip=True), quoted=quoting.applies_to(chunk))


def _without_repeated_headers(
    table: pa.Table, header: Header, places: list[int], bad: BadRows, whole_rows: Callable[[], pa.Table]
) -> pa.Table:
    """Drop the copies of the header in a file that was joined from several.

    Only the rows whose first cell is spelled like a column's name are looked at closely.
    """
    if not places or not len(table):
        return table
    codes, values = encoded(table.column(0))
    # The column stays encoded, which spares a later step the same work.
    encoded_column = pa.DictionaryArray.from_arrays(codes.view(np.int32), values, safe=False)
    table = table.set_column(0, table.column_names[0], encoded_column)

    names = {loosely(name) for name in header.columns}
    spellings = pa.array(
        {"".join(filter(str.isalnum, name)).lower() for name in header.columns if name.strip()}, pa.string()
    )
    lettered = np.flatnonzero(as_mask(pc.match_substring_regex(values, r"\pL")))
    bare = pc.utf8_lower(pc.replace_substring_regex(values.take(lettered), r"[^\pL\pN]+", ""))
    suspect = np.zeros(len(values), bool)
    suspect[lettered] = as_mask(pc.is_in(bare, spellings))
    if not suspect.any():
        return table

    suspects = np.flatnonzero(suspect[codes])
    is_header, is_names = np.ones(len(suspects), bool), np.ones(len(suspects), bool)
    for index in range(len(places)):
        cell_codes, cells = encoded(table.column(index).take(suspects))
        loose = [loosely(cell) for cell in cells.to_pylist()]
        is_header &= np.array([cell == loosely(header.columns[places[index]]) for cell in loose])[cell_codes]
        is_names &= np.array([cell in names for cell in loose])[cell_codes]
    # A value may be spelled like a column, as when a shop sells a "Gift Card" and has a column of that name. Unless
    # several cells each name their own column, the rest of the row must decide.
    unsure = is_names & ~is_header if len(places) > 1 else is_names.copy()
    if unsure.any():
        is_names[unsure] = _mostly_names(whole_rows().take(suspects[unsure]), header)
        is_header &= is_names
    reordered = suspects[is_names & ~is_header]
    if len(reordered):
        row = ", ".join(str(cells[reordered[0]].as_py()) for cells in whole_rows().columns)
        raise UsageError(
            f"{bad.piece.file.shown} repeats its header with the columns in another order: {excerpt(row)}. "
            "Give the files that it was joined from instead"
        )
    keep = np.ones(len(table), bool)
    keep[suspects[is_header]] = False
    bad.counters["repeated_headers"] += int(is_header.sum())
    return table.filter(keep)


def _mostly_names(rows: pa.Table, header: Header) -> list[bool]:
    """For each row, whether it holds more than half of the header's names."""
    names = set(map(loosely, header.columns)) - {""}
    columns = [cells.to_pylist() for cells in rows.columns]
    return [2 * len(names.intersection(map(loosely, row))) > len(names) for row in zip(*columns, strict=True)]
