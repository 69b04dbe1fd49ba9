"""Get the bytes of text files to the Python workers, in parallel where a file can be cut at line ends.

Workers open local files themselves. For any other filesystem, Spark reads the lines, and they are joined again.
"""

import itertools
import mmap
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD
from pyspark.sql import SparkSession

from freqpairs.errors import RunError, UsageError
from freqpairs.io.files import COMPRESSIONS, InputFile, share_out
from freqpairs.io.hadoop import HadoopPath
from freqpairs.io.spark_files import read_files, session_with
from freqpairs.kernels.encoding import spans_of
from freqpairs.stages.frames import to_tables
from freqpairs.stages.runtime import prepare_worker, task_slots, whole_waves
from freqpairs.stages.tuning import Tuning

T = TypeVar("T")

# A typical ratio for text, only to balance tasks.
UNPACKED = 4
_LINE_END = re.compile(rb"\r\n?|\n")


class Piece(NamedTuple):
    """The lines of a file that begin from `start` up to `stop`."""

    file: InputFile
    start: int
    stop: int

    @property
    def is_whole(self) -> bool:
        return self.start == 0 and self.stop >= self.file.size


@dataclass(frozen=True)
class Transport:
    spark: SparkSession
    files: Sequence[InputFile]
    tuning: Tuning
    ascii_line_ends: bool  # false for UTF-16 and the like
    may_cut: bool

    @property
    def nbytes(self) -> int:
        return sum(map(_unpacked_size, self.files))

    @property
    def tasks(self) -> int:
        if self.tuning.partitions:
            return self.tuning.partitions
        if self.nbytes < self.tuning.block_bytes // 8:
            return 1
        return whole_waves(self.nbytes / self.tuning.task_bytes, task_slots(self.spark.sparkContext))

    @property
    def piece_bytes(self) -> int:
        """Only a file that is too much for one task is cut, as the driver must read the header of each."""
        return max(1, -(-self.nbytes // self.tasks)) if self.may_cut and self.ascii_line_ends else 1 << 60

    def cut_files(self) -> list[InputFile]:
        return [file for file in self.files if file.size > self.piece_bytes]

    def head(self, file: InputFile, size: int) -> bytes:
        """The first bytes of a file, read by the driver."""
        if _opens_directly(file):
            return next(_read_local(Piece(file, 0, file.size), size), b"")
        path = HadoopPath.of(self.spark, file.uri)
        return path.read(size, path.codecs())

    def map_pieces(self, parse: Callable[[Piece, Iterator[bytes]], Iterable[T]]) -> RDD[T]:
        """Call `parse` in the workers, with each piece and its bytes."""
        if not all(map(_opens_directly, self.files)):
            return self._map_through_spark(parse)
        pieces = []
        for file in self.files:
            count = 1 if file.compression else max(1, -(-file.size // self.piece_bytes))
            cuts = [file.size * number // count for number in range(count + 1)]
            pieces += [(Piece(file, *span), _unpacked_size(file) // count) for span in itertools.pairwise(cuts)]
        shares, size = share_out(pieces, self.tasks), self.tuning.block_bytes

        def read(share: list[Piece]) -> Iterator[T]:
            prepare_worker()
            for piece in share:
                yield from parse(piece, _read_local(piece, size))

        return self.spark.sparkContext.parallelize(shares, len(shares)).flatMap(read)

    def _map_through_spark(self, parse: Callable[[Piece, Iterator[bytes]], Iterable[T]]) -> RDD[T]:
        settings = {"maxPartitionBytes": self.piece_bytes, "openCostInBytes": 0, "minPartitionNum": 1}
        if self.piece_bytes > self.nbytes:  # so that files are not packed into one task either
            settings["maxPartitionBytes"] = max(1, *(file.size for file in self.files))
        session = session_with(self.spark, {f"spark.sql.files.{key}": value for key, value in settings.items()})
        whole = not self.ascii_line_ends
        lines = read_files(session, "text", self.files, {"wholetext": str(whole), "recursiveFileLookup": "true"})
        # A path beside every line would be most of the bytes, so a file is told by its size, unless another shares it.
        shared = {size for size, count in Counter(file.size for file in self.files).items() if count > 1}
        by_key = {(file.size, _comparable(file.uri) if file.size in shared else ""): file for file in self.files}
        path = f"if(_metadata.file_size IN ({', '.join(map(str, [-1, *shared]))}), _metadata.file_path, '')"
        place = (f"_metadata.file_{part}" for part in ("size", "block_start", "block_length"))
        tables = to_tables(lines.selectExpr("cast(value as binary)", path, *place), self.tuning.block_bytes)

        def read(partition: Iterable[pa.Table]) -> Iterator[T]:
            prepare_worker()
            runs = (run for table in partition for run in _join_lines(table, b"" if whole else b"\n"))
            for (uri, size, start, length), group in itertools.groupby(runs, lambda run: run[0]):
                if (file := by_key.get((size, _comparable(unquote(uri))))) is None:
                    raise RunError("a file changed while it was being mined. Run again when it is complete")
                yield from parse(Piece(file, start, start + length), (data for _, data in group))

        return tables.mapPartitions(read)


def _unpacked_size(file: InputFile) -> int:
    return file.size * (UNPACKED if file.compression else 1)


def _opens_directly(file: InputFile) -> bool:
    return file.local is not None and (file.compression is None or COMPRESSIONS[file.compression] is not None)


def _comparable(uri: str) -> str:
    return re.sub(r":/+", ":/", uri, count=1)


def _read_local(piece: Piece, size: int) -> Iterator[bytes]:
    file = piece.file
    file.require_unchanged()
    try:
        with open(file.local or "", "rb") as raw:
            if file.compression:
                stream = pa.CompressedInputStream(raw, COMPRESSIONS[file.compression])
                yield from iter(lambda: stream.read(size), b"")
            elif file.size:
                with mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as view:
                    start, stop = _next_line(view, piece.start), _next_line(view, piece.stop)
                raw.seek(start)
                yield from (raw.read(min(size, stop - position)) for position in range(start, stop, size))
    except OSError as error:
        remedy = ". If the archive was cut short or damaged, copy it again" if file.compression else ""
        raise UsageError(f"cannot read {file.shown}: {error.strerror or error}{remedy}") from None
    file.require_unchanged()


def _next_line(view: mmap.mmap, position: int) -> int:
    """Where the first line begins that does not begin before `position`."""
    if position == 0 or position >= len(view):
        return position
    found = _LINE_END.search(view, position - 1)
    return found.end() if found else len(view)


def _join_lines(table: pa.Table, line_end: bytes) -> Iterator[tuple[tuple[Any, ...], bytes]]:
    """For each run of lines from one piece, yield the other columns, which say where it is, and the bytes."""
    lines, *place = (column.combine_chunks() for column in table.columns)
    if not len(lines):
        return
    changes = np.logical_or.reduce([np.asarray(pc.not_equal(column[1:], column[:-1])) for column in place])
    data, starts, ends = spans_of(pc.binary_join_element_wise(lines, b"", line_end))
    for first, stop in itertools.pairwise([0, *(np.flatnonzero(changes) + 1), len(lines)]):
        yield tuple(column[first].as_py() for column in place), data[starts[first] : ends[stop - 1]].tobytes()
