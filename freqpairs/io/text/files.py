"""Scan text files: the driver looks at their first lines, and the tasks parse them."""

import logging
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from freqpairs.backends.base import Backend
from freqpairs.errors import UsageError
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.columns import Wanted, listed, partition_of
from freqpairs.io.files.input_files import InputFile, Piece
from freqpairs.io.files.scan import Scan
from freqpairs.io.files.unpacking import head, look_into
from freqpairs.io.tables import Part
from freqpairs.io.text import sniff
from freqpairs.io.text.decoding import require_text, skip_lines, whole_lines
from freqpairs.io.text.lines import LineParser, without_headers
from freqpairs.io.text.misreads import Sample, refuse_declarations, refuse_misread
from freqpairs.io.text.pieces import SAMPLED_FILES, cut_at_lines, line_fetch
from freqpairs.io.text.separators import WHITE_SPACE, line_separator, separator_name
from freqpairs.io.text.table import TableParser
from freqpairs.lazy import cached_property
from freqpairs.options import Options
from freqpairs.stages.rows import Rows
from freqpairs.stages.tuning import Tuning


@dataclass
class TextFiles:
    files: Sequence[InputFile]
    options: Options
    tuning: Tuning
    backend: Backend

    def __post_init__(self) -> None:
        if self.options.read_option:
            raise UsageError("--read-option is for Spark's sources; text has --separator, --encoding and --quoting")
        self.options = replace(self.options, labels=None)  # parsers go to the tasks, and a DataFrame cannot
        self.details: dict[str, str] = {}

    def scan_lines(self, cleaning: Cleaning) -> Scan[Rows]:
        options = self.options
        heads = zip(self._sampled, look_into(self._sampled, partial(_head, options), self.backend), strict=True)
        samples = [(file, sniff.first_lines(without_headers(start))) for file, start in heads]
        lines, first = [line for _, sample in samples for line in sample], samples[0][0]
        format = options.format or max((file.format for file in self.files), key=lambda name: name != "text")
        checked = [] if options.lines else samples
        for file, sample in checked:
            refuse_declarations(sample, file.shown)
        separator = options.separator or line_separator(lines, format, first.shown)
        longest = max(samples, key=lambda each: len(each[1]))[0]
        for file, sample in checked:
            refuse_misread(sample, separator, options, file.shown, whole=file is longest)
        if sys.stderr and sys.stderr.isatty() and not self.tuning.no_guesses:  # a person sees what no rule does
            for cells in Sample(lines[:20], separator, options).grid[:1]:
                logging.getLogger("freqpairs").info("the first basket is %s", listed([*filter(None, cells)], 8))
        if options.segment_col and not any(partition_of(options.segment_col, file.partitions) for file in self.files):
            raise needs_columns("--segment-col", first)
        seen = separator != WHITE_SPACE and any(separator in line for line in lines)
        self._describe([separator])
        parser = LineParser(options, separator, seen, cleaning, self.tuning.block_bytes)
        return Scan(format, self._pieces, parser, self._nbytes // 2, *line_fetch(self.files, options.encoding))

    def schema(self) -> pa.Schema:
        parser = TableParser(self.options, Wanted(()), 0)
        [header] = look_into(self._sampled[:1], partial(_header, parser), self.backend)
        return pa.schema((name, pa.string()) for name in header.columns)

    def columns(self, wanted: Wanted, as_text: Collection[str]) -> pa.Schema:
        return pa.schema((name, pa.string()) for name in wanted.names)

    def scan(self, wanted: Wanted, schema: pa.Schema, _: object) -> Scan[Part]:
        """A task finds the header of a whole file itself, by the same rule, as a million files would take too long."""
        parser = TableParser(self.options, wanted, self.tuning.block_bytes)
        cut = (piece.file for piece in self._pieces if not piece.is_whole)
        files = {file.uri: file for file in (*self._sampled, *cut)}
        headers = dict(zip(files, look_into([*files.values()], partial(_header, parser), self.backend), strict=True))
        for uri, header in headers.items():
            if header.columns:
                parser.columns(files[uri], header)
        self._describe([header.separator for header in headers.values() if header.columns])
        pieces = [piece._replace(columns=headers.get(piece.file.uri)) for piece in self._pieces]
        # Packed rows hold neither the other columns nor each item's text.
        return Scan("csv", pieces, parser, self._nbytes // 3, *line_fetch(self.files, self.options.encoding))

    @cached_property
    def _pieces(self) -> list[Piece]:
        may_cut = not (self.tuning.no_guesses or self.options.fill_down)
        return cut_at_lines(self.files, self.options.encoding, self.tuning, self.backend, may_cut=may_cut)

    @property
    def _nbytes(self) -> int:
        return sum(piece.weight for piece in self._pieces)

    @cached_property
    def _sampled(self) -> list[InputFile]:
        return [file for file in self.files if file.size][:SAMPLED_FILES] or [self.files[0]]

    def _describe(self, separators: Sequence[str]) -> None:
        names = dict.fromkeys(map(separator_name, separators))
        self.details = {"separator": " and ".join(names), "encoding": self.options.encoding}


def _head(options: Options, file: InputFile, backend: Backend | None) -> bytes:
    """A file's first lines. A small part of the largest sample mostly holds all that are looked at."""
    for size in (sniff.SAMPLE_BYTES // 8, sniff.SAMPLE_BYTES):
        start = head(size, file, backend)
        complete = len(start) < size
        if complete or start.count(b"\n") - start.count(b"\n@") > sniff.SAMPLE_LINES + options.skip_lines:
            break
    require_text(start, file, options.encoding)
    chunks = list(whole_lines([start], file, options.encoding, complete=complete))
    return b"".join(skip_lines(chunks if complete else chunks[:1], options.skip_lines))


def _header(parser: TableParser, file: InputFile, backend: Backend | None) -> sniff.Header:
    return parser.header(file, sniff.first_lines(_head(parser.options, file, backend)))


def needs_columns(option: str, file: InputFile) -> UsageError:
    return UsageError(
        f"{option} needs columns, but {file.shown} is read as a basket a line, which has only those of its partition "
        "folders. If it is a table, name its columns with --basket-col and --item-col"
    )
