"""A scan says what will be read of some files. It is decided once, before any counting, and every reader obeys it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Generic, Literal, NamedTuple

from freqpairs import limits
from freqpairs.backends.base import Backend, Data, T
from freqpairs.errors import UsageError
from freqpairs.io.cluster import cluster_of
from freqpairs.io.files.input_files import Piece, share_out
from freqpairs.io.files.unpacking import opened
from freqpairs.stages.tuning import Tuning

# Reading a byte takes about this many nanoseconds. From that follows how much input is worth a task of its own.
BYTE_NANOSECONDS = 20

# What Spark fetches for a task that cannot open a file: the whole file, its lines, or its parsed rows.
Fetch = Literal["bytes", "lines", "rows"]


class ByteRanges(NamedTuple):
    """Lets Spark fetch only part of a file, where a piece lies in one range of its bytes."""

    find: Callable[[Piece, IO[bytes]], tuple[int, int]]  # Finds the range in the open file.
    fill: Callable[[Piece, int, Iterator[bytes]], Piece]  # Gives a piece its range's start and bytes, in the task.


@dataclass(frozen=True)
class Scan(Generic[T]):
    """The pieces to read, and the function that turns them into rows."""

    format: str
    pieces: Sequence[Piece]
    read: Callable[[Iterator[Piece]], Iterable[T]]  # This runs in the tasks.
    nbytes: int  # A guess at the size of the rows once they are packed.
    fetch: Fetch
    spans: ByteRanges | None
    spark_options: dict[str, str] | None = None  # If these are set, only Spark can read the files.
    newest: int | None = None  # The latest time in the files' statistics.

    def run(self, backend: Backend, tuning: Tuning) -> Data[T]:
        """Share the pieces among tasks. If they cannot open every file themselves, the cluster fetches for them."""
        unopened = next((piece.file for piece in self.pieces if not piece.file.opens_directly), None)
        if unopened is None and self.spark_options is None:
            weight = sum(piece.weight for piece in self.pieces)
            shares = share_out(self.pieces, reading_tasks(weight, backend, tuning))
            return backend.parallelize(shares).map_partitions(self._task_reader(backend))
        cluster = cluster_of(backend, f"Hadoop's readers for {unopened.shown if unopened else self.format}")
        return cluster.run_scan(self, tuning)

    def _task_reader(self, backend: Backend) -> Callable[[Iterator[Piece]], Iterable[T]]:
        """Tasks on other machines cannot open the copy of standard input, so its bytes are sent to them."""
        file = self.pieces[0].file if self.pieces else None
        if file is None or not file.is_piped or file.content is not None or backend.tasks_run_here:
            return self.read
        if file.size > limits.PIPE_TO_CLUSTER_BYTES:
            raise UsageError(
                f"standard input is over {limits.PIPE_TO_CLUSTER_BYTES >> 30} GB, which is the most that is sent to a "
                "cluster. Save it where the executors can read it, and name that file"
            )
        with opened(file) as raw:
            content = backend.share(raw.read())
        read = self.read

        def read_from_memory(pieces: Iterator[Piece]) -> Iterable[T]:
            return read(piece._replace(file=replace(piece.file, content=content.value)) for piece in pieces)

        return read_from_memory


def reading_tasks(nbytes: int, backend: Backend, tuning: Tuning) -> int:
    """How many tasks should read this many bytes."""
    if tuning.partitions:
        return tuning.partitions
    if nbytes * BYTE_NANOSECONDS < backend.cluster.task_cost:
        return 1
    return backend.cluster.whole_waves(nbytes / tuning.task_bytes)


def piece_bytes(nbytes: int, backend: Backend, tuning: Tuning) -> int:
    """One task's share of the input. Only a file that is larger than this is cut into pieces."""
    return max(1, math.ceil(nbytes / reading_tasks(nbytes, backend, tuning)))
