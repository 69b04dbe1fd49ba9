"""`Data` as DataFrames, through `mapInArrow` alone.

A row is a pickled value and the number of its partition. The rows of a partition lie together, and a row with no value
stands for a partition that may be empty, as Spark would not run its task.
"""

import contextlib
import functools
import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import BinaryType, IntegerType, StructField, StructType

from freqpairs.backends.base import Data, T, U
from freqpairs.errors import RunError
from freqpairs.lazy import cached_property
from freqpairs.spark.failures import plain_errors
from freqpairs.spark.tasks import Step, raising, run_steps

ROWS = StructType([StructField("part", IntegerType()), StructField("value", BinaryType())])
BATCH_BYTES = 1 << 20

_Batches = Iterator[pa.RecordBatch]
# An opener turns the batches that a task receives into its partitions, each as its number and its values.
_Opener = Callable[[_Batches], Iterator[tuple[int, Iterable[Any]]]]


def _unpickled(batches: _Batches) -> Iterator[tuple[int, Iterable[Any]]]:
    """The opener for a DataFrame of `ROWS`."""
    rows = (row for batch in batches for row in zip(batch.column(0).to_pylist(), batch.column(1), strict=True))
    seen = set()
    for number, group in itertools.groupby(rows, lambda row: row[0]):
        if number in seen:
            raise RunError("this Spark server mixed two partitions in one task, which freqpairs cannot work with")
        seen.add(number)
        yield number, (pickle.loads(value.as_buffer()) for _, value in group if value.is_valid)


def batches_as_values(batches: _Batches) -> Iterator[tuple[int, Iterable[Any]]]:
    """The opener for any other DataFrame. The task has one partition, whose values are the batches."""
    context = TaskContext.get()
    assert context
    yield context.partitionId(), batches


class ConnectData(Data[T]):
    """A DataFrame, and the steps that a task has yet to apply to it."""

    def __init__(
        self,
        frame: DataFrame,
        count: int | None,
        cached: list[DataFrame],
        steps: tuple[Step, ...] = (),
        opener: _Opener = _unpickled,
    ) -> None:
        """`count` is the number of partitions, if it is known. `cached` is the backend's list of what to release."""
        self._frame = frame
        self._count = count
        self._cached = cached
        self._steps = steps
        self._opener = opener

    @cached_property
    def partitions(self) -> int:
        """If Spark itself has partitioned the DataFrame, only a query can tell their number."""
        if self._count is not None:
            return self._count
        numbers = sql.col("part") if self._opener is _unpickled else sql.spark_partition_id()
        with plain_errors():
            [[highest]] = self._frame.select(numbers.alias("number")).agg(sql.max("number")).collect()
        return 1 + int(highest or 0)

    def map_numbered(self, step: Callable[[int, Iterator[T]], Iterable[U]]) -> Data[U]:
        return ConnectData(self._frame, self._count, self._cached, (*self._steps, step), self._opener)

    def shuffle(self: "ConnectData[tuple[int, U]]", partitions: int) -> Data[U]:
        rows = self.rows(partitions).union(empty_partitions(self._frame.sparkSession, partitions, tasks=1))
        # `repartition` hashes its key, so each partition's number is replaced by a key that hashes to it.
        keys = sql.from_json(sql.lit(str(keys_of_partitions(partitions))), "array<int>")
        return ConnectData(_typed(rows.repartition(partitions, keys[sql.col("part")])), partitions, self._cached)

    def coalesce(self, partitions: int) -> Data[T]:
        if partitions >= self.partitions:
            return self
        rows = self.rows().coalesce(partitions).select(sql.spark_partition_id().alias("part"), "value")
        return ConnectData(_typed(rows), partitions, self._cached)

    def cache(self) -> Data[T]:
        rows = self.rows()
        # Serverless compute refuses, and each pass then reads the input again.
        with contextlib.suppress(PySparkException):
            self._cached.append(rows.persist())
        return ConnectData(rows, self._count, self._cached)

    def uncache(self) -> None:
        if any(self._frame is each for each in self._cached):
            self._cached[:] = [each for each in self._cached if each is not self._frame]
            self._frame.unpersist()

    def collect(self, partition: int | None = None) -> list[T]:
        rows = self.rows() if partition is None else self.rows().where(sql.col("part") == partition)
        in_order = sorted(rows.collect(), key=lambda row: row[0])
        return list(raising(pickle.loads(value) for _, value in in_order if value is not None))

    def after(self, first: "ConnectData[T]") -> Data[T]:
        """The one partition of `first`, followed by the partitions of this data."""
        renumbered = self.rows().select((sql.col("part") + 1).alias("part"), "value")
        count = None if self._count is None else self._count + 1
        return ConnectData(first.rows().union(renumbered), count, self._cached)

    def rows(self, receivers: int | None = None) -> DataFrame:
        """A DataFrame of `ROWS`, with the steps applied. Before a shuffle to `receivers`, `part` is the receiver."""
        if not self._steps and receivers is None and self._opener is _unpickled:
            return self._frame
        return self._frame.mapInArrow(partial(_to_rows, self._opener, self._steps, receivers), ROWS)

    def as_frame(self, columns: StructType) -> DataFrame:
        """The values, which must be batches of `columns`, as a DataFrame. An error of ours then fails the job."""
        return self._frame.mapInArrow(partial(_to_batches, self._opener, self._steps), columns)


def empty_partitions(session: SparkSession, count: int, tasks: int) -> DataFrame:
    return _typed(session.range(0, count, 1, tasks).selectExpr("int(id) AS part", "binary(NULL) AS value"))


def _typed(rows: DataFrame) -> DataFrame:
    """State the schema, or `mapInArrow` would take a round trip to ask the server for it."""
    return rows.to(ROWS)


@functools.cache
def keys_of_partitions(count: int) -> list[int]:
    """For each partition, an integer that `repartition` sends there. Spark hashes by Murmur3, with the seed 42.

    >>> keys_of_partitions(3)
    [0, 1, 11]
    """
    # This is Murmur3 of a 32-bit integer, over enough integers that every partition is hit.
    word: Any = np.arange(64 * count, dtype=np.uint32) * np.uint32(0xCC9E2D51)
    word = (word << 15 | word >> 17) * np.uint32(0x1B873593) ^ 42
    word = ((word << 13 | word >> 19) * np.uint32(5) + np.uint32(0xE6546B64)) ^ 4
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        word = (word ^ word >> shift) * np.uint32(factor)
    _, first_keys = np.unique(word.view(np.int32) % count, return_index=True)
    return [int(key) for key in first_keys]


def _to_rows(opener: _Opener, steps: tuple[Step, ...], receivers: int | None, batches: _Batches) -> _Batches:
    """Run a task's steps, and pickle their values into batches of `ROWS`."""
    parts: list[int] = []
    values: list[bytes | None] = []

    def batch() -> pa.RecordBatch:
        return pa.record_batch([pa.array(parts, pa.int32()), pa.array(values, pa.binary())], ROWS.names)

    size = 0
    for number, inputs in opener(batches):
        if receivers is None:
            parts.append(number)
            values.append(None)
        for output in run_steps(steps, receivers, number, inputs):
            part, value = (number, output) if receivers is None else output
            pickled = cloudpickle.dumps(value)
            parts.append(part)
            values.append(pickled)
            size += len(pickled)
            if size >= BATCH_BYTES:
                yield batch()
                parts, values, size = [], [], 0
    if parts:
        yield batch()


def _to_batches(opener: _Opener, steps: tuple[Step, ...], batches: _Batches) -> _Batches:
    for number, inputs in opener(batches):
        yield from raising(run_steps(steps, None, number, inputs))
