"""The backend for Spark Connect. It uses no RDD, no handle on the JVM and no private name."""

import contextlib
import io
import pickle
import re
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic

import pyarrow as pa
from pyspark import SparkFiles, cloudpickle
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StructType

from freqpairs.backends import machine
from freqpairs.backends.base import Cluster, Data, Progress, Shared, T
from freqpairs.backends.paths import Entry
from freqpairs.lazy import cached_property
from freqpairs.spark.backend import mounted_files
from freqpairs.spark.cluster_io import SparkWithIO
from freqpairs.spark.connect.data import ConnectData, batches_as_values, empty_partitions
from freqpairs.spark.connect.paths import ServerFiles, ServerPath
from freqpairs.spark.failures import plain_errors

# A shared value travels inside each query that uses it. One larger than this is sent once, as a file.
LARGEST_INLINE = 16 << 20
_UNITS = "B", "KiB", "MiB", "GiB", "TiB"
# A client sees a plan only as text. This is a scan of one path, with no cache, filter or table log. As any other text
# takes the general way, a release of Spark that words it differently is only slower.
_PLAIN_SCAN = re.compile(
    r"== Physical Plan ==\n(\*\(1\) ColumnarToRow\n\+- )?FileScan parquet [\w.]*\[[^][]*\] Batched: \w+, "
    r"DataFilters: \[\], Format: Parquet, Location: InMemoryFileIndex\(1 paths\)\[.*, PartitionFilters: \[\], "
    r"PushedFilters: \[\], ReadSchema: .*"
)
# Counting a server's slots takes a query, so it is done once for each session.
_SLOTS: "weakref.WeakKeyDictionary[SparkSession, int]" = weakref.WeakKeyDictionary()


class _Sent(Generic[T]):
    """A shared value. It travels as its pickled bytes, or as the name of the session's file that holds them."""

    def __init__(self, sent: bytes | str) -> None:
        self._sent = sent

    def __reduce__(self) -> tuple[Any, ...]:
        return _Sent, (self._sent,)  # This leaves out the unpickled value.

    @cached_property
    def value(self) -> T:
        pickled = self._sent if isinstance(self._sent, bytes) else Path(SparkFiles.get(self._sent)).read_bytes()
        value: T = pickle.loads(pickled)
        return value


class ConnectBackend(SparkWithIO):
    """Runs the stages on the DataFrames of a Spark Connect session."""

    name = "connect"

    def __init__(self, session: SparkSession) -> None:
        super().__init__()
        self.session = session
        self.task_bytes = machine.TASK_BYTES
        self.application_id = f"connect-{getattr(session, 'session_id', '')}"
        self._cached: list[DataFrame] = []
        self._files = ServerFiles(session, self.call)
        if session not in _SLOTS:
            _SLOTS[session] = _count_slots(session)
        self.cluster = Cluster(_SLOTS[session], task_cost=5e7, shuffled_byte_cost=6.0)

    def parallelize(self, partitions: Sequence[Sequence[T]]) -> Data[T]:
        shared, count = self.share(partitions), len(partitions)
        empty: Data[T] = ConnectData(empty_partitions(self.session, count, tasks=max(1, count)), count, self._cached)
        return empty.map_numbered(lambda number, _: shared.value[number])

    def share(self, value: T) -> Shared[T]:
        pickled = cloudpickle.dumps(value)
        sent: _Sent[T] = _Sent(pickled if len(pickled) <= LARGEST_INLINE else self._upload(pickled))
        sent.value = value
        return sent

    def call(self, work: Callable[[], T]) -> T:
        """Run a function on one of the server's machines. An OSError there is raised here."""

        def outcome(_: int) -> T | OSError:
            try:
                return work()
            except OSError as error:
                return error

        with plain_errors():
            [result] = self.parallelize([[0]]).map(outcome).collect()
        if isinstance(result, OSError):
            raise result
        return result

    def path(self, location: str) -> ServerPath:
        return self._files.path(location)

    def hadoop_path(self, location: str) -> ServerPath:
        return self.path(location)

    def batches_of(self, frame: DataFrame) -> Data[pa.RecordBatch]:
        return ConnectData(frame, None, self._cached, opener=batches_as_values)

    def frame_of(self, batches: Data[pa.RecordBatch], columns: StructType, session: SparkSession) -> DataFrame:
        assert isinstance(batches, ConnectData)
        return batches.as_frame(columns)

    def session_with(self, settings: Mapping[str, object]) -> SparkSession:
        return self.session

    @contextlib.contextmanager
    def required_settings(self, settings: Mapping[str, str]) -> Iterator[SparkSession]:
        """A copy of the session would lack its cached data, so the session itself is changed meanwhile."""
        conf = self.session.conf
        changed = {}
        try:
            for key, value in settings.items():
                before = str(conf.get(key))
                if before != value:
                    conf.set(key, value)
                    changed[key] = before
            yield self.session
        finally:
            for key, before in changed.items():
                conf.set(key, before)

    def prepend(self, values: Sequence[T], data: Data[T]) -> Data[T]:
        first = self.parallelize([values])
        assert isinstance(first, ConnectData) and isinstance(data, ConnectData)
        return data.after(first)

    def stored_bytes(self, frame: DataFrame, batches: Data[T]) -> int:
        size = re.search(r"sizeInBytes=([\d.]+) (\w+)", _explained(frame, "cost"))
        if size and size[2] in _UNITS:
            return int(float(size[1]) * 1024 ** _UNITS.index(size[2]))
        # Spark has no estimate. Guessing too little does no harm, as a partition that is too large spills.
        return self.cluster.slots * self.task_bytes

    def plain_parquet(self, frame: DataFrame) -> list[Entry]:
        if not _PLAIN_SCAN.fullmatch(_explained(frame, "simple").strip()):
            return []
        uris = list(frame.inputFiles())
        # A partition folder's value would win over a column of the file.
        if not all(uri.startswith("file:") and "=" not in uri for uri in uris):
            return []
        return self.call(partial(mounted_files, uris))

    def progress(self) -> Progress | None:
        return None

    def release(self) -> None:
        while self._cached:
            with contextlib.suppress(PySparkException):  # The session may have ended, and freed everything.
                self._cached.pop().unpersist()

    @contextlib.contextmanager
    def _running(self, stage: str) -> Iterator[None]:
        with plain_errors():
            yield

    def _upload(self, content: bytes) -> str:
        """Give the session a file with this content, and return the name by which tasks find it."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, f"freqpairs-{uuid.uuid4().hex}")
            file.write_bytes(content)
            self.session.addArtifacts(str(file), file=True)
        return file.name


def _count_slots(session: SparkSession) -> int:
    """How many tasks can run at once. Spark cuts a range into that many partitions."""
    with plain_errors():
        partition_ids = session.range(1 << 16).select(sql.spark_partition_id().alias("id"))
        [[highest]] = partition_ids.groupBy().max().collect()
    return int(highest) + 1


def _explained(frame: DataFrame, mode: str) -> str:
    """The plan of a DataFrame, which PySpark offers only to print."""
    with contextlib.redirect_stdout(io.StringIO()) as plan:
        frame.explain(mode=mode)
    return plan.getvalue()
