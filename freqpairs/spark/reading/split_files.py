"""Have Spark SQL split files among the tasks, and parse them into lines or rows. Files of any size can cross so."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from freqpairs.arrays.types import plain_type, with_leaves
from freqpairs.backends.base import Data
from freqpairs.conditions.times import Zone
from freqpairs.errors import ArrowCannotRead, UsageError, excerpt
from freqpairs.io.columns import quoted
from freqpairs.io.files.input_files import Piece
from freqpairs.io.files.scan import Scan, piece_bytes
from freqpairs.io.typed.orc_times import known_zone, with_times_moved
from freqpairs.kernels.encoding import spans_of
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.frames import to_tables
from freqpairs.spark.reading.file_reader import file_key, read_files, reading_session
from freqpairs.spark.remote_files import file_changed
from freqpairs.stages.tuning import Tuning

# These columns tell which split of which file a row came from.
_ORIGIN = [f"_metadata.file_{field}" for field in ("path", "size", "block_start", "block_length")]


class _Query(NamedTuple):
    """How Spark reads the files, and how its rows become the data of a piece."""

    frame: DataFrame  # It starts with the columns of `_ORIGIN`.
    fill: Callable[[Piece, Iterator[pa.Table]], Piece]


def fetch_split(backend: SparkBackend, scan: Scan[Any], files: list[list[Piece]], tuning: Tuning) -> Data[Piece]:
    """`files` has the pieces of each file. They are replaced by a piece for each of Spark's splits."""
    # The first piece of each file is the model for its new pieces.
    models = [pieces[0] for pieces in files]
    # Spark's splits must be no shorter than the pieces, or it would cut a text that the scan has left whole.
    longest_piece = max(math.ceil(pieces[0].file.size / len(pieces)) for pieces in files)
    usual_bytes = piece_bytes(sum(piece.file.size for piece in models), backend, tuning)
    session = reading_session(backend, max(longest_piece, usual_bytes))
    by_lines = scan.fetch == "lines"
    frame, fill = _lines_query(session, models) if by_lines else _rows_query(session, scan, models)

    # A path beside every row would be most of the bytes, so a file is known by its size, unless another shares that.
    model_of = {file_key(piece.file.size, piece.file.uri): piece for piece in models}
    files_of_size = Counter(size for size, _ in model_of)
    model_of |= {(size, ""): piece for (size, _), piece in model_of.items() if files_of_size[size] == 1}
    shared_sizes = [str(size) for size, count in files_of_size.items() if count > 1]
    path = f"if(file_size IN ({', '.join(shared_sizes)}), file_path, '')" if shared_sizes else "''"
    frame = frame.selectExpr(f"{path} AS file_path", *frame.columns[1:])

    def pieces_of(tables: Iterable[pa.Table]) -> Iterator[Piece]:
        runs = (run for table in tables for run in _runs(table, len(_ORIGIN)))
        for (uri, size, start, length), group in itertools.groupby(runs, lambda run: run[0]):
            model = model_of.get(file_key(size, unquote(uri)))
            if model is None:
                raise file_changed()
            # This can happen only on Spark Connect, where the session's own size of a split holds.
            if start and by_lines and model.is_whole:
                raise UsageError(
                    f"{model.file.shown} must be read by one task, but Spark split it. Raise "
                    "spark.sql.files.maxPartitionBytes above its size, or cut it into several files"
                )
            yield fill(model._replace(start=start, stop=start + length), (table for _, table in group))

    return to_tables(backend, frame, tuning.block_bytes).map_partitions(pieces_of)


def _runs(table: pa.Table, leading: int) -> Iterator[tuple[tuple[Any, ...], pa.Table]]:
    """Cut a table wherever its `leading` columns change. Yields their values, and the other columns."""
    if len(table) == 0:
        return
    keys = [column.combine_chunks() for column in table.columns[:leading]]
    rest = table.select(range(leading, table.num_columns))
    changes = np.logical_or.reduce([np.asarray(pc.not_equal(column[1:], column[:-1])) for column in keys])
    for start, stop in itertools.pairwise([0, *(np.flatnonzero(changes) + 1), len(table)]):
        yield tuple(column[start].as_py() for column in keys), rest.slice(start, stop - start)


def _lines_query(session: SparkSession, pieces: list[Piece]) -> _Query:
    """Read text as lines, which a task joins again into blocks of bytes."""

    def joined(table: pa.Table) -> bytes:
        data, starts, ends = spans_of(pc.binary_join_element_wise(table.column(0).combine_chunks(), b"", b"\n"))
        return data[starts[0] : ends[-1]].tobytes()

    def fill(piece: Piece, tables: Iterator[pa.Table]) -> Piece:
        return piece._replace(fetched=map(joined, tables))

    lines = read_files(session, "text", [piece.file for piece in pieces])
    return _Query(lines.selectExpr(*_ORIGIN, "cast(value as binary) AS line"), fill)


def _rows_query(session: SparkSession, scan: Scan[Any], pieces: list[Piece]) -> _Query:
    """Read typed files as rows. Those that store the wanted columns alike are a group, with columns of its own."""
    groups: dict[bytes, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(_schema_key(piece), []).append(piece)
    frames = []
    aliases: dict[bytes, list[str]] = {}
    for number, (key, group) in enumerate(groups.items()):
        stored = _stored_schema(group[0])
        aliases[key] = [f"c{number}_{index}" for index in range(len(stored))]
        files = [piece.file for piece in group]
        frame = read_files(session, scan.format, files, scan.spark_options, _as_spark_reads(stored, scan.format))
        columns = [sql.col(quoted(name)).alias(alias) for name, alias in zip(stored.names, aliases[key], strict=True)]
        frames.append(frame.select(*_ORIGIN, *columns))

    zone = None
    if scan.format == "orc":
        types = (field.type for group in groups.values() for field in _stored_schema(group[0]))
        if any("timestamp" in str(column_type) for column_type in types):
            zone = _executors_zone(session)

    def as_stored(piece: Piece, table: pa.Table) -> pa.Table:
        stored = _stored_schema(piece)
        table = table.select(aliases[_schema_key(piece)]).rename_columns(stored.names)
        if zone:
            # Spark takes ORC's clock times for those of its own zone. This gives back what the file holds.
            clock_times = [field.name for field in stored if scan.spark_options or "tz=" not in str(field.type)]
            table = with_times_moved(table, clock_times, zone.to_local)
        plain = pa.schema((field.name, with_leaves(field.type, _plain_but_for_nanoseconds)) for field in stored)
        try:
            return table.cast(plain)
        except pa.ArrowInvalid as error:  # A time may lie beyond the years that nanoseconds reach.
            raise ArrowCannotRead(f"Arrow cannot hold a value of {piece.file.shown}: {excerpt(error)}") from None

    def fill(piece: Piece, tables: Iterator[pa.Table]) -> Piece:
        fetched = (as_stored(piece, table) for table in tables)
        return piece._replace(columns=piece.columns._replace(pruned_rows=0), fetched=fetched)

    return _Query(functools.reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames), fill)


def _executors_zone(session: SparkSession) -> Zone:
    """The zone of the executors' JVM. Spark's ORC reader follows it, and not that of the session."""
    [[name]] = session.range(1).selectExpr("java_method('java.time.ZoneId', 'systemDefault')").collect()
    return known_zone(name, "Spark's executors")


def _stored_schema(piece: Piece) -> pa.Schema:
    return piece.columns.projection.stored


def _schema_key(piece: Piece) -> bytes:
    return bytes(_stored_schema(piece).serialize())


def _as_spark_reads(stored: pa.Schema, format: str) -> pa.Schema:
    """Spark has no nanoseconds. It reads those of Parquet as integers, and cuts any others to microseconds."""
    substitute = pa.int64() if format == "parquet" else pa.timestamp("us", "UTC")

    def readable(leaf: pa.DataType) -> pa.DataType:
        return substitute if _is_nanoseconds(leaf) else leaf

    return pa.schema((field.name, plain_type(with_leaves(field.type, readable))) for field in stored)


def _plain_but_for_nanoseconds(leaf: pa.DataType) -> pa.DataType:
    return leaf if _is_nanoseconds(leaf) else plain_type(leaf)


def _is_nanoseconds(leaf: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(leaf) and leaf.unit == "ns")
