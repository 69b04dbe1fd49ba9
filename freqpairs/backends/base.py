"""The interface that the stages run on: partitioned data, shared values and paths.

This process implements it, and so does Spark.
"""

import contextlib
import functools
import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Generic, NamedTuple, Protocol, TypeVar

from freqpairs.backends.paths import Path

T = TypeVar("T")
U = TypeVar("U")
T_co = TypeVar("T_co", covariant=True)
log = logging.getLogger("freqpairs")


class NeedsCluster(Exception):
    """This process cannot do the run. The message names what it takes, such as "a catalog table"."""


class Cluster(NamedTuple):
    """What planning needs to know of a backend. Costs are nanoseconds of one core, from profiles of the benchmarks."""

    slots: int  # how many tasks run at once
    task_cost: float
    shuffled_byte_cost: float

    def batch_bytes(self, most: int) -> int:
        """Return how much data is worth a task or a message of its own, up to `most`.

        Where tasks are cheap, small batches are quicker, because they stay in the processor's caches.
        """
        return min(most, int(8 * self.task_cost))

    def whole_waves(self, tasks: float) -> int:
        """Round a number of tasks up, so that no slot idles in the last wave."""
        return max(1, math.ceil(tasks / self.slots)) * self.slots


class Progress(NamedTuple):
    """How many of the running job's tasks are done."""

    stage: str
    done: int
    tasks: int


class Shared(Protocol[T_co]):
    """A value that every task can read, and none may change."""

    @property
    def value(self) -> T_co: ...


class Data(ABC, Generic[T]):
    """Values in partitions, computed when they are collected.

    A step must not change a value that it did not make: in one process, other tasks see the very same object.
    """

    partitions: int

    @abstractmethod
    def map_numbered(self, step: Callable[[int, Iterator[T]], Iterable[U]]) -> "Data[U]":
        """Pass each partition through `step`, with its number."""

    @abstractmethod
    def shuffle(self: "Data[tuple[int, U]]", partitions: int) -> "Data[U]":
        """Send each value to the partition whose number is its key."""

    @abstractmethod
    def coalesce(self, partitions: int) -> "Data[T]":
        """Return the same values in at most so many partitions, with no shuffle."""

    @abstractmethod
    def cache(self) -> "Data[T]":
        """Keep the values once they are computed, until `uncache` or the backend's `release`."""

    @abstractmethod
    def uncache(self) -> None: ...

    @abstractmethod
    def collect(self, partition: int | None = None) -> list[T]:
        """Compute and return the values of all partitions in order, or of one."""

    def reduce_by_key(self: "Data[tuple[int, U]]", add: Callable[[U, U], U], keys: int) -> "Data[U]":
        """Shuffle, and add up the values of each key. The sums can be read many times at little cost."""

        def total(values: Iterator[U]) -> Iterator[U]:
            try:
                first = next(values)
            except StopIteration:  # No value has this key.
                return
            yield functools.reduce(add, values, first)

        return self.shuffle(keys).map_partitions(total).cache()

    def map_partitions(self, step: Callable[[Iterator[T]], Iterable[U]]) -> "Data[U]":
        return self.map_numbered(lambda _, values: step(values))

    def map(self, step: Callable[[T], U]) -> "Data[U]":
        return self.map_numbered(lambda _, values: map(step, values))

    def flat_map(self, step: Callable[[T], Iterable[U]]) -> "Data[U]":
        return self.map_numbered(lambda _, values: chain.from_iterable(map(step, values)))


class Backend(ABC):
    """Runs the jobs of one call, and holds their cached data and shared values until `release`."""

    name: str
    cluster: Cluster
    application_id: str
    tasks_run_here = False  # Whether tasks are known to run on the driver's machine, and so to see its disk.
    task_bytes: int  # the default of --task-memory
    # A task calls this to get a folder for data that does not fit in memory. It is None if the backend has none.
    scratch_folder: Callable[[], str] | None = None

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @abstractmethod
    def parallelize(self, partitions: Sequence[Sequence[T]]) -> Data[T]: ...

    @abstractmethod
    def share(self, value: T) -> Shared[T]: ...

    @abstractmethod
    def path(self, location: str) -> Path:
        """Return the file or folder that a user's location names on this backend."""

    @abstractmethod
    def progress(self) -> Progress | None:
        """Return how far the running job is, or None between jobs. Another thread may call this."""

    @abstractmethod
    def release(self) -> None: ...

    @abstractmethod
    def _running(self, stage: str) -> contextlib.AbstractContextManager[None]:
        """Give the enclosed jobs a name, and turn the backend's failures into errors of ours."""

    @contextlib.contextmanager
    def stage(self, name: str, *, quiet: bool = False) -> Iterator[None]:
        """Name and time the enclosed work. Unless it is `quiet`, log the time of the stage so far."""
        started = time.perf_counter()
        with self._running(name):
            yield
        key = name.replace(" ", "_")
        self.seconds[key] = round(self.seconds.get(key, 0) + time.perf_counter() - started, 3)
        if not quiet:
            log.info("%s: %.1f s", name, self.seconds[key])
