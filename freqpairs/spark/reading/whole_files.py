"""Have Spark SQL fetch the bytes of whole files for the tasks."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import functions as sql

from freqpairs.backends.base import Data
from freqpairs.io.files.input_files import Piece
from freqpairs.io.files.scan import reading_tasks
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.frames import to_tables
from freqpairs.spark.reading.file_reader import file_key, read_files, reading_session, total_weight
from freqpairs.spark.remote_files import LARGEST_FETCH, file_changed, too_large
from freqpairs.stages.tuning import Tuning

# Up to this many tasks may each fetch a copy of the same file, to work on different pieces of it.
MOST_COPIES = 4


def fetch_whole(backend: SparkBackend, files: list[list[Piece]], tuning: Tuning) -> Data[Piece]:
    """`files` has the pieces of each file. Every piece arrives in a task with its file's content."""
    weight = max(1, sum(map(total_weight, files)))
    tasks = reading_tasks(weight, backend, tuning)
    # Each copy is one read of some of the files. It maps a file's key to the pieces that are taken from that copy.
    copies: list[dict[tuple[int, str], list[Piece]]] = [{} for _ in range(MOST_COPIES)]
    for pieces in files:
        file = pieces[0].file
        if file.size > LARGEST_FETCH:
            raise too_large(file.shown)
        share_of_tasks = round(total_weight(pieces) * tasks / weight)
        count = max(1, min(MOST_COPIES, len(pieces), share_of_tasks))
        for number in range(count):
            copies[number][file_key(file.size, file.uri)] = pieces[number::count]

    sizes = [size for copy in copies for size, _ in copy]
    # Spark closes a task before it overflows, so with no slack it would make one task too many.
    slack = sum(sizes) // len(sizes) * 3 // 4
    session = reading_session(backend, sum(sizes) // tasks + slack, records_per_batch=1)
    frames = []
    for number, copy in enumerate(copies):
        if copy:
            frame = read_files(session, "binaryFile", [pieces[0].file for pieces in copy.values()])
            frames.append(frame.select(sql.lit(number), "path", "content"))

    def with_content(table: pa.Table) -> Iterator[Piece]:
        for number, uri, cell in zip(*table.columns, strict=True):
            copy, content = copies[number.as_py()], cell.as_buffer()
            # Releases of Spark differ in whether they escape the path.
            pieces = copy.get(file_key(len(content), uri.as_py()))
            if not pieces:
                pieces = copy.get(file_key(len(content), unquote(uri.as_py())))
            if not pieces:
                raise file_changed()
            for piece in pieces:
                yield piece._replace(file=replace(piece.file, content=content))

    all_copies = functools.reduce(lambda one, other: one.union(other), frames)
    return to_tables(backend, all_copies, tuning.block_bytes).flat_map(with_content)
