"""What classic Spark and Spark Connect both offer beyond running the stages: reading and making DataFrames."""

import contextlib
import os
import random
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from freqpairs.backends.base import Data, T
from freqpairs.backends.paths import Entry, LocalPath
from freqpairs.io.cluster import ClusterBackend


class SparkPath(Protocol):
    """A file that is reached through Spark, even if it is on this machine."""

    def unpacked_head(self, size: int) -> bytes:
        """The first bytes of a file in one of Hadoop's own kinds of compression."""


class SparkBackend(ClusterBackend):
    """The calls in which the two kinds of Spark differ. `reading` and `writing` are written once on top of them."""

    session: SparkSession
    reads_records = False  # Whether `records_of` is worth trying.

    def __init__(self) -> None:
        super().__init__()
        self.scratch_folder = _scratch_folder
        self.lent_frames = False  # Whether the caller has a DataFrame of a result, which may outlive `release`.

    @abstractmethod
    def hadoop_path(self, location: str) -> SparkPath: ...

    @abstractmethod
    def batches_of(self, frame: DataFrame) -> Data[pa.RecordBatch]:
        """The rows of a DataFrame, as Arrow batches."""

    @abstractmethod
    def frame_of(self, batches: Data[pa.RecordBatch], columns: StructType, session: SparkSession) -> DataFrame:
        """A partition of the DataFrame for each of `batches`, with its rows in their order."""

    @abstractmethod
    def session_with(self, settings: Mapping[str, object]) -> SparkSession:
        """A copy of the session with other settings, or the session itself where none can be made."""

    @contextlib.contextmanager
    def required_settings(self, settings: Mapping[str, str]) -> Iterator[SparkSession]:
        """A session that surely has these settings, for queries that run before the block ends."""
        yield self.session_with(settings)

    @abstractmethod
    def prepend(self, values: Sequence[T], data: Data[T]) -> Data[T]:
        """A few values from the driver, followed by the data."""

    @abstractmethod
    def stored_bytes(self, frame: DataFrame, batches: Data[T]) -> int:
        """A guess at the size of a DataFrame's source. `batches` are its rows."""

    def records_of(self, runs: Sequence[tuple[str, int, int]], record_bytes: int) -> Data[bytes] | None:
        """Records of equal size, in a partition for each run. None if this Spark cannot read them.

        A run is a file's URI, a position in the file, and the number of records to read from there.
        """
        return None

    def stored_at(self, frame: DataFrame) -> list[str]:
        """The files and folders that the DataFrame's sources were given, as far as that can be known."""
        return []

    @abstractmethod
    def plain_parquet(self, frame: DataFrame) -> list[Entry]:
        """Its files, if it is surely no more than some columns of Parquet on a disk that the tasks can open."""


def mounted_files(uris: Sequence[str]) -> list[Entry]:
    """The files, if all of them are on a disk of the machine where this runs. Otherwise the list is empty."""
    entries = []
    for uri in uris:
        path = LocalPath.of(unquote(uri))
        entry = path.entry() if path else None
        if entry is None:
            return []
        entries.append(entry)
    return entries


def _scratch_folder() -> str:
    """One of the executor's scratch folders, which Spark names to its Python workers."""
    return random.choice((os.environ.get("SPARK_LOCAL_DIRS") or tempfile.gettempdir()).split(","))
