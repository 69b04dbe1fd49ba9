"""The backend that runs in this process, on as many threads as its cores and memory allow.

Values are passed on without a copy.
"""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic

from freqpairs.backends import machine
from freqpairs.backends.base import Backend, Cluster, Data, NeedsCluster, Progress, Shared, T, U
from freqpairs.backends.paths import LocalPath
from freqpairs.backends.process import give_back_memory
from freqpairs.errors import excerpt

WATCH_SECONDS = 0.02  # how often a running job checks the free memory
MORE_MEMORY = "more memory than is free here"

# A reader takes a partition's number, and gives its values.
Reader = Callable[[int], Iterable[T]]


@dataclass(frozen=True)
class _SharedValue(Generic[T]):
    value: T


class LocalBackend(Backend):
    """Runs tasks in threads, and raises `NeedsCluster` for what one process cannot do."""

    name = "local"
    tasks_run_here = True

    def __init__(self) -> None:
        super().__init__()
        self.application_id = f"process-{os.getpid()}-{time.time_ns() // 10**6}"
        self.cluster = Cluster(machine.threads(), task_cost=2e6, shuffled_byte_cost=0.5)
        self.task_bytes = machine.task_bytes(self.cluster.slots)
        self._stage = ""
        self._tasks: list[Future[Any]] = []

    def parallelize(self, partitions: Sequence[Sequence[T]]) -> Data[T]:
        return _LocalData(self, len(partitions), lambda _: partitions.__getitem__)

    def share(self, value: T) -> Shared[T]:
        return _SharedValue(value)

    def path(self, location: str) -> LocalPath:
        path = LocalPath.of(location)
        if path is None:
            raise NeedsCluster(f"the filesystem {excerpt(location.partition(':')[0])}")
        return path

    def progress(self) -> Progress | None:
        tasks = self._tasks
        if not tasks:
            return None
        return Progress(self._stage, sum(task.done() for task in tasks), len(tasks))

    def release(self) -> None:
        """Values are freed with the last `Data` that refers to them."""

    @contextlib.contextmanager
    def _running(self, stage: str) -> Iterator[None]:
        self._stage = stage
        try:
            yield
        except MemoryError:
            raise NeedsCluster(MORE_MEMORY) from None

    def run(self, task: Callable[[int], T], numbers: Iterable[int], stopping: threading.Event) -> list[T]:
        """Run `task` on each partition number, and return the results in order.

        On a failure or an interrupt, this sets `stopping`, and waits for the other tasks to end at their next value.
        """
        with ThreadPoolExecutor(self.cluster.slots, "freqpairs") as threads:
            try:
                self._tasks = tasks = [threads.submit(task, number) for number in numbers]
                pending = set(tasks)
                while pending:
                    done, pending = wait(pending, WATCH_SECONDS, FIRST_EXCEPTION)
                    for future in tasks:
                        if future in done:
                            future.result()  # This raises the failure of the earliest partition.
                    if pending:
                        self._require_free_memory()
                return [future.result() for future in tasks]
            finally:
                self._tasks = []
                stopping.set()
                threads.shutdown(cancel_futures=True)

    def _require_free_memory(self) -> None:
        # The margin is what the tasks may still allocate before they notice that they must stop.
        margin = self.cluster.slots * self.task_bytes
        if machine.memory().free >= margin:
            return
        give_back_memory()  # The allocators keep much of what the tasks have freed.
        if machine.memory().free < margin:
            raise MemoryError


class _LocalData(Data[T]):
    """Data in this process.

    Each `collect` is a job with its own state, so threads can read the same values at once, with no lock.
    """

    def __init__(self, backend: LocalBackend, partitions: int, prepare: Callable[[threading.Event], Reader[T]]) -> None:
        """`prepare` runs the shuffles that a job needs, and returns its reader.

        It is called before the job's tasks start, so no task ever waits for another.
        """
        self.partitions = partitions
        self._backend = backend
        self._prepare = prepare
        self._cached: dict[int, list[T]] = {}

    def _reader(self, stopping: threading.Event) -> Callable[[int], Iterator[T]]:
        """Prepare a job, and return a reader that gives up as soon as `stopping` is set."""
        compute = self._prepare(stopping)

        def read(number: int) -> Iterator[T]:
            for value in compute(number):
                if stopping.is_set():
                    raise CancelledError
                yield value

        return read

    def map_numbered(self, step: Callable[[int, Iterator[T]], Iterable[U]]) -> Data[U]:
        def prepare(stopping: threading.Event) -> Reader[U]:
            read = self._reader(stopping)
            return lambda number: step(number, read(number))

        return _LocalData(self._backend, self.partitions, prepare)

    def shuffle(self: "_LocalData[tuple[int, U]]", partitions: int) -> Data[U]:
        """Values are freed as they are read, so a second reading computes them again."""

        def prepare(_: threading.Event) -> Reader[U]:
            arrived: list[deque[U]] = [deque() for _ in range(partitions)]
            for number, value in self.collect():
                arrived[number].append(value)

            def receive(number: int) -> Iterator[U]:
                while arrived[number]:
                    yield arrived[number].popleft()

            return receive

        return _LocalData(self._backend, partitions, prepare)

    def coalesce(self, partitions: int) -> Data[T]:
        def prepare(stopping: threading.Event) -> Reader[T]:
            read = self._reader(stopping)
            return lambda number: chain.from_iterable(map(read, range(number, self.partitions, partitions)))

        return _LocalData(self._backend, min(partitions, self.partitions), prepare)

    def cache(self) -> Data[T]:
        cached_values: dict[int, list[T]] = {}

        def prepare(stopping: threading.Event) -> Reader[T]:
            # The job has a copy, as another thread may call `uncache` while it runs.
            job_values = cached_values.copy()
            if len(job_values) == self.partitions:
                return job_values.__getitem__
            read = self._reader(stopping)

            def read_and_keep(number: int) -> list[T]:
                if number not in job_values:
                    job_values[number] = list(read(number))
                    cached_values[number] = job_values[number]
                return job_values[number]

            return read_and_keep

        cached = _LocalData(self._backend, self.partitions, prepare)
        cached._cached = cached_values
        return cached

    def uncache(self) -> None:
        self._cached.clear()

    def collect(self, partition: int | None = None) -> list[T]:
        stopping = threading.Event()
        read = self._reader(stopping)
        numbers = range(self.partitions) if partition is None else [partition]
        return list(chain.from_iterable(self._backend.run(lambda number: list(read(number)), numbers, stopping)))
