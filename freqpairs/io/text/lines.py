"""Text with a basket a line."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from freqpairs.errors import UsageError
from freqpairs.io.cleaning import UNICODE_SPACES, Cleaning, as_mask
from freqpairs.io.columns import partition_of
from freqpairs.io.files.input_files import Piece
from freqpairs.io.tables import encoded
from freqpairs.io.text import sniff
from freqpairs.io.text.decoding import skip_lines, whole_lines
from freqpairs.io.text.pieces import blocks_of
from freqpairs.io.text.quoting import BadRows, Quoting
from freqpairs.io.text.separators import (
    SEPARATORS,
    WHITE_SPACE,
    delimited,
    delimiter_for,
    separator_counts,
    separator_name,
)
from freqpairs.kernels.jit import Array
from freqpairs.kernels.tokens import split_lines, without_first_cells
from freqpairs.options import Options
from freqpairs.stages.rows import Counters, Rows

# SPMF's header, and the line with which a file tells Excel its separator.
_NOT_BASKETS = re.compile(rb"^(?:@CONVERTED_FROM_|@ITEM=).*\n", re.MULTILINE)
_AFTER_BASKET = b"\n\xff\n"
_SEPARATOR_HINT = re.compile(rb'"?sep=."?\n')
# White space outside ASCII, such as a web page's no-break spaces, and those between the words of a Japanese query.
_WIDE_SPACE = re.compile("|".join(space for space in UNICODE_SPACES if not space.isascii()).encode())


def without_headers(chunk: bytes, *, opens_file: bool = True) -> bytes:
    if opens_file and (hint := _SEPARATOR_HINT.match(chunk)):
        chunk = chunk[hint.end() :]
    return _NOT_BASKETS.sub(b"", chunk) if b"@" in chunk else chunk


def _basket_lines(chunks: Iterable[bytes], piece: Piece) -> Iterator[bytes]:
    for number, chunk in enumerate(chunks):
        yield without_headers(chunk, opens_file=number == piece.start == 0)


def _with_plain_spaces(chunk: bytes) -> bytes:
    """Blocks with quotes and blocks without go to different parsers, which must split at the same places."""
    chunk = chunk.replace(b"\v", b" ").replace(b"\f", b" ")
    return chunk if chunk.isascii() else _WIDE_SPACE.sub(b" ", chunk)


@dataclass(frozen=True)
class LineParser:
    options: Options
    separator: str
    separator_seen: bool  # or else it is the default, as the first lines had none
    cleaning: Cleaning
    block_bytes: int

    def __call__(self, pieces: Iterator[Piece]) -> Iterator[Rows]:
        quoting = Quoting(self.separator, self.options.quoting)
        for segment, group in itertools.groupby(pieces, self._segment):
            for chunk, counters in self._blocks(group, quoting):
                offsets, codes, items = self._parse(chunk, quoting)
                rows = Rows(offsets, codes, items, counters=counters)
                if self.options.segment_col:
                    value = pa.scalar(segment, pa.string())
                    rows = replace(rows, segment=self.cleaning.values(pa.repeat(value, len(rows))))
                yield self.cleaning.items(rows.keep(np.diff(offsets) > 0, "blank_lines"))

    def _segment(self, piece: Piece) -> str | None:
        name = self.options.segment_col
        return piece.file.partitions.get(partition_of(name, piece.file.partitions) or "") if name else None

    def _blocks(self, pieces: Iterable[Piece], quoting: Quoting) -> Iterator[tuple[bytes, Counters]]:
        """The records of small files are joined, as each block costs the stages some time."""
        held, size, counters = [], 0, Counters()
        for piece in pieces:
            bad = BadRows(piece, self.options.skip_bad_rows, counters)
            chunks = whole_lines(blocks_of(piece, self.block_bytes), piece.file, self.options.encoding)
            chunks = _basket_lines(skip_lines(chunks, self.options.skip_lines, piece), piece)
            if self.separator == WHITE_SPACE:
                chunks = map(_with_plain_spaces, chunks)
            for chunk in quoting.records(delimited(self._checked(piece, chunks), self.separator, piece.file), bad):
                held.append(chunk)
                if 4 * (size := size + len(chunk)) > 3 * self.block_bytes:
                    yield b"".join(held), bad.take()
                    held, size, counters = [], 0, bad.counters
        if held:
            yield b"".join(held), counters

    def _checked(self, piece: Piece, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """The separator came from a sample. Stop if another file, or a later line, says otherwise."""
        rivals = [] if self.options.separator else [each for each in SEPARATORS if each != self.separator]
        for number, chunk in enumerate(chunks):
            opens_file = number == piece.start == 0
            if opens_file or not self.separator_seen:
                for rival in rivals:
                    if (found := chunk.find(rival.encode())) >= 0:
                        start = 0 if self.separator_seen else chunk.rfind(b"\n", 0, found) + 1
                        self._require_separator(piece, sniff.first_lines(chunk[start:]), rival)
            yield chunk

    def _require_separator(self, piece: Piece, lines: list[str], rival: str) -> None:
        counts = separator_counts(lines, [rival, self.separator])
        if counts[rival] > counts[self.separator]:
            raise UsageError(
                f"the input begins with items between {separator_name(self.separator)}s, but {piece.file.shown} "
                f"has lines with {separator_name(rival)}s. Say which separates the items with --separator"
            )

    def _parse(self, chunk: bytes, quoting: Quoting) -> tuple[Array, Array, pa.Array]:
        delimiters = b" \t" if self.separator == WHITE_SPACE else delimiter_for(self.separator).encode()
        if self.options.skip_cols:
            chunk = without_first_cells(chunk, delimiters, self.options.skip_cols, quoted=quoting.applies_to(chunk))
        return self._parse_quoted(chunk) if quoting.applies_to(chunk) else split_lines(chunk, delimiters)

    def _parse_quoted(self, chunk: bytes) -> tuple[Array, Array, pa.Array]:
        """Arrow parses no ragged rows, so it gets one column: an item a line, and a mark after each basket.

        Decoding has left no carriage return, and UTF-8 has no byte 255, so inside quotes both can be changed back.
        """
        if self.separator == WHITE_SPACE:
            chunk = chunk.replace(b"\t", b" ")
        delimiter = delimiter_for(self.separator)
        column = chunk.replace(b"\n", _AFTER_BASKET).replace(delimiter.encode(), b"\r")
        table = csv.read_csv(
            pa.py_buffer(column),
            csv.ReadOptions(use_threads=False, block_size=len(column) + 1, column_names=["item"]),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            csv.ConvertOptions(column_types={"item": pa.binary()}),
        )
        codes, items = encoded(table["item"])
        is_mark = as_mask(pc.equal(items, _AFTER_BASKET.strip()))
        offsets = np.append(0, np.flatnonzero(is_mark[codes]) + 1).astype(np.int32)
        rows = Rows(offsets, codes, items).without_items(is_mark, "")
        items = pc.replace_substring(pc.replace_substring(rows.items, _AFTER_BASKET, "\n"), "\r", self.separator)
        return rows.offsets, rows.codes, items.cast(pa.string())
