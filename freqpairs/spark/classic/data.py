"""`Data` as RDDs: `mapPartitions`, `partitionBy` and `reduceByKey`, with one wrapper around every task."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pyspark import RDD, StorageLevel

from freqpairs.backends.base import Data, T, U
from freqpairs.errors import FreqpairsError
from freqpairs.spark.classic import internals
from freqpairs.spark.tasks import Step, raising, run_steps

# "Deserialized" keeps the pickled bytes as they came. PySpark's own levels would copy and compress them.
AS_THEY_ARE = StorageLevel(useDisk=True, useMemory=True, useOffHeap=False, deserialized=True)


@dataclass
class Leftovers:
    """What the jobs of one call leave on the cluster."""

    cached: list[RDD[Any]] = field(default_factory=list)
    shuffled: list[RDD[Any]] = field(default_factory=list)


class RddData(Data[T]):
    """An RDD, and the steps that a task has yet to apply to it."""

    def __init__(self, rdd: RDD[Any], leftovers: Leftovers, steps: tuple[Step, ...] = ()) -> None:
        self._rdd, self._leftovers, self._steps = rdd, leftovers, steps
        self.partitions = rdd.getNumPartitions()

    def map_numbered(self, step: Callable[[int, Iterator[T]], Iterable[U]]) -> Data[U]:
        return RddData(self._rdd, self._leftovers, (*self._steps, step))

    def shuffle(self: "RddData[tuple[int, U]]", partitions: int) -> Data[U]:
        return RddData(self._partitioned(partitions).values(), self._leftovers)

    def reduce_by_key(self: "RddData[tuple[int, U]]", add: Callable[[U, U], U], keys: int) -> Data[U]:
        # The shuffle comes first, or reduceByKey would hold a map task's whole output. It then adds no second one.
        shuffled = self._partitioned(keys)
        internals.never_spill(shuffled)
        return RddData(shuffled.reduceByKey(partial(_add, add), keys, _key_as_partition).values(), self._leftovers)

    def coalesce(self, partitions: int) -> Data[T]:
        if partitions >= self.partitions:
            return self
        return RddData(self._applied().coalesce(partitions), self._leftovers)

    def cache(self) -> Data[T]:
        self._leftovers.cached.append(self._applied().persist(AS_THEY_ARE))
        return RddData(self._leftovers.cached[-1], self._leftovers)

    def uncache(self) -> None:
        self._rdd.unpersist()

    def collect(self, partition: int | None = None) -> list[T]:
        rdd = self._applied()
        values = rdd.collect() if partition is None else rdd.context.runJob(rdd, list, [partition])
        return list(raising(values))

    def rdd(self) -> RDD[T]:
        """The RDD for Spark SQL. No error can travel through that as a value, so one fails the job."""
        return self._applied().mapPartitions(raising)

    def _applied(self, receivers: int | None = None) -> RDD[Any]:
        """The RDD with the steps applied."""
        if not self._steps:
            return self._rdd
        return self._rdd.mapPartitionsWithIndex(partial(run_steps, self._steps, receivers))

    def _partitioned(self, partitions: int) -> RDD[Any]:
        self._leftovers.shuffled.append(self._applied(partitions).partitionBy(partitions, _key_as_partition))
        return self._leftovers.shuffled[-1]


def _add(add: Callable[[Any, Any], Any], one: Any, other: Any) -> Any:
    """Add two values, unless one of them is an error, which must travel on."""
    for value in (one, other):
        if isinstance(value, FreqpairsError):
            return value
    return add(one, other)


def _key_as_partition(key: int) -> int:
    return key
