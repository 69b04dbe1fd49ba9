"""Have Spark fetch the files of a scan where tasks cannot open them. The scan still parses what arrives.

Bytes cross the JVM many times faster than lines or rows, so the first of these ways that fits is taken:

1. `spans` streams to each task the bytes of its own piece.
2. `whole_files` fetches the bytes of whole files.
3. `split_files` has Spark split the files, and parse them into lines or rows.
"""

from dataclasses import replace
from typing import Any

from freqpairs.backends.base import Data, T
from freqpairs.io.files.input_files import HADOOP_COMPRESSIONS, Piece
from freqpairs.io.files.scan import Scan, reading_tasks
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.reading.file_reader import total_weight
from freqpairs.spark.reading.spans import streamed_pieces
from freqpairs.spark.reading.split_files import fetch_split
from freqpairs.spark.reading.whole_files import fetch_whole
from freqpairs.stages.tuning import Tuning

# A file is fetched whole only if it takes at most this share of a task's memory.
WHOLE_SHARE_OF_TASK = 0.5
# Each span takes a read on the driver and a task of its own, so files below this share are better fetched whole.
SPAN_SHARE_OF_TASK = 1 / 8


def run_scan(backend: SparkBackend, scan: Scan[T], tuning: Tuning) -> Data[T]:
    """Have the scan read each of its pieces from what Spark has fetched of it."""
    pieces_by_uri: dict[str, list[Piece]] = {}
    for piece in scan.pieces:
        pieces_by_uri.setdefault(piece.file.uri, []).append(piece)
    to_fetch: list[list[Piece]] = []
    empty: list[Piece] = []
    for pieces in pieces_by_uri.values():
        if any(piece.stop > piece.start for piece in pieces):
            to_fetch.append(pieces)
        else:
            # An empty file, or one whose rows were all ruled out, is still counted in the summary.
            empty += [piece._replace(file=replace(piece.file, content=b"")) for piece in pieces]
    if not to_fetch:
        return backend.parallelize([empty]).map_partitions(scan.read)
    values = _fetch(backend, scan, to_fetch, tuning).map_partitions(scan.read)
    if empty:
        return backend.prepend(list(scan.read(iter(empty))), values)
    return values


def _fetch(backend: SparkBackend, scan: Scan[Any], files: list[list[Piece]], tuning: Tuning) -> Data[Piece]:
    """`files` has the pieces of each file."""
    pieces = [piece for file_pieces in files for piece in file_pieces]
    sizes = [file_pieces[0].file.size for file_pieces in files]
    if scan.spans and backend.reads_records:
        affordable = sum(sizes) / (SPAN_SHARE_OF_TASK * tuning.task_bytes)
        if len(pieces) <= affordable + 2 * reading_tasks(total_weight(pieces), backend, tuning):
            streamed = streamed_pieces(backend, pieces, scan.spans, tuning.block_bytes)
            if streamed is not None:
                return streamed
    suits_whole = (
        scan.spark_options is None
        and not any(piece.file.compression in HADOOP_COMPRESSIONS for piece in pieces)
        and max(sizes) <= WHOLE_SHARE_OF_TASK * tuning.task_bytes
        and sum(sizes) <= 2 * total_weight(scan.pieces) + tuning.block_bytes  # At least half is wanted.
    )
    if scan.fetch == "bytes" or suits_whole:
        return fetch_whole(backend, files, tuning)
    return fetch_split(backend, scan, files, tuning)
