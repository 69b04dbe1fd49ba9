"""Read text files: the driver looks at their first lines, and the workers parse them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import SparkSession

from freqpairs.errors import UsageError
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.columns import Tables, Wanted, find_column
from freqpairs.io.files import InputFile
from freqpairs.io.text import sniff
from freqpairs.io.text.decoding import has_ascii_line_ends, require_text, skip_lines, whole_lines
from freqpairs.io.text.lines import LineParser, without_headers
from freqpairs.io.text.table import TableParser
from freqpairs.io.text.transport import Transport
from freqpairs.options import Options
from freqpairs.stages.rows import Rows
from freqpairs.stages.tuning import Tuning

SAMPLED_FILES = 8


@dataclass
class TextFiles:
    spark: SparkSession
    files: Sequence[InputFile]
    options: Options
    tuning: Tuning
    may_cut: bool

    @cached_property
    def transport(self) -> Transport:
        return Transport(self.spark, self.files, self.tuning, has_ascii_line_ends(self.options.encoding), self.may_cut)

    @property
    def _portable_options(self) -> Options:
        """Parsers go to the workers, and a DataFrame cannot."""
        return replace(self.options, labels=None)

    def lines(self, cleaning: Cleaning) -> tuple[RDD[Rows], dict[str, str]]:
        options = self.options
        samples = [(file, sniff.first_lines(without_headers(self._head(file)))) for file in self._sampled()]
        lines, first = [line for _, sample in samples for line in sample], samples[0][0]
        format = options.format or max((file.format for file in self.files), key=lambda name: name != "text")
        separator = options.separator or sniff.line_separator(lines, format, first.shown)
        if not options.lines:
            sniff.refuse_lists(lines, first.shown)
        if not options.lines and not options.no_header and separator != sniff.WHITE_SPACE:
            file, sample = max(samples, key=lambda each: len(each[1]))
            sniff.refuse_table(sample, separator, file.shown)
        if not options.lines and not options.skip_lines:
            for file, sample in samples:
                sniff.refuse_title(sample, separator, file.shown)
        segment = None
        if options.segment_col:
            names = sorted({name for file in self.files for name in file.partitions})
            if (index := find_column(options.segment_col, names, first.shown)) is None:
                raise UsageError(_needs_columns("--segment-col", first))
            segment = names[index]
        if options.where:
            raise UsageError(_needs_columns("--where", first))
        seen = separator != sniff.WHITE_SPACE and any(separator in line for line in lines)
        parser = LineParser(self._portable_options, separator, seen, segment, cleaning)
        return self.transport.map_pieces(parser), self._details([separator])

    def tables(self, wanted: Wanted) -> Tables:
        parser, headers = TableParser(self._portable_options, wanted, {}), {}
        for file in {file.uri: file for file in (*self._sampled(), *self.transport.cut_files())}.values():
            headers[file.uri] = header = parser.header(file, sniff.first_lines(self._head(file)))
            if header.columns:
                parser.columns(file, header)
        rdd = self.transport.map_pieces(replace(parser, known_headers=headers))
        schema = pa.schema((name, pa.string()) for name in wanted.names)
        details = self._details([header.separator for header in headers.values() if header.columns])
        # Packed rows hold neither the other columns nor each item's text.
        return Tables(rdd, schema, True, self.transport.nbytes // 3, details)

    def column_names(self) -> list[str]:
        file = self._sampled()[0]
        return TableParser(self.options, Wanted(()), {}).header(file, sniff.first_lines(self._head(file))).columns

    def _sampled(self) -> list[InputFile]:
        return [file for file in self.files if file.size][:SAMPLED_FILES] or [self.files[0]]

    def _head(self, file: InputFile) -> bytes:
        head = self.transport.head(file, sniff.SAMPLE_BYTES)
        require_text(head, file, self.options.encoding)
        complete = len(head) < sniff.SAMPLE_BYTES
        chunks = list(whole_lines([head], file, self.options.encoding, complete=complete))
        return b"".join(skip_lines(chunks if complete else chunks[:1], self.options.skip_lines))

    def _details(self, separators: Sequence[str]) -> dict[str, str]:
        names = dict.fromkeys(map(sniff.separator_name, separators))
        return {"separator": " and ".join(names), "encoding": self.options.encoding}


def _needs_columns(option: str, file: InputFile) -> str:
    return (
        f"{option} needs columns, but {file.shown} is read as a basket a line, which has only those of its partition "
        "folders. If it is a table, name its columns with --basket-col and --item-col"
    )
