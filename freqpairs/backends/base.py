"""The little that the stages ask of an engine."""

import contextlib
import logging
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
    """What planning needs to know of an engine. Costs are nanoseconds of one core, from profiles of the benchmarks."""

    slots: int  # how many tasks run at once
    task_cost: float
    shuffled_byte_cost: float

    def batch_bytes(self, most: int) -> int:
        """How much is worth a task or a message. Where those are cheap, less is quicker, as it stays in the caches."""
        return min(most, int(8 * self.task_cost))

    def whole_waves(self, tasks: float) -> int:
        """Round a number of tasks up, so that no slot idles in the last wave."""
        return max(1, -int(-tasks // self.slots)) * self.slots


class Progress(NamedTuple):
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
    def reduce_by_key(self: "Data[tuple[int, U]]", add: Callable[[U, U], U], keys: int) -> "Data[U]":
        """Shuffle, and add up the values of each key. The sums can be read many times at little cost."""

    @abstractmethod
    def coalesce(self, partitions: int) -> "Data[T]":
        """The same values in at most so many partitions, with no shuffle."""

    @abstractmethod
    def cache(self) -> "Data[T]":
        """Keep the values once they are computed, until `uncache` or the backend's `release`."""

    @abstractmethod
    def uncache(self) -> None: ...

    @abstractmethod
    def collect(self, partition: int | None = None) -> list[T]:
        """The values of all partitions in order, or of one."""

    def map_partitions(self, step: Callable[[Iterator[T]], Iterable[U]]) -> "Data[U]":
        return self.map_numbered(lambda _, values: step(values))

    def map(self, step: Callable[[T], U]) -> "Data[U]":
        return self.map_numbered(lambda _, values: map(step, values))

    def flat_map(self, step: Callable[[T], Iterable[U]]) -> "Data[U]":
        return self.map_numbered(lambda _, values: chain.from_iterable(map(step, values)))


class Backend(ABC):
    """The jobs of one call, and what they hold until `release`."""

    name: str
    cluster: Cluster
    application_id: str
    task_bytes: int  # the default of --task-memory
    # Called in a task: a folder for what does not fit in memory. None where that would be in memory anyway.
    scratch_folder: Callable[[], str] | None = None

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @abstractmethod
    def parallelize(self, partitions: Sequence[Sequence[T]]) -> Data[T]: ...

    @abstractmethod
    def share(self, value: T) -> Shared[T]: ...

    @abstractmethod
    def path(self, location: str) -> Path:
        """What a user's name for a file or folder means here."""

    @abstractmethod
    def progress(self) -> Progress | None:
        """How far the running job is. Another thread may ask."""

    @abstractmethod
    def release(self) -> None: ...

    @abstractmethod
    def _running(self, stage: str) -> contextlib.AbstractContextManager[None]:
        """Give the enclosed jobs a name, and turn the engine's failures into errors of ours."""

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
