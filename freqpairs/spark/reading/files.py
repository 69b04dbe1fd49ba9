"""Have Spark read exactly the files of a scan, where tasks cannot open them. The scan still says what they mean."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from freqpairs.arrays.types import plain_type, with_leaves
from freqpairs.backends.base import Data, T
from freqpairs.conditions.times import Zone
from freqpairs.errors import ArrowCannotRead, RunError, UsageError, excerpt, redact
from freqpairs.io.columns import quoted
from freqpairs.io.files.input_files import HADOOP_COMPRESSIONS, InputFile, Piece
from freqpairs.io.files.scan import Scan, piece_bytes, reading_tasks
from freqpairs.io.typed.orc_times import known_zone, with_times_moved
from freqpairs.kernels.encoding import spans_of
from freqpairs.options import Options
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.failures import plain_errors
from freqpairs.spark.frames import arrow_schema, spark_schema, to_tables
from freqpairs.spark.reading.spans import streamed_pieces
from freqpairs.spark.remote_files import LARGEST_FETCH, changed, escape_glob, too_large
from freqpairs.stages.tuning import Tuning

# With the first two on, Spark would pass over lost data in silence. The third keeps it from reading folders' names.
_STRICT = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false", "recursiveFileLookup": "true"}
# Bytes cross the JVM many times faster than lines or rows, but Spark SQL fetches them only as whole files.
WHOLE_SHARE_OF_TASK = 0.5
# So many tasks may each fetch one file, to work on different pieces of it.
MOST_COPIES = 4
# Each span takes a read on the driver and a task of its own, so smaller files are better fetched whole.
SPAN_SHARE_OF_TASK = 1 / 8


def run_scan(backend: SparkBackend, scan: Scan[T], tuning: Tuning) -> Data[T]:
    """The scan reads each of its pieces from what Spark has fetched of it."""
    by_uri: dict[str, list[Piece]] = {}
    for piece in scan.pieces:
        by_uri.setdefault(piece.file.uri, []).append(piece)
    needed = [own for own in by_uri.values() if any(piece.stop > piece.start for piece in own)]
    # An empty file, or one whose rows were all ruled out, still has its say in the summary.
    unread = [
        piece._replace(file=replace(piece.file, content=b""))
        for own in by_uri.values()
        if all(piece.stop <= piece.start for piece in own)
        for piece in own
    ]
    if not needed:
        return backend.parallelize([unread]).map_partitions(scan.read)
    fetch = _by_bytes if scan.fetch == "bytes" or _are_small(needed, scan, tuning) else _cut_by_spark
    read = (_by_spans(backend, scan, needed, tuning) or fetch(backend, scan, needed, tuning)).map_partitions(scan.read)
    return backend.beside(list(scan.read(iter(unread))), read) if unread else read


def _by_spans(backend: SparkBackend, scan: Scan[Any], files: list[list[Piece]], tuning: Tuning) -> Data[Piece] | None:
    pieces = [piece for own in files for piece in own]
    worth = sum(own[0].file.size for own in files) / (SPAN_SHARE_OF_TASK * tuning.task_bytes)
    are_few = len(pieces) <= worth + 2 * reading_tasks(_weight(pieces), backend, tuning)
    if not (scan.spans and are_few and backend.reads_records):
        return None
    return streamed_pieces(backend, pieces, scan.spans, tuning.block_bytes)


def _are_small(files: list[list[Piece]], scan: Scan[Any], tuning: Tuning) -> bool:
    """Whether each file fits a task, and enough of it is wanted."""
    sizes = [own[0].file.size for own in files]
    return (
        scan.spark_options is None
        and not any(own[0].file.compression in HADOOP_COMPRESSIONS for own in files)
        and max(sizes) <= WHOLE_SHARE_OF_TASK * tuning.task_bytes
        and sum(sizes) <= 2 * _weight(scan.pieces) + tuning.block_bytes
    )


def _by_bytes(backend: SparkBackend, scan: Scan[Any], files: list[list[Piece]], tuning: Tuning) -> Data[Piece]:
    for file in (own[0].file for own in files if own[0].file.size > LARGEST_FETCH):
        raise too_large(file.shown)
    weight = max(1, _weight(scan.pieces))
    tasks = reading_tasks(weight, backend, tuning)
    # For each copy of the files, the pieces that its tasks work on.
    copies: list[dict[tuple[int, str], list[Piece]]] = [{} for _ in range(MOST_COPIES)]
    for own in files:
        count = max(1, min(MOST_COPIES, len(own), round(_weight(own) * tasks / weight)))
        for number in range(count):
            copies[number][_key(own[0].file.size, own[0].file.uri)] = own[number::count]
    sizes = [size for copy in copies for size, _ in copy]
    # Spark closes a task before it overflows, so with no slack it would make one too many.
    session = _session(backend, sum(sizes) // tasks + sum(sizes) // len(sizes) * 3 // 4, records_per_batch=1)
    frames = (
        _read(session, "binaryFile", [own[0].file for own in copy.values()], {}).select(sql.lit(at), "path", "content")
        for at, copy in enumerate(copies)
        if copy
    )

    def with_content(table: pa.Table) -> Iterator[Piece]:
        for number, uri, stored in zip(*table.columns, strict=True):
            content = stored.as_buffer()
            # Releases of Spark differ in whether they escape this path.
            keys = (_key(len(content), spelling) for spelling in (uri.as_py(), unquote(uri.as_py())))
            if not (own := next(filter(None, map(copies[number.as_py()].get, keys)), None)):
                raise changed()
            yield from (piece._replace(file=replace(piece.file, content=content)) for piece in own)

    frame = functools.reduce(lambda one, other: one.union(other), frames)
    return to_tables(backend, frame, tuning.block_bytes).flat_map(with_content)


def _cut_by_spark(backend: SparkBackend, scan: Scan[Any], files: list[list[Piece]], tuning: Tuning) -> Data[Piece]:
    firsts = [own[0] for own in files]
    # Spark must cut no text that the scan has left whole.
    longest = max(-(-own[0].file.size // len(own)) for own in files)
    session = _session(backend, max(longest, piece_bytes(sum(piece.file.size for piece in firsts), backend, tuning)))
    by_lines = scan.fetch == "lines"
    frame, with_data = (_lines if by_lines else _rows)(session, scan, firsts)

    # A path beside every row would be most of the bytes, so a file is told by its size, unless another shares it.
    by_key = {_key(piece.file.size, piece.file.uri): piece for piece in firsts}
    sizes = Counter(size for size, _ in by_key)
    by_key |= {(size, ""): piece for (size, _), piece in by_key.items() if sizes[size] == 1}
    shared = ", ".join(str(size) for size in [-1, *sizes] if sizes[size] != 1)
    place = f"if(file_size IN ({shared}), file_path, '')", "file_size", "file_block_start", "file_block_length"
    frame = frame.selectExpr(*place, *frame.columns[len(_PLACE) :])

    def pieces_of(tables: Iterable[pa.Table]) -> Iterator[Piece]:
        runs = (run for table in tables for run in _runs(table, len(place)))
        for (uri, size, start, length), group in itertools.groupby(runs, lambda run: run[0]):
            if (piece := by_key.get(_key(size, unquote(uri)))) is None:
                raise changed()
            if start and by_lines and piece.is_whole:  # only where the session's own settings hold
                raise UsageError(
                    f"{piece.file.shown} must be read by one task, but Spark cut it. Raise "
                    "spark.sql.files.maxPartitionBytes above its size, or cut it into several files"
                )
            yield with_data(piece._replace(start=start, stop=start + length), (table for _, table in group))

    return to_tables(backend, frame, tuning.block_bytes).map_partitions(pieces_of)


def _session(backend: SparkBackend, task_bytes: int, records_per_batch: int = 10_000) -> SparkSession:
    settings = {
        "files.maxPartitionBytes": task_bytes,
        "files.openCostInBytes": 0,
        "files.minPartitionNum": 1,
        "execution.arrow.maxRecordsPerBatch": records_per_batch,
        # Without these, Spark refuses a whole file for one column of nanoseconds, and takes `a` and `A` for one.
        "legacy.parquet.nanosAsLong": "true",
        "caseSensitive": "true",
    }
    return backend.session_with({f"spark.sql.{key}": value for key, value in settings.items()})


def _weight(pieces: Iterable[Piece]) -> int:
    return sum(piece.weight for piece in pieces)


def inferred(
    backend: SparkBackend, format: str, files: Sequence[InputFile], options: Options
) -> tuple[pa.Schema, dict[str, str]]:
    """The columns as Spark finds them, and the options to read them with."""
    settings = {"mergeSchema": "true", "mode": "DROPMALFORMED" if options.skip_bad_rows else "FAILFAST"}
    settings |= {"timeZone": "UTC"} | dict(options.read_option)
    try:
        with plain_errors():
            if format == "json" and not {"multiline", "linesep"} & {key.lower() for key in settings}:
                _require_one_value_a_line(_read(backend.session, "text", files, {}))
            return arrow_schema(_read(backend.session, format, files, settings).schema), settings
    except RunError as error:
        raise UsageError(f"cannot read {files[0].shown} as {format}. {error}") from None


_PLACE = [f"_metadata.file_{part}" for part in ("path", "size", "block_start", "block_length")]
_Fetched = tuple[DataFrame, Callable[[Piece, Iterator[pa.Table]], Piece]]


def _lines(session: SparkSession, _: Scan[Any], pieces: list[Piece]) -> _Fetched:
    def joined(table: pa.Table) -> bytes:
        data, starts, ends = spans_of(pc.binary_join_element_wise(table.column(0).combine_chunks(), b"", b"\n"))
        return data[starts[0] : ends[-1]].tobytes()

    frame = _read(session, "text", [piece.file for piece in pieces], {})
    frame = frame.selectExpr(*_PLACE, "cast(value as binary) AS line")
    return frame, lambda piece, tables: piece._replace(fetched=map(joined, tables))


def _rows(session: SparkSession, scan: Scan[Any], pieces: list[Piece]) -> _Fetched:
    """Files that store the wanted columns alike are read together. Each such group has columns of its own."""
    groups: dict[bytes, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(_signature(piece), []).append(piece)
    frames = []
    for number, group in enumerate(groups.values()):
        stored = _stored(group[0])
        asked = pa.schema((field.name, plain_type(with_leaves(field.type, _as_spark_reads(scan)))) for field in stored)
        frame = _read(session, scan.format, [piece.file for piece in group], scan.spark_options or {}, asked)
        columns = (sql.col(quoted(name)).alias(f"c{number}_{place}") for place, name in enumerate(stored.names))
        frames.append(frame.select(*_PLACE, *columns))
    numbers = {signature: number for number, signature in enumerate(groups)}

    has_times = any("timestamp" in str(kind) for group in groups.values() for kind in _stored(group[0]).types)
    zone = _executors_zone(session) if scan.format == "orc" and has_times else None

    def as_stored(piece: Piece, table: pa.Table) -> pa.Table:
        stored = _stored(piece)
        names = [f"c{numbers[_signature(piece)]}_{place}" for place in range(len(stored))]
        table = table.select(names).rename_columns(stored.names)
        if zone:  # Spark takes ORC's clock times for those of its own zone. This gives back what the file holds.
            by_clock = [each.name for each in stored if scan.spark_options or "tz=" not in str(each.type)]
            table = with_times_moved(table, by_clock, zone.to_local)
        try:
            return table.cast(pa.schema((each.name, with_leaves(each.type, _with_nanoseconds)) for each in stored))
        except pa.ArrowInvalid as error:  # such as a time beyond the years that nanoseconds reach
            raise ArrowCannotRead(f"Arrow cannot hold a value of {piece.file.shown}: {excerpt(error)}") from None

    def with_tables(piece: Piece, tables: Iterator[pa.Table]) -> Piece:
        fetched = (as_stored(piece, table) for table in tables)
        return piece._replace(columns=piece.columns._replace(pruned_rows=0), fetched=fetched)

    return functools.reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames), with_tables


def _executors_zone(session: SparkSession) -> Zone:
    """Spark's ORC reader follows the JVM's zone, and not the session's."""
    [[name]] = session.range(1).selectExpr("java_method('java.time.ZoneId', 'systemDefault')").collect()
    return known_zone(name, "Spark's executors")


def _stored(piece: Piece) -> pa.Schema:
    return piece.columns.selection.stored


def _signature(piece: Piece) -> bytes:
    return bytes(_stored(piece).serialize())


def _is_nanoseconds(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.unit == "ns")


def _as_spark_reads(scan: Scan[Any]) -> Callable[[pa.DataType], pa.DataType]:
    nanoseconds = pa.int64() if scan.format == "parquet" else pa.timestamp("us", "UTC")
    return lambda leaf: nanoseconds if _is_nanoseconds(leaf) else leaf


def _with_nanoseconds(leaf: pa.DataType) -> pa.DataType:
    return leaf if _is_nanoseconds(leaf) else plain_type(leaf)


def _read(
    session: SparkSession,
    format: str,
    files: Sequence[InputFile],
    options: Mapping[str, str],
    schema: pa.Schema | None = None,
) -> DataFrame:
    for file in files:
        if file.name.startswith(("_", ".")) or ":" in file.name:
            fault = "has a colon" if ":" in file.name else f"starts with '{file.name[0]}'"
            raise UsageError(f"Spark's {format} reader cannot read {file.shown}, as its name {fault}. Rename it")
    reader = session.read.format(format).options(**{**_STRICT, **options})
    reader = reader if schema is None else reader.schema(spark_schema(schema))
    return reader.load([escape_glob(file.uri) for file in files])


def _key(size: int, uri: str) -> tuple[int, str]:
    return size, re.sub(r":/+", ":/", uri, count=1)


def _runs(table: pa.Table, leading: int) -> Iterator[tuple[tuple[Any, ...], pa.Table]]:
    """Cut a table wherever its first columns change. Yields their values, and the other columns."""
    place = [column.combine_chunks() for column in table.columns[:leading]]
    rest = table.select(range(leading, table.num_columns))
    changes = np.logical_or.reduce([np.asarray(pc.not_equal(column[1:], column[:-1])) for column in place])
    for first, stop in itertools.pairwise([0, *(np.flatnonzero(changes) + 1), len(table)] if len(table) else []):
        yield tuple(column[first].as_py() for column in place), rest.slice(first, stop - first)


def _require_one_value_a_line(lines: DataFrame) -> None:
    """Spark reads a line's first value and drops the rest, as where joined files had no last line end."""
    # From the cheapest test to the dearest, as most lines fail the first.
    may_have_two = r"contains(substr(value, 2), '{') AND value RLIKE '[}\\]][\\s,\\x{FEFF}]*[{\\[]'"
    starts_well = "(json_object_keys(value) IS NOT NULL OR json_array_length(value) IS NOT NULL)"
    values = r"json_array_length(concat('[', trim(TRAILING ', \t' FROM value), ']'))"
    crowded = lines.where(f"CASE WHEN {may_have_two} AND NOT {values} <=> 1 THEN {starts_well} END")
    for text, name in crowded.select("value", sql.input_file_name()).head(1):
        raise UsageError(
            f"{redact(name)} has more than one JSON value on a line: {excerpt(text)}. Put each on a line of its own"
        )
