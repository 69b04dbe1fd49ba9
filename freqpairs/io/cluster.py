"""What a cluster offers beyond running the stages: readers, filesystems, SQL and writers that this process lacks."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from freqpairs.backends.base import Backend, Data, NeedsCluster, T

if TYPE_CHECKING:
    import pyarrow as pa

    from freqpairs.backends.paths import Path
    from freqpairs.io.columns import Wanted
    from freqpairs.io.files.input_files import InputFile
    from freqpairs.io.files.scan import Scan
    from freqpairs.io.output.encoding import Encoder
    from freqpairs.io.output.write import Written
    from freqpairs.io.row_filters import Where
    from freqpairs.io.source import Source
    from freqpairs.io.tables import Input, Part
    from freqpairs.options import Options
    from freqpairs.stages.result_rows import ResultRows
    from freqpairs.stages.tuning import Tuning


class ClusterBackend(Backend):
    @abstractmethod
    def open_source(self, source: "Source", name: str, options: "Options", tuning: "Tuning") -> "Input":
        """One of the cluster's own frames, catalog tables or sources."""

    @abstractmethod
    def source_locations(self, source: "Source", options: "Options") -> list[str]:
        """The files and folders behind such a source, as far as they can be known."""

    @abstractmethod
    def run_scan(self, scan: "Scan[T]", tuning: "Tuning") -> Data[T]:
        """Fetch for the tasks the pieces of files that they cannot open themselves."""

    @abstractmethod
    def infer_schema(
        self, format: str, files: Sequence["InputFile"], options: "Options"
    ) -> tuple["pa.Schema", dict[str, str]]:
        """The columns of files that only the cluster can parse, and the settings to read them with."""

    @abstractmethod
    def unpacked_head(self, uri: str, size: int) -> bytes:
        """The first bytes of a file in a kind of compression that only the cluster knows."""

    @abstractmethod
    def filter_rows(self, parts: Data["Part"], where: "Where", wanted: "Wanted", block_bytes: int) -> Data["Part"]:
        """Apply a condition that only the cluster's SQL can evaluate."""

    @abstractmethod
    def write_parts(self, rows: "ResultRows", folder: "Path", encoder: "Encoder") -> list["Written"]:
        """Write a result to a filesystem that tasks cannot open themselves."""


def cluster_of(backend: Backend, need: str) -> ClusterBackend:
    """The backend, if it is a cluster. Otherwise the run starts again on one, and gives the `need` as its reason."""
    if not isinstance(backend, ClusterBackend):
        raise NeedsCluster(need)
    return backend
