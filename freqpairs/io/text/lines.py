"""Parse text that has a basket on each line."""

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
from freqpairs.kernels.scans import has_byte, is_ascii
from freqpairs.kernels.tokens import split_lines, without_first_cells
from freqpairs.options import Options
from freqpairs.stages.rows import Counters, Rows

# Files from the SPMF library may name their items in lines like these.
_SPMF_HEADER = re.compile(rb"^(?:@CONVERTED_FROM_|@ITEM=).*\n", re.MULTILINE)
# A line that marks the end of a basket. No text can be mistaken for it, as UTF-8 has no byte 255.
_AFTER_BASKET = b"\n\xff\n"
# A first line like `sep=;` tells Excel the separator.
_SEPARATOR_HINT = re.compile(rb'"?sep=."?\n')
# White space outside ASCII, such as a web page's no-break spaces, and those between the words of a Japanese query.
_WIDE_SPACE = re.compile("|".join(space for space in UNICODE_SPACES if not space.isascii()).encode())


def without_headers(chunk: bytes, *, opens_file: bool = True) -> bytes:
    """Drop the lines that other programs write for themselves, which are never baskets."""
    if opens_file and (hint := _SEPARATOR_HINT.match(chunk)):
        chunk = chunk[hint.end() :]
    return _SPMF_HEADER.sub(b"", chunk) if has_byte(chunk, b"@") else chunk


def _basket_lines(chunks: Iterable[bytes], piece: Piece) -> Iterator[bytes]:
    for number, chunk in enumerate(chunks):
        yield without_headers(chunk, opens_file=number == 0 and piece.start == 0)


def _with_plain_spaces(chunk: bytes) -> bytes:
    """Turn unusual white space into spaces, so that the parsers for quoted and unquoted text split alike."""
    for space in (b"\v", b"\f"):
        if has_byte(chunk, space):
            chunk = chunk.replace(space, b" ")
    return chunk if is_ascii(chunk) else _WIDE_SPACE.sub(b" ", chunk)


@dataclass(frozen=True)
class LineParser:
    """Turns pieces of files into baskets. It is sent to the tasks, and runs there."""

    options: Options
    separator: str
    separator_seen: bool  # If the first lines held no separator, `separator` is only the format's default.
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
        """The value of the partition folder that --segment-col names."""
        if not self.options.segment_col:
            return None
        folder = partition_of(self.options.segment_col, piece.file.partitions)
        return None if folder is None else piece.file.partitions[folder]

    def _blocks(self, pieces: Iterable[Piece], quoting: Quoting) -> Iterator[tuple[bytes, Counters]]:
        """Yield blocks of whole records. Small files are joined, as each block costs the stages some time."""
        pending: list[bytes] = []
        pending_bytes = 0
        counters = Counters()
        for piece in pieces:
            bad_rows = BadRows(piece, self.options.skip_bad_rows, counters)
            for chunk in quoting.records(self._chunks(piece), bad_rows):
                pending.append(chunk)
                pending_bytes += len(chunk)
                if pending_bytes > 0.75 * self.block_bytes:
                    yield b"".join(pending), bad_rows.take()
                    pending = []
                    pending_bytes = 0
                    counters = bad_rows.counters
        if pending:
            yield b"".join(pending), counters

    def _chunks(self, piece: Piece) -> Iterator[bytes]:
        """The piece's basket lines, in chunks, with a separator of one byte."""
        chunks = whole_lines(blocks_of(piece, self.block_bytes), piece.file, self.options.encoding)
        chunks = _basket_lines(skip_lines(chunks, self.options.skip_lines, piece), piece)
        if self.separator == WHITE_SPACE:
            chunks = map(_with_plain_spaces, chunks)
        if not self.options.separator:
            chunks = self._with_separator_checked(piece, chunks)
        return delimited(chunks, self.separator, piece.file)

    def _with_separator_checked(self, piece: Piece, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """The separator was guessed from a sample. Stop if another file, or a later line, has a different one."""
        rivals = [each for each in SEPARATORS if each != self.separator]
        for number, chunk in enumerate(chunks):
            opens_file = number == 0 and piece.start == 0
            if opens_file or not self.separator_seen:
                for rival in rivals:
                    if has_byte(chunk, rival.encode()):
                        position = chunk.find(rival.encode())
                        start = 0 if self.separator_seen else chunk.rfind(b"\n", 0, position) + 1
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
        """Return where each basket starts, the codes of its items, and the items that the codes stand for."""
        delimiters = b" \t" if self.separator == WHITE_SPACE else delimiter_for(self.separator).encode()
        if self.options.skip_cols:
            chunk = without_first_cells(chunk, delimiters, self.options.skip_cols, quoted=quoting.applies_to(chunk))
        return self._parse_quoted(chunk) if quoting.applies_to(chunk) else split_lines(chunk, delimiters)

    def _parse_quoted(self, chunk: bytes) -> tuple[Array, Array, pa.Array]:
        """Parse with Arrow, which refuses ragged rows. So it is given one column: an item a line, and a mark after
        each basket.

        Each separator becomes a carriage return, and each newline the mark. Decoded text holds neither, so those that
        land inside quotes can be changed back.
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
