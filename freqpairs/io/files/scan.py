"""A scan says what will be read of some files. It is decided once, before any counting, and every reader obeys it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Generic, Literal, NamedTuple

from freqpairs.backends.base import Backend, Data, T
from freqpairs.io.cluster import cluster_of
from freqpairs.io.files.input_files import Piece, share_out
from freqpairs.stages.tuning import Tuning

# Reading takes about so many nanoseconds a byte, which says how much is worth a task of its own.
BYTE_NANOSECONDS = 20

Fetch = Literal["bytes", "lines", "rows"]


class ByteRanges(NamedTuple):
    """For pieces that each lie in one run of their file's bytes, which is then all that Spark need fetch."""

    find: Callable[[Piece, IO[bytes]], tuple[int, int]]  # where it starts and stops in the open file
    fill: Callable[[Piece, int, Iterator[bytes]], Piece]  # in the task, given its start and its bytes


@dataclass(frozen=True)
class Scan(Generic[T]):
    format: str
    pieces: Sequence[Piece]  # each with its file's partition values and columns
    read: Callable[[Iterator[Piece]], Iterable[T]]  # holds the dialect, and runs in the tasks
    nbytes: int  # a guess at the size of the rows once they are packed
    # What Spark fetches for a task that cannot open a file. Only Spark can read a `format` with `spark_options`.
    fetch: Fetch
    spans: ByteRanges | None
    spark_options: dict[str, str] | None = None
    newest: int | None = None  # the latest time in the files' statistics

    def run(self, backend: Backend, tuning: Tuning) -> Data[T]:
        unopened = next((piece.file for piece in self.pieces if not piece.file.opens_directly), None)
        if unopened is None and self.spark_options is None:
            weight = sum(piece.weight for piece in self.pieces)
            shares = share_out(self.pieces, reading_tasks(weight, backend, tuning))
            return backend.parallelize(shares).map_partitions(self.read)
        cluster = cluster_of(backend, f"Hadoop's readers for {unopened.shown if unopened else self.format}")
        return cluster.run_scan(self, tuning)


def reading_tasks(nbytes: int, backend: Backend, tuning: Tuning) -> int:
    if tuning.partitions:
        return tuning.partitions
    return (
        1
        if nbytes * BYTE_NANOSECONDS < backend.cluster.task_cost
        else backend.cluster.whole_waves(nbytes / tuning.task_bytes)
    )


def piece_bytes(nbytes: int, backend: Backend, tuning: Tuning) -> int:
    """Only a file that is too much for one task is cut."""
    return max(1, -(-nbytes // reading_tasks(nbytes, backend, tuning)))
