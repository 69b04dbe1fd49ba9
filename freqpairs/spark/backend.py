"""What classic Spark and Spark Connect both offer beyond an engine: DataFrames, in and out."""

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


class Packed(Protocol):
    def unpacked_head(self, size: int) -> bytes:
        """The first bytes of a file in one of Hadoop's own kinds of compression."""


class SparkBackend(ClusterBackend):
    session: SparkSession
    reads_records = False

    def __init__(self) -> None:
        super().__init__()
        self.scratch_folder = _scratch_folder
        self.lent_frames = False

    @abstractmethod
    def hadoop_path(self, location: str) -> Packed: ...

    @abstractmethod
    def batches_of(self, frame: DataFrame) -> Data[pa.RecordBatch]: ...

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
    def beside(self, values: Sequence[T], data: Data[T]) -> Data[T]:
        """The data, and a few values from the driver."""

    @abstractmethod
    def stored_bytes(self, frame: DataFrame, batches: Data[T]) -> int:
        """A guess at the size of a DataFrame's source. `batches` are its rows."""

    def records_of(self, runs: Sequence[tuple[str, int, int]], record_bytes: int) -> Data[bytes] | None:
        """If it `reads_records`: a partition for each file, position in it, and number of records from there."""
        return None

    def stored_at(self, frame: DataFrame) -> list[str]:
        """The files and folders that the DataFrame's sources were given, as far as that can be known."""
        return []

    @abstractmethod
    def plain_parquet(self, frame: DataFrame) -> list[Entry]:
        """Its files, if it is surely no more than some columns of Parquet on a disk that the tasks can open."""


def mounted_files(uris: Sequence[str]) -> list[Entry]:
    """Nothing, unless all are on a disk of the machine where this runs."""
    found = [entry for uri in uris if (path := LocalPath.of(unquote(uri))) and (entry := path.entry())]
    return found if len(found) == len(uris) else []


def _scratch_folder() -> str:
    """Spark tells its Python workers the executor's own folders."""
    return random.choice((os.environ.get("SPARK_LOCAL_DIRS") or tempfile.gettempdir()).split(","))
