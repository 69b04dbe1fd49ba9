"""Scan text files: the driver looks at their first lines, and the tasks parse them."""

import logging
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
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
    """The reader of text files, which scans them as a basket a line or as a table."""

    files: Sequence[InputFile]
    options: Options
    tuning: Tuning
    backend: Backend

    def __post_init__(self) -> None:
        if self.options.read_option:
            raise UsageError("--read-option is for Spark's sources; text has --separator, --encoding and --quoting")
        self.details: dict[str, str] = {}

    def scan_lines(self, cleaning: Cleaning) -> Scan[Rows]:
        """Plan to read the files as a basket a line."""
        options = self.options
        first_file = self._sampled[0]
        heads = look_into(self._sampled, partial(_head, options), self.backend)
        samples = [sniff.first_lines(without_headers(start)) for start in heads]
        lines = [line for sample in samples for line in sample]
        format = options.format or next((file.format for file in self.files if file.format != "text"), "text")

        if not options.lines:
            for file, sample in zip(self._sampled, samples, strict=True):
                refuse_declarations(sample, file.shown)
        separator = options.separator or line_separator(lines, format, first_file.shown)
        if not options.lines:
            longest = max(samples, key=len)
            for file, sample in zip(self._sampled, samples, strict=True):
                refuse_misread(sample, separator, options, file.shown, all_rules=sample is longest)
        self._show_first_basket(lines, separator)
        if options.segment_col and not any(partition_of(options.segment_col, file.partitions) for file in self.files):
            raise needs_columns("--segment-col", first_file)

        separator_seen = separator != WHITE_SPACE and any(separator in line for line in lines)
        self._describe([separator])
        parser = LineParser(options, separator, separator_seen, cleaning, self.tuning.block_bytes)
        return Scan(format, self._pieces, parser, self._nbytes // 2, *line_fetch(self.files, options.encoding))

    def _show_first_basket(self, lines: Sequence[str], separator: str) -> None:
        """A person at a terminal may see a mistake that no rule does. A run that starts again has shown it already."""
        if not (sys.stderr and sys.stderr.isatty()) or self.tuning.no_guesses:
            return
        baskets = Sample(lines[:20], separator, self.options).grid
        if baskets:
            items = [cell for cell in baskets[0] if cell]
            logging.getLogger("freqpairs").info("the first basket is %s", listed(items, 8))

    def schema(self) -> pa.Schema:
        """All the columns of the first file."""
        parser = TableParser(self.options, Wanted(()), 0)
        [header] = look_into(self._sampled[:1], partial(_header, parser), self.backend)
        return pa.schema((name, pa.string()) for name in header.columns)

    def columns(self, wanted: Wanted, as_text: Collection[str]) -> pa.Schema:
        return pa.schema((name, pa.string()) for name in wanted.names)

    def scan(self, wanted: Wanted, schema: pa.Schema, _: object) -> Scan[Part]:
        """Plan to read the files as a table.

        The driver finds the headers of the sampled files and of those that are cut into pieces. The tasks find the
        others by the same rule, as the driver would take too long over a million files.
        """
        parser = TableParser(self.options, wanted, self.tuning.block_bytes)
        cut = (piece.file for piece in self._pieces if not piece.is_whole)
        files = {file.uri: file for file in (*self._sampled, *cut)}
        headers = dict(zip(files, look_into([*files.values()], partial(_header, parser), self.backend), strict=True))
        for uri, header in headers.items():
            if header.columns:
                parser.columns(files[uri], header)
        self._describe([header.separator for header in headers.values() if header.columns])
        pieces = [piece._replace(columns=headers.get(piece.file.uri)) for piece in self._pieces]
        # Packed rows are much smaller than the text, as they hold codes, and only for the wanted columns.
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
        """Record for the summary how the text is read."""
        names = dict.fromkeys(map(separator_name, separators))
        self.details = {"separator": " and ".join(names), "encoding": self.options.encoding}


def _head(options: Options, file: InputFile, backend: Backend | None) -> bytes:
    """A file's first lines. A short read comes first, as it usually holds enough of them."""
    for size in (sniff.SAMPLE_BYTES // 8, sniff.SAMPLE_BYTES):
        start = head(size, file, backend)
        complete = len(start) < size
        line_count = start.count(b"\n") - start.count(b"\n@")  # SPMF's header lines are dropped later.
        if complete or line_count > sniff.SAMPLE_LINES + options.skip_lines:
            break
    require_text(start, file, options.encoding)
    chunks = list(whole_lines([start], file, options.encoding, complete=complete))
    if not complete:
        chunks = chunks[:1]  # A second chunk would be the line that the read cut short.
    return b"".join(skip_lines(chunks, options.skip_lines))


def _header(parser: TableParser, file: InputFile, backend: Backend | None) -> sniff.Header:
    return parser.header(file, sniff.first_lines(_head(parser.options, file, backend)))


def needs_columns(option: str, file: InputFile) -> UsageError:
    return UsageError(
        f"{option} needs columns, but {file.shown} is read as a basket a line, which has only those of its partition "
        "folders. If it is a table, name its columns with --basket-col and --item-col"
    )
