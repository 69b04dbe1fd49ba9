"""What every Spark job of freqpairs shares: a name, a timer, plain errors and the clean-up afterwards."""

import contextlib
import ctypes
import gc
import importlib.util
import logging
import re
import sys
import time
import zipimport
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

from pyspark import RDD, Broadcast, SparkContext, StorageLevel
from pyspark.sql import SparkSession
from pyspark.traceback_utils import SCCallSiteSync

from freqpairs import errors
from freqpairs.errors import FreqpairsError, RunError, UsageError, excerpt, printable, redact

T = TypeVar("T")
log = logging.getLogger("freqpairs")

# "Deserialized" keeps the pickled bytes as they came. PySpark's own levels would copy and compress them.
AS_THEY_ARE = StorageLevel(useDisk=True, useMemory=True, useOffHeap=False, deserialized=True)

_OUR_ERROR = re.compile(r"freqpairs\.errors\.(\w+): (.*)")
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)|(PYTHON_VERSION_MISMATCH)")
_OUT_OF_MEMORY = re.compile(r"OutOfMemoryError|MemoryError|OOMKilled|exceeding \w* ?memory limits|worker exited unexp")
_UNREADABLE = re.compile(
    r"(?:error while reading file|Could not read footer for file:)(?: FileStatus\{path=| )([^\s;]+)"
)
_UNLIKE_FILES = re.compile(r'CANNOT_MERGE_SCHEMAS.*?"STRUCT<(.*?)>".*?"STRUCT<(.*?)>"', re.DOTALL)
# Spark's names for faults in a query or its data.
_REFUSED = re.compile(
    r"\[(?:TABLE_OR_VIEW_NOT_FOUND|SCHEMA_NOT_FOUND|DATA_SOURCE_NOT_FOUND|PATH_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|"
    r"LOCATION_ALREADY_EXISTS|COLUMN_ALREADY_EXISTS|PARSE_SYNTAX_ERROR|INVALID_IDENTIFIER|UNSUPPORTED_DATA_TYPE\w*|"
    r"CANNOT_MERGE_\w+|CAST_INVALID_INPUT|DIVIDE_BY_ZERO|CANNOT_PARSE_TIMESTAMP)[\w.]*\].*|Failed to find data source.*"
)
_CAUSE = re.compile(r"^(?:Caused by: |: )?[\w.$]*(?:Error|Exception)\b.*", re.MULTILINE)


class Run:
    """The Spark jobs of one call, and what they leave on the cluster until `release`."""

    def __init__(self, sc: SparkContext) -> None:
        self.sc = sc
        self.seconds: dict[str, float] = {}
        self._cached: list[RDD[Any]] = []
        self._shuffled: list[RDD[Any]] = []
        self._broadcasts: list[Broadcast[Any]] = []

    @contextlib.contextmanager
    def stage(self, name: str, *, quiet: bool = False) -> Iterator[None]:
        """Name the enclosed Spark jobs, time them, and turn their failures into errors of ours."""
        labels = {"spark.job.description": f"freqpairs: {name}", "callSite.short": f"freqpairs: {name}"}
        callers = {key: self.sc.getLocalProperty(key) for key in labels}
        started = time.perf_counter()
        try:
            # Inside this guard, PySpark does not replace the name with that of a line of code.
            with plain_errors(), SCCallSiteSync(self.sc):
                for key, label in labels.items():
                    self.sc.setLocalProperty(key, label)
                yield
        finally:
            for key, value in callers.items():
                self.sc.setLocalProperty(key, value)  # type: ignore[arg-type]
        elapsed = time.perf_counter() - started
        key = name.replace(" ", "_")
        self.seconds[key] = round(self.seconds.get(key, 0) + elapsed, 3)
        if not quiet:
            log.info("%s: %.1f s", name, elapsed)

    def cache(self, rdd: RDD[T]) -> RDD[T]:
        self._cached.append(rdd.persist(AS_THEY_ARE))
        return rdd

    def broadcast(self, value: T) -> Broadcast[T]:
        self._broadcasts.append(self.sc.broadcast(value))
        return self._broadcasts[-1]

    def shuffle(self, values: RDD[tuple[int, T]], partitions: int) -> RDD[tuple[int, T]]:
        """Send each value to the partition whose number is its key."""
        self._shuffled.append(values.partitionBy(partitions, _same_number))
        return self._shuffled[-1]

    def reduce_by_key(self, values: RDD[tuple[int, T]], add: Callable[[T, T], T], keys: int) -> RDD[tuple[int, T]]:
        """`reduceByKey` for large values, whose keys are partition numbers."""
        # Shuffled first, or reduceByKey would hold a map task's whole output. It adds no second shuffle.
        shuffled = self.shuffle(values, keys)
        # Once the whole worker passes this many megabytes, reduceByKey spills through zlib: slow, and no help here.
        shuffled._memory_limit = lambda: 1 << 30  # type: ignore[method-assign]
        return shuffled.reduceByKey(add, keys, _same_number)

    def release(self) -> None:
        if self.sc._jsc is not None:  # or else Spark has stopped, and took everything with it
            for rdd in self._cached:
                rdd.unpersist()
            for rdd in self._shuffled:  # Spark would keep the files until its next garbage collection
                rdd.cleanShuffleDependencies()
            for broadcast in self._broadcasts:
                broadcast.destroy()
        self._cached, self._shuffled, self._broadcasts = [], [], []


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Replace what Spark raises, a page of two stack traces, with its cause."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in ("py4j", "pyspark"):
            raise
        # Not chained, as Spark's text may hold credentials.
        raise _explain(str(error)) from None


def _explain(failure: str) -> FreqpairsError:
    if ours := _OUR_ERROR.search(failure):
        kind: Callable[[str], FreqpairsError] = getattr(errors, ours[1])
        return kind(printable(ours[2].partition(" SQLSTATE: ")[0]))
    if missing := _MISSING_MODULE.search(failure):
        return _lacking(f"has no {missing[1]}" if missing[1] else "is not the driver's version")
    causes = _CAUSE.findall(failure) or failure.strip().splitlines()[:1]
    cause = printable(redact(causes[-1].removeprefix("Caused by: ").removeprefix(": ") if causes else ""))[:600]
    if _OUT_OF_MEMORY.search(failure):
        return RunError(
            f"a task died, most likely for lack of memory ({cause}). Lower --task-memory, raise --partitions "
            "or --min-count, or give Spark more memory (spark.executor.memory and spark.executor.memoryOverhead)"
        )
    if unreadable := _UNREADABLE.search(failure):
        file = printable(redact(unreadable[1].rstrip(".")))
        return UsageError(f"cannot read {file}: {cause}. If it was cut short or damaged, copy or write it again")
    if unlike := _UNLIKE_FILES.search(failure):
        one, other = (set(columns.split(", ")) for columns in unlike.groups())
        ones, others = (excerpt(", ".join(sorted(columns))) for columns in (one - other, other - one))
        return UsageError(f"some input files have {ones}, and others {others}. Save each column with one type")
    if refused := _REFUSED.search(failure):
        return UsageError(printable(redact(refused[0].partition(" SQLSTATE: ")[0]))[:600])
    return RunError(f"Spark failed: {cause}")


def _lacking(what: str) -> UsageError:
    return UsageError(
        f"the executors' Python {what}. Install freqpairs on them, or pack the environment with "
        "scripts/pack-env.sh and ship it with spark-submit --archives (see docs/deployment.md)"
    )


def prepare_worker() -> None:
    """Call first in a task. Checks a new Python worker, and cuts what each later task costs it."""
    _prepare_process()
    # After every task a worker collects garbage, which would walk all that Numba has loaded, for 50 ms.
    if len(gc.get_objects()) > 20_000:
        gc.unfreeze()
        gc.collect()
        gc.freeze()
    # Before every task, older PySpark has each of these read the whole table of contents of its archive again.
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimport.zipimporter):
            del sys.path_importer_cache[path]


@cache
def _prepare_process() -> None:
    if importlib.util.find_spec("pandas") is None:  # needed only after the counting, too late to find out
        raise _lacking("has no pandas")
    # glibc hands each block's freed arrays back to the system, and the next block waits for fresh pages.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 128 << 20)


def require_classic_spark(spark: object) -> None:
    if ".connect." in type(spark).__module__:
        raise UsageError(
            "Spark Connect is not supported, as it has no RDDs or broadcast variables. "
            "Use a classic session: spark-submit, or a master URL such as local[*]"
        )
    if not isinstance(spark, SparkSession):
        raise UsageError(f"expected a SparkSession, but got {type(spark).__name__}")


def task_slots(sc: SparkContext) -> int:
    """How many tasks can run at once, counting executors that were asked for but have yet to register."""
    if str(sc.master).startswith("local"):
        return sc.defaultParallelism
    number = {key: int(value) for key, value in sc.getConf().getAll() if key.startswith("spark.") and value.isdigit()}
    executors = number.get("spark.executor.instances") or number.get("spark.dynamicAllocation.maxExecutors", 0)
    promised = number.get("spark.cores.max") or min(executors, 1000) * number.get("spark.executor.cores", 1)
    return max(sc.defaultParallelism, promised)


def whole_waves(tasks: float, slots: int) -> int:
    """Round a number of tasks up, so that no slot idles in the last wave."""
    return max(1, -int(-tasks // slots)) * slots


def _same_number(key: int) -> int:
    return key
