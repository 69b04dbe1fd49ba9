"""The backend for classic Spark."""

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
from freqpairs.spark.classic.data import Leftovers, RddData
from freqpairs.spark.classic.paths import HadoopPath
from freqpairs.spark.cluster_io import SparkWithIO
from freqpairs.spark.failures import plain_errors
from freqpairs.spark.frames import arrow_schema

# A partition of a source of unknown size is taken to hold at most this much.
_PARTITION_BYTES = 128 << 20
# Between an RDD and a DataFrame, each Arrow batch travels serialized in one cell of this column.
_ENVELOPE = StructType([StructField("batch", BinaryType())])
_LARGE_TYPES = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}


class ClassicBackend(SparkWithIO):
    """Runs the stages on the RDDs of a SparkContext."""

    name = "spark"
    reads_records = True

    def __init__(self, context: SparkContext, session: SparkSession | None = None) -> None:
        super().__init__()
        self.context = context
        self._session = session
        self.application_id = context.applicationId
        self.tasks_run_here = str(context.master).startswith("local")
        if self.tasks_run_here:
            slots = context.defaultParallelism
            self.task_bytes = machine.task_bytes(2 * slots)  # PySpark may keep two workers for each core.
        else:
            slots = _promised_slots(context)
            self.task_bytes = machine.TASK_BYTES
        self.cluster = Cluster(slots, task_cost=2e7, shuffled_byte_cost=4.0)
        self._leftovers = Leftovers()
        self._broadcasts: list[Broadcast[Any]] = []
        self._properties: dict[str, str] = {}  # Spark hands these to every task.

    @cached_property
    def session(self) -> SparkSession:
        """It starts on first use, as that takes two seconds and files on a mounted disk never need it."""
        return self._session or SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()

    def parallelize(self, partitions: Sequence[Sequence[T]]) -> Data[T]:
        rdd = self.context.parallelize(partitions, len(partitions))
        return RddData[Sequence[T]](rdd, self._leftovers).map_partitions(chain.from_iterable)

    def share(self, value: T) -> Shared[T]:
        self._broadcasts.append(self.context.broadcast(value))
        return self._broadcasts[-1]

    def path(self, location: str) -> Path:
        if location.startswith("file:") or self._default_filesystem.startswith("file"):
            local_path = LocalPath.of(location)
            if local_path:
                return local_path
        return self.hadoop_path(location)

    def hadoop_path(self, location: str) -> HadoopPath:
        # The session's settings are used, and not the context's, as credentials are often there.
        return HadoopPath.of(self.context, internals.session_hadoop_settings(self.session), location)

    def batches_of(self, frame: DataFrame) -> Data[pa.RecordBatch]:
        session = frame.sparkSession
        schema = arrow_schema(frame.schema)
        if str(session.conf.get("spark.sql.execution.arrow.useLargeVarTypes", "false")).lower() == "true":
            schema = pa.schema((field.name, with_leaves(field.type, _as_large)) for field in schema)
        # Spark passes the session's settings to the tasks of a query, but not to those of an RDD.
        self._properties |= internals.sql_settings(session)
        messages = internals.arrow_batches(frame)
        if messages is None:
            # This public way takes a second Python worker and a copy.
            messages = frame.mapInArrow(_to_envelopes, _ENVELOPE).rdd.map(lambda row: row[0])
        return RddData[bytes](messages, self._leftovers).map(lambda message: _deserialized(message, schema))

    def frame_of(self, batches: Data[pa.RecordBatch], columns: StructType, session: SparkSession) -> DataFrame:
        schema = arrow_schema(columns)

        def from_envelopes(envelopes: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for envelope in envelopes:
                for message in envelope.column(0):
                    yield _deserialized(message.as_py(), schema)

        rows = batches.map(lambda batch: (batch.serialize().to_pybytes(),))
        assert isinstance(rows, RddData)
        return session.createDataFrame(rows.rdd(), _ENVELOPE, verifySchema=False).mapInArrow(from_envelopes, columns)

    def session_with(self, settings: Mapping[str, object]) -> SparkSession:
        return internals.session_with(self.session, settings)

    def prepend(self, values: Sequence[T], data: Data[T]) -> Data[T]:
        if not data.partitions:
            return self.parallelize([values])
        return data.map_numbered(lambda number, rest: chain(values, rest) if number == 0 else rest)

    def stored_bytes(self, frame: DataFrame, batches: Data[T]) -> int:
        return min(internals.stored_bytes(frame), batches.partitions * _PARTITION_BYTES)

    def records_of(self, runs: Sequence[tuple[str, int, int]], record_bytes: int) -> Data[bytes] | None:
        records = internals.records(self.session, runs, record_bytes)
        return None if records is None else RddData(records, self._leftovers)

    def stored_at(self, frame: DataFrame) -> list[str]:
        return list(internals.stored_at(frame))

    def plain_parquet(self, frame: DataFrame) -> list[Entry]:
        nbytes = internals.plain_parquet_bytes(frame)
        if nbytes is None:
            return []
        files = mounted_files(frame.inputFiles())
        # A path that was given twice is read twice by Spark, but listed once.
        return files if sum(file.size for file in files) == nbytes else []

    def progress(self) -> Progress | None:
        tracker = self.context.statusTracker()
        active = tracker.getActiveStageIds()
        stage = tracker.getStageInfo(active[0]) if active else None
        return Progress(stage.name, stage.numCompletedTasks, stage.numTasks) if stage else None

    def release(self) -> None:
        # Nothing is left to free if Spark has stopped, or if its JVM was killed.
        if internals.is_stopped(self.context):
            return
        with contextlib.suppress(ConnectionRefusedError):
            for rdd in self._leftovers.cached:
                rdd.unpersist()
            for rdd in self._leftovers.shuffled:  # Spark would keep their files until its next garbage collection.
                rdd.cleanShuffleDependencies()
            # A DataFrame that the caller still has is counted again if it is used, which takes the broadcast values.
            for broadcast in self._broadcasts:
                if self.lent_frames:
                    broadcast.unpersist()
                else:
                    broadcast.destroy()
        self._leftovers, self._broadcasts = Leftovers(), []

    @contextlib.contextmanager
    def _running(self, stage: str) -> Iterator[None]:
        context, name = self.context, f"freqpairs: {stage}"
        properties = self._properties | {"spark.job.description": name, "callSite.short": name}
        with plain_errors(self._scratch):
            earlier = {key: context.getLocalProperty(key) for key in properties}
            try:
                with internals.own_call_site(context):
                    for key, value in properties.items():
                        context.setLocalProperty(key, value)
                    yield
            finally:
                for key, before in earlier.items():
                    context.setLocalProperty(key, before)  # type: ignore[arg-type]

    @cached_property
    def _default_filesystem(self) -> str:
        return str(internals.hadoop_settings(self.context).get("fs.defaultFS", "file"))

    def _scratch(self) -> str:
        """Spark's scratch folder, which is known only if the executor is this machine."""
        if not self.tasks_run_here:
            return ""
        return os.environ.get("SPARK_LOCAL_DIRS") or self.context.getConf().get("spark.local.dir", "/tmp")


def _as_large(leaf: pa.DataType) -> pa.DataType:
    return _LARGE_TYPES.get(leaf, leaf)


def _to_envelopes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (pa.record_batch([[batch.serialize().to_pybytes()]], _ENVELOPE.names) for batch in batches)


def _deserialized(message: bytes, schema: pa.Schema) -> pa.RecordBatch:
    return pa.ipc.read_record_batch(pa.py_buffer(message), schema)


def _promised_slots(context: SparkContext) -> int:
    """How many tasks can run at once, counting executors that were asked for but have yet to register."""
    settings = context.getConf().getAll()
    numbers = {key: int(value) for key, value in settings if key.startswith("spark.") and value.isdigit()}
    executors = numbers.get("spark.executor.instances") or numbers.get("spark.dynamicAllocation.maxExecutors", 0)
    promised = numbers.get("spark.cores.max") or min(executors, 1000) * numbers.get("spark.executor.cores", 1)
    return max(context.defaultParallelism, promised)
