"""Classic Spark as an engine."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark import Broadcast, SparkContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import BinaryType, StructField, StructType

from freqpairs.arrays.types import with_leaves
from freqpairs.backends import machine
from freqpairs.backends.base import Cluster, Data, Progress, Shared, T
from freqpairs.backends.paths import Entry, LocalPath, Path
from freqpairs.lazy import cached_property
from freqpairs.spark.backend import mounted_files
from freqpairs.spark.classic import internals
from freqpairs.spark.classic.data import Leftovers, SparkData
from freqpairs.spark.classic.paths import HadoopPath
from freqpairs.spark.cluster_io import SparkWithIO
from freqpairs.spark.failures import plain_errors
from freqpairs.spark.frames import arrow_schema

# What a partition of a source of unknown size is taken to hold at most.
_PARTITION_BYTES = 128 << 20
_ENVELOPE = StructType([StructField("batch", BinaryType())])
_LARGE = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}


class ClassicBackend(SparkWithIO):
    name = "spark"
    reads_records = True

    def __init__(self, context: SparkContext, session: SparkSession | None = None) -> None:
        super().__init__()
        self.context, self._session = context, session
        self.application_id = context.applicationId
        self._is_local = str(context.master).startswith("local")
        self.cluster = Cluster(context.defaultParallelism if self._is_local else _promised_slots(context), 2e7, 4.0)
        self.task_bytes = machine.task_bytes(2 * self.cluster.slots) if self._is_local else machine.TASK_BYTES
        self._leftovers = Leftovers()
        self._broadcasts: list[Broadcast[Any]] = []
        self._properties: dict[str, str] = {}  # that Spark hands to every task

    @cached_property
    def session(self) -> SparkSession:
        """Starting Spark SQL takes two seconds, and files on a mounted disk never need it."""
        return self._session or SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()

    def parallelize(self, partitions: Sequence[Sequence[T]]) -> Data[T]:
        rdd = self.context.parallelize(partitions, len(partitions))
        return SparkData[Sequence[T]](rdd, self._leftovers).map_partitions(chain.from_iterable)

    def share(self, value: T) -> Shared[T]:
        self._broadcasts.append(self.context.broadcast(value))
        return self._broadcasts[-1]

    def path(self, location: str) -> Path:
        is_local = location.startswith("file:") or self._default_filesystem.startswith("file")
        return (is_local and LocalPath.of(location)) or self.hadoop_path(location)

    def hadoop_path(self, location: str) -> HadoopPath:
        # With the session's own settings on top, which is where credentials often are.
        return HadoopPath.of(self.context, internals.session_hadoop_settings(self.session), location)

    def batches_of(self, frame: DataFrame) -> Data[pa.RecordBatch]:
        session, sent = frame.sparkSession, arrow_schema(frame.schema)
        if str(session.conf.get("spark.sql.execution.arrow.useLargeVarTypes", "false")).lower() == "true":
            sent = pa.schema((each.name, with_leaves(each.type, lambda leaf: _LARGE.get(leaf, leaf))) for each in sent)
        # The session's settings reach the tasks by themselves only in SQL.
        self._properties |= internals.sql_settings(session)
        # The public way takes a second Python worker and a copy.
        messages = internals.arrow_batches(frame) or frame.mapInArrow(_seal, _ENVELOPE).rdd.map(lambda row: row[0])
        return SparkData[bytes](messages, self._leftovers).map(lambda message: _unsealed(message, sent))

    def frame_of(self, batches: Data[pa.RecordBatch], columns: StructType, session: SparkSession) -> DataFrame:
        messages, schema = batches.map(lambda batch: (batch.serialize().to_pybytes(),)), arrow_schema(columns)
        assert isinstance(messages, SparkData)
        return session.createDataFrame(messages.rdd(), _ENVELOPE, verifySchema=False).mapInArrow(
            lambda envelopes: (_unsealed(each.as_py(), schema) for batch in envelopes for each in batch[0]), columns
        )

    def session_with(self, settings: Mapping[str, object]) -> SparkSession:
        return internals.session_with(self.session, settings)

    def beside(self, values: Sequence[T], data: Data[T]) -> Data[T]:
        if not data.partitions:
            return self.parallelize([values])
        return data.map_numbered(lambda number, own: chain(() if number else values, own))

    def stored_bytes(self, frame: DataFrame, batches: Data[T]) -> int:
        return min(internals.stored_bytes(frame), batches.partitions * _PARTITION_BYTES)

    def records_of(self, runs: Sequence[tuple[str, int, int]], record_bytes: int) -> Data[bytes] | None:
        records = internals.records(self.session, runs, record_bytes)
        return None if records is None else SparkData(records, self._leftovers)

    def stored_at(self, frame: DataFrame) -> list[str]:
        return list(internals.stored_at(frame))

    def plain_parquet(self, frame: DataFrame) -> list[Entry]:
        if (nbytes := internals.plain_parquet_bytes(frame)) is None:
            return []
        files = mounted_files(frame.inputFiles())
        # A path that was given twice is read twice by Spark, but listed once.
        return files if sum(file.size for file in files) == nbytes else []

    def progress(self) -> Progress | None:
        tracker = self.context.statusTracker()
        stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()[:1]))
        return next((Progress(each.name, each.numCompletedTasks, each.numTasks) for each in stages), None)

    def release(self) -> None:
        if internals.is_stopped(self.context):  # Spark took everything with it
            return
        with contextlib.suppress(ConnectionRefusedError):  # and so did a JVM that was killed
            for rdd in self._leftovers.cached:
                rdd.unpersist()
            for rdd in self._leftovers.shuffled:  # Spark would keep the files until its next garbage collection
                rdd.cleanShuffleDependencies()
            # A DataFrame that the caller still has is counted again if it is used, which takes the broadcast values.
            for broadcast in self._broadcasts:
                (broadcast.unpersist if self.lent_frames else broadcast.destroy)()
        self._leftovers, self._broadcasts = Leftovers(), []

    @contextlib.contextmanager
    def _running(self, stage: str) -> Iterator[None]:
        context, name = self.context, f"freqpairs: {stage}"
        properties = self._properties | {"spark.job.description": name, "callSite.short": name}
        with plain_errors(self._scratch):
            callers = {key: context.getLocalProperty(key) for key in properties}
            try:
                with internals.own_call_site(context):
                    for key, value in properties.items():
                        context.setLocalProperty(key, value)
                    yield
            finally:
                for key, before in callers.items():
                    context.setLocalProperty(key, before)  # type: ignore[arg-type]

    @cached_property
    def _default_filesystem(self) -> str:
        return str(internals.hadoop_settings(self.context).get("fs.defaultFS", "file"))

    def _scratch(self) -> str:
        """Known only where the executor is this machine."""
        if not self._is_local:
            return ""
        return os.environ.get("SPARK_LOCAL_DIRS") or self.context.getConf().get("spark.local.dir", "/tmp")


def _seal(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (pa.record_batch([[batch.serialize().to_pybytes()]], _ENVELOPE.names) for batch in batches)


def _unsealed(message: bytes, schema: pa.Schema) -> pa.RecordBatch:
    return pa.ipc.read_record_batch(pa.py_buffer(message), schema)


def _promised_slots(context: SparkContext) -> int:
    """How many tasks can run at once, counting executors that were asked for but have yet to register."""
    settings = context.getConf().getAll()
    number = {key: int(value) for key, value in settings if key.startswith("spark.") and value.isdigit()}
    executors = number.get("spark.executor.instances") or number.get("spark.dynamicAllocation.maxExecutors", 0)
    promised = number.get("spark.cores.max") or min(executors, 1000) * number.get("spark.executor.cores", 1)
    return max(context.defaultParallelism, promised)
