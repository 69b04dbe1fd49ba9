"""Scan Parquet, ORC and Feather files: each one's footer is read first, and then tasks read groups of its rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from freqpairs.backends.base import Backend
from freqpairs.errors import EmptyInput
from freqpairs.io.cluster import cluster_of
from freqpairs.io.columns import Wanted
from freqpairs.io.files.input_files import InputFile, Piece
from freqpairs.io.files.scan import Fetch, Scan, piece_bytes
from freqpairs.io.files.unpacking import look_into
from freqpairs.io.layouts.times import Clock
from freqpairs.io.row_filters import FILTERED
from freqpairs.io.tables import Part
from freqpairs.io.typed.footers import FileColumns, FileDescription, FooterReader, describe_by_schema, read_schema
from freqpairs.io.typed.formats import FORMATS, RowGroup, only_arrow_reads
from freqpairs.io.typed.opening import open_reader
from freqpairs.io.typed.parquet_spans import parquet_spans
from freqpairs.io.typed.projection import common_schema, packed_bytes
from freqpairs.lazy import cached_property
from freqpairs.options import Options
from freqpairs.stages.rows import Counters
from freqpairs.stages.tuning import Tuning

if TYPE_CHECKING:
    from freqpairs.conditions.filter import Filter

# So many bytes of footers in all are handed to the tasks, which then need not parse them again.
FOOTER_BYTES = 16 << 20
_UNLIMITED = 1 << 62


class _SparkReading(NamedTuple):
    """The columns that Spark inferred, and the settings with which it reads them."""

    schema: pa.Schema
    settings: dict[str, str]


@dataclass
class ColumnarFiles:
    """Plans the reading of columnar files. Call `columns` first, and then `scan`.

    It also serves the formats and the `--read-option`s that only Spark knows. Spark then says what the columns are.
    """

    files: Sequence[InputFile]
    format: str
    options: Options
    tuning: Tuning
    backend: Backend

    def __post_init__(self) -> None:
        self.details: dict[str, str] = {}
        self._descriptions: list[FileDescription] = []

    def schema(self) -> pa.Schema:
        """All the columns of the first file."""
        if self._spark_reading:
            return self._spark_reading.schema
        return look_into(self._nonempty_files[:1], partial(read_schema, self.format), self.backend)[0]

    def columns(self, wanted: Wanted, as_text: Collection[str]) -> pa.Schema:
        """Find the wanted columns in every file, and return one type for each."""
        self._descriptions = [description for description in self._describe_files(wanted) if description]
        if not self._descriptions:
            raise EmptyInput(f"{self._nonempty_files[0].shown} has no rows")
        projections = {each.file.shown: each.columns.projection for each in self._descriptions}
        return common_schema(wanted, projections, as_text)

    def scan(self, wanted: Wanted, schema: pa.Schema, filter: "Filter | None") -> Scan[Part]:
        """Leave out the row groups that the filter or the period rules out, and cut the rest into pieces."""
        fetch: Fetch = "bytes" if only_arrow_reads(self.format) or self.files[0].compression == "zip" else "rows"
        all_local = all(file.local for file in self.files)
        is_fetched_whole = fetch == "bytes" and not all_local
        tests = [] if is_fetched_whole else [test for test in (filter, self._period_clock) if test]
        weights = [_weights_after_pruning(description, schema, tests) for description in self._descriptions]
        pieces, nbytes = self._cut_into_pieces(weights, wanted, schema)
        return Scan(
            self.format,
            pieces,
            partial(_read_pieces, self.format, schema, self.tuning),
            nbytes,
            fetch,
            None if all_local else parquet_spans(pieces, self.tuning),
            self._spark_reading.settings if self._spark_reading else None,
            self._newest_time(schema),
        )

    def _describe_files(self, wanted: Wanted) -> Sequence[FileDescription | None]:
        files = self._nonempty_files
        if not self._spark_reading:
            period_column = self._period_clock.name if self._period_clock else None
            footers = FooterReader(
                self.format, wanted, bool(self.options.where), period_column, FOOTER_BYTES // len(files)
            )
            return look_into(files, footers.describe, self.backend)
        describe = partial(describe_by_schema, self.format, wanted, self._spark_reading.schema)
        if self.format == "orc":  # Each file is opened, to learn its time zone.
            return look_into(files, describe, self.backend)
        return [describe(file, None) for file in files]

    def _cut_into_pieces(
        self, weights_by_file: Sequence[Sequence[int | None]], wanted: Wanted, schema: pa.Schema
    ) -> tuple[list[Piece], int]:
        """Return the pieces, and a guess at the size of their rows once they are packed."""
        total_weight = sum(weight or 0 for weights in weights_by_file for weight in weights)
        piece_weight = piece_bytes(total_weight, self.backend, self.tuning)
        pieces = []
        values = 0
        sizes = dict.fromkeys(wanted.names, 0)
        for (file, columns, groups), weights in zip(self._descriptions, weights_by_file, strict=True):
            # Filling down needs a file's rows in order, and a compressed file can only be unpacked whole.
            limit = _UNLIMITED if self.options.fill_down or file.compression else piece_weight
            pruned_rows = sum(group.rows for group, weight in zip(groups, weights, strict=True) if weight is None)
            for start, stop, weight in _runs_of_groups(weights, limit):
                pieces.append(Piece(file, start, stop, weight, columns._replace(pruned_rows=pruned_rows)))
                pruned_rows = 0
                values += sum(group.values for group in groups[start:stop])
                for name, path in zip(columns.projection.wanted.names, columns.projection.paths, strict=True):
                    if path:
                        sizes[name] += sum(group.sizes[path[0]] for group in groups[start:stop])
        return pieces, packed_bytes(values, schema, list(sizes.values()))

    def _newest_time(self, schema: pa.Schema) -> int | None:
        """The latest time in the statistics, which tells `--last` where to look."""
        clock = self._period_clock
        if not (clock and self.options.last):
            return None
        statistics = (each.statistics(group, schema) for each in self._descriptions for group in each.groups)
        return max((time for ranges in statistics for time in clock.ends(ranges)), default=None)

    @cached_property
    def _period_clock(self) -> Clock | None:
        """The clock, if a period may prune row groups."""
        options = self.options
        # A pruned group might hold the values that the rows below it are filled with.
        if options.fill_down or not (options.since or options.until or options.last):
            return None
        return Clock.of(options)

    @cached_property
    def _nonempty_files(self) -> list[InputFile]:
        """Hive and other writers leave files of no bytes among the parts."""
        files = [file for file in self.files if file.size]
        if not files:
            raise EmptyInput(f"{self.files[0].shown} is empty")
        return files

    @cached_property
    def _spark_reading(self) -> _SparkReading | None:
        """None if Arrow reads the files."""
        if self.options.read_option:
            need = "--read-option"
        elif self.format not in FORMATS:
            need = f"the format {self.format}"
        elif self.tuning.spark_reads and not only_arrow_reads(self.format):
            need = f"a reader for {self.format} that Arrow cannot read"
        else:
            return None
        cluster = cluster_of(self.backend, need)
        return _SparkReading(*cluster.infer_schema(self.format, self._nonempty_files, self.options))


def _weights_after_pruning(
    description: FileDescription, schema: pa.Schema, tests: Sequence["Filter | Clock"]
) -> list[int | None]:
    """The weight of each row group, or None for a group whose statistics show that no row of it passes the tests."""
    weights: list[int | None] = []
    for group in description.groups:
        ranges = description.statistics(group, schema)
        is_ruled_out = ranges and not all(test.may_hold(ranges) for test in tests)
        weights.append(None if is_ruled_out else _weight(group))
    return weights


def _weight(group: RowGroup) -> int:
    """About how many bytes the group takes in memory."""
    return max(8 * group.values, sum(group.sizes.values()), group.rows)


def _runs_of_groups(weights: Sequence[int | None], limit: int) -> list[tuple[int, int, int]]:
    """The start, stop and weight of runs of neighbouring groups that were not pruned, each weighing about `limit`.

    If all were pruned there is one empty run, whose piece reports the pruned rows.
    """
    runs = []
    start = total = 0
    for number, weight in enumerate([*weights, None]):
        if weight is None or total + weight // 2 > limit:
            if number > start:
                runs.append((start, number, total))
            start = number + 1 if weight is None else number
            total = 0
        total += weight or 0
    return runs or [(len(weights), len(weights), 0)]


def _read_pieces(format: str, schema: pa.Schema, tuning: Tuning, pieces: Iterator[Piece]) -> Iterator[Part]:
    """This runs in the tasks."""
    for piece in pieces:
        columns: FileColumns = piece.columns
        projection = columns.projection
        if columns.pruned_rows:
            no_rows = projection.take(projection.stored.empty_table(), schema, "")
            yield Part(no_rows, Counters({FILTERED: columns.pruned_rows}))
        for table in piece.fetched or _stored_tables(piece, format, tuning):
            if columns.zone:
                from freqpairs.io.typed.orc_times import with_times_moved

                table = with_times_moved(table, table.column_names, columns.zone.to_instants)
            yield Part(projection.take(table, schema, piece.file.shown), Counters())


def _stored_tables(piece: Piece, format: str, tuning: Tuning) -> Iterator[pa.Table]:
    if piece.stop > piece.start:
        with open_reader(piece.file, format, piece.columns.footer) as reader:
            yield from reader.read(piece.start, piece.stop, piece.columns.projection.stored, tuning)
        piece.file.require_unchanged()
