"""Scan Parquet, ORC and Feather files: each one's footer is read first, and then tasks read groups of its rows."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from freqpairs.arrays.types import plain_type
from freqpairs.backends.base import Backend
from freqpairs.errors import ArrowCannotRead, EmptyInput, UsageError, printable
from freqpairs.io.cluster import cluster_of
from freqpairs.io.columns import Wanted
from freqpairs.io.files.input_files import InputFile, Piece
from freqpairs.io.files.scan import Fetch, Scan, piece_bytes
from freqpairs.io.files.unpacking import look_into, opened, unpacked
from freqpairs.io.layouts.times import Clock
from freqpairs.io.row_filters import FILTERED
from freqpairs.io.tables import Part
from freqpairs.io.typed.formats import FORMATS, Feather, Group, Orc, Parquet
from freqpairs.io.typed.parquet_spans import parquet_spans
from freqpairs.io.typed.projection import Projection, common_schema, packed_bytes
from freqpairs.lazy import cached_property
from freqpairs.options import Options
from freqpairs.stages.rows import Counters
from freqpairs.stages.tuning import Tuning

if TYPE_CHECKING:
    from freqpairs.conditions.filter import Filter
    from freqpairs.conditions.pruning import Range
    from freqpairs.conditions.times import Zone

# So many bytes of footers in all are handed to the tasks, which then need not parse them again.
FOOTER_BYTES = 16 << 20
# Arrow says these of valid files. Its other errors mean damage, which Spark, as it checks less, might read as data.
_ARROW_LACKS = re.compile(
    r"(?i)not (yet )?(implemented|supported)|unsupported|out of range for nanosecond|time zone file|logical type|"
    r"map keys must|exceeded size limit"
)


class FileColumns(NamedTuple):
    """What the scan knows of a file, and a task gets as its piece's `columns`."""

    selection: Projection
    footer: Any = None
    pruned_rows: int = 0
    zone: "Zone | None" = None  # of the clock by which the file gives its times, if that is not UTC


@dataclass
class ColumnarFiles:
    """Also for the formats and the `--read-option`s that only Spark knows. It then says what the columns are."""

    files: Sequence[InputFile]
    format: str
    options: Options
    tuning: Tuning
    backend: Backend

    def __post_init__(self) -> None:
        self.details: dict[str, str] = {}
        self._described: list[tuple[InputFile, FileColumns, list[Group]]] = []

    def schema(self) -> pa.Schema:
        if self._by_spark:
            return self._by_spark[0]
        return look_into(self._filled[:1], partial(_schema_of, self.format), self.backend)[0]

    def columns(self, wanted: Wanted, as_text: Collection[str]) -> pa.Schema:
        files, options = self._filled, self.options
        if self._by_spark:
            describe = partial(_as_spark_says, self.format, wanted, self._by_spark[0])
            if self.format == "orc":
                described = look_into(files, describe, self.backend)
            else:
                described = [describe(file, None) for file in files]
        else:
            timed = options.time_col if self._has_period else None
            footers = _Footers(self.format, wanted, bool(options.where), timed, FOOTER_BYTES // len(files))
            described = look_into(files, footers.describe, self.backend)
        # A file with no rows may have any columns.
        self._described = [(file, *each) for file, each in zip(files, described, strict=True) if each]
        if not self._described:
            raise EmptyInput(f"{files[0].shown} has no rows")
        return common_schema(wanted, {file.shown: found.selection for file, found, _ in self._described}, as_text)

    def scan(self, wanted: Wanted, schema: pa.Schema, filter: "Filter | None") -> Scan[Part]:
        fetch: Fetch = "bytes" if self.format == "feather" or self.files[0].compression == "zip" else "rows"
        is_read_whole = fetch == "bytes" and not all(file.local for file in self.files)
        clock = Clock.of(self.options) if self._has_period else None
        tests, newest = [test for test in (filter, clock) if test and not is_read_whole], None
        ranges = [[_ranges(group, found.selection, schema) for group in groups] for _, found, groups in self._described]
        kept = [
            [
                _weight(group) if not known or all(test.may_hold(known) for test in tests) else None
                for group, known in zip(groups, own, strict=True)
            ]
            for (_, _, groups), own in zip(self._described, ranges, strict=True)
        ]
        if clock and self.options.last:
            newest = max((end for own in ranges for known in own for end in clock.ends(known)), default=None)
        total = sum(weight or 0 for weights in kept for weight in weights)
        most = 1 << 62 if self.options.fill_down else piece_bytes(total, self.backend, self.tuning)
        pieces, values, sizes = [], 0, dict.fromkeys(wanted.names, 0)
        for (file, found, groups), weights in zip(self._described, kept, strict=True):
            pruned = sum(group.rows for group, weight in zip(groups, weights, strict=True) if weight is None)
            for start, stop, weight in _runs(weights, 1 << 62 if file.compression else most):
                pieces.append(Piece(file, start, stop, weight, found._replace(pruned_rows=pruned)))
                pruned, values = 0, values + sum(group.values for group in groups[start:stop])
                for name, path in zip(found.selection.wanted.names, found.selection.paths, strict=True):
                    sizes[name] += sum(group.sizes[path[0]] for group in groups[start:stop]) if path else 0
        read = partial(_read, self.format, schema, self.tuning)
        nbytes = packed_bytes(values, schema, list(sizes.values()))
        spans = None if all(file.local for file in self.files) else parquet_spans(pieces, self.tuning)
        return Scan(self.format, pieces, read, nbytes, fetch, spans, self._by_spark and self._by_spark[1], newest)

    @property
    def _has_period(self) -> bool:
        """Whether it may prune. A pruned group of rows may hold what those below it are filled with."""
        options = self.options
        return bool((options.since or options.until or options.last) and not options.fill_down)

    @cached_property
    def _filled(self) -> list[InputFile]:
        """Hive and others leave parts of no bytes."""
        if filled := [file for file in self.files if file.size]:
            return filled
        raise EmptyInput(f"{self.files[0].shown} is empty")

    @cached_property
    def _by_spark(self) -> tuple[pa.Schema, dict[str, str]] | None:
        if self.options.read_option:
            need = "--read-option"
        elif self.format not in FORMATS:
            need = f"the format {self.format}"
        elif self.tuning.spark_reads and self.format != "feather":
            need = f"a reader for {self.format} that Arrow cannot read"
        else:
            return None
        return cluster_of(self.backend, need).infer_schema(self.format, self._filled, self.options)


_Described = tuple[FileColumns, list[Group]] | None


@dataclass(frozen=True)
class _Footers:
    format: str
    wanted: Wanted
    is_filtered: bool
    timed: str | None  # the column that a period may prune by
    largest_kept: int  # bytes
    _known: dict[Any, tuple[Projection, list[pa.Field]]] = field(default_factory=dict)  # most files share a schema

    def describe(self, file: InputFile, backend: Backend | None) -> _Described:
        own = self.wanted.without(file.partitions)
        with _open(file, self.format, backend=backend) as stored:
            schema = stored.schema
            if stored.is_empty:
                return None
            key = own, schema.serialize().to_pybytes()
            selection, ranged = self._known.get(key) or self._known.setdefault(key, self._select(own, schema, file))
            footer = stored.footer if stored.footer_bytes <= self.largest_kept else None
            groups = stored.groups(selection.stored.names, ranged)
        return FileColumns(selection, footer, zone=_zone(self.format, selection, file, backend)), groups

    def _select(self, own: Wanted, schema: pa.Schema, file: InputFile) -> tuple[Projection, list[pa.Field]]:
        """The columns to read, and those whose statistics may prune."""
        selection = Projection.of(own, schema, file.shown)
        # Statistics of nanoseconds would have to be cut as the values are, but those of --time-col are never cut.
        timed = dict(zip(own.names, selection.paths, strict=True)).get(self.timed or "")
        return selection, [
            pa.field(each.name, plain_type(each.type))
            for each in selection.stored
            if not pa.types.is_nested(each.type)
            and each.name not in selection.periods  # Their statistics are of numbers, but they are read as text.
            and ((each.name,) == timed or (self.is_filtered and "[ns" not in str(each.type)))
        ]


def _as_spark_says(
    format: str, wanted: Wanted, schema: pa.Schema, file: InputFile, backend: Backend | None
) -> _Described:
    selection = Projection.of(wanted.without(file.partitions), schema, file.shown)
    found = FileColumns(selection, zone=_zone(format, selection, file, backend))
    return found, [Group(1, file.size // 4, dict.fromkeys(selection.stored.names, 0))]


def _zone(format: str, selection: Projection, file: InputFile, backend: Backend | None) -> "Zone | None":
    if format != "orc" or not any("timestamp" in str(kind) for kind in selection.stored.types):
        return None
    from freqpairs.io.typed.orc_times import spark_writer_zone

    with _source(file, format, backend) as source:
        return spark_writer_zone(source, file.shown)


def _schema_of(format: str, file: InputFile, backend: Backend | None) -> pa.Schema:
    with _open(file, format, backend=backend) as stored:
        return stored.schema


def _weight(group: Group) -> int:
    return max(8 * group.values, sum(group.sizes.values()), group.rows)


def _ranges(group: Group, selection: Projection, schema: pa.Schema) -> "dict[str, Range]":
    """The group's statistics, by the wanted names."""
    if not group.ranges:
        return {}
    columns = zip(selection.wanted.names, selection.paths, selection.types, strict=True)
    return {
        name: group.ranges[path[0]]
        for name, path, kind in columns
        if len(path) == 1 and path[0] in group.ranges and kind == schema.field(name).type
    }


def _runs(weights: Sequence[int | None], most: int) -> Iterator[tuple[int, int, int]]:
    """Cut the groups that have a weight into runs of about `most`. There is always one, if only an empty one."""
    start, total, is_first = 0, 0, True
    for number, weight in enumerate([*weights, None]):
        if weight is None or total + weight // 2 > most:
            if number > start or (is_first and number == len(weights)):
                yield start, number, total
                is_first = False
            start, total = min(number + (weight is None), len(weights)), 0
        total += weight or 0


def _read(format: str, schema: pa.Schema, tuning: Tuning, pieces: Iterator[Piece]) -> Iterator[Part]:
    for piece in pieces:
        selection, footer, pruned_rows, zone = piece.columns
        if pruned_rows:
            yield Part(selection.take(selection.stored.empty_table(), schema, ""), Counters({FILTERED: pruned_rows}))
        for table in piece.fetched or _tables(piece, format, footer, tuning):
            if zone:
                from freqpairs.io.typed.orc_times import with_times_moved

                table = with_times_moved(table, table.column_names, zone.to_instants)
            yield Part(selection.take(table, schema, piece.file.shown), Counters())


def _tables(piece: Piece, format: str, footer: Any, tuning: Tuning) -> Iterator[pa.Table]:
    if piece.stop > piece.start:
        with _open(piece.file, format, footer) as stored:
            yield from stored.read(piece.start, piece.stop, piece.columns.selection.stored, tuning)
        piece.file.require_unchanged()


@contextlib.contextmanager
def _open(
    file: InputFile, format: str, footer: Any = None, backend: Backend | None = None
) -> Iterator[Parquet | Orc | Feather]:
    with _source(file, format, backend) as source:
        yield FORMATS[format](source, footer)


@contextlib.contextmanager
def _source(file: InputFile, format: str, backend: Backend | None) -> Iterator[pa.NativeFile]:
    """The file's bytes. What Arrow raises while they are open becomes an error of ours."""
    try:
        with contextlib.ExitStack() as stack:
            if file.compression:
                source = pa.BufferReader(b"".join(unpacked(stack.enter_context(opened(file, backend)), file, 1 << 24)))
            elif file.content is not None:
                source = file.content if isinstance(file.content, pa.NativeFile) else pa.BufferReader(file.content)
            elif backend:
                source = pa.PythonFile(stack.enter_context(opened(file, backend)), "r")
            else:
                file.require_unchanged()
                source = pa.OSFile(os.fsencode(file.local or ""))
            with source:
                yield source
    except MemoryError:
        raise
    except (OSError, pa.ArrowException) as error:
        reason = f"{file.shown} as {format}: {printable(str(error))}"
        is_lack = isinstance(error, pa.ArrowNotImplementedError) or _ARROW_LACKS.search(str(error))
        if is_lack and format != "feather" and not file.compression:
            raise ArrowCannotRead(f"Arrow cannot read {reason}") from None
        raise UsageError(f"cannot read {reason}. Copy or write it again") from None
