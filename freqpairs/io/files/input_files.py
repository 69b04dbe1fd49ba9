"""Input files, their formats, and the pieces of them that tasks read."""

import heapq
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from freqpairs.backends.paths import Entry
from freqpairs.errors import RunError, UsageError
from freqpairs.lazy import cached_property

TEXT_FORMATS = "text", "csv", "tsv", "xlsx"
FILE_FORMATS = *TEXT_FORMATS, "json", "parquet", "orc", "feather"
HADOOP_COMPRESSIONS = "lz4", "snappy", "deflate"
_COMPRESSIONS = "gz", "bz2", "zst", "zip", *HADOOP_COMPRESSIONS
_FORMAT_OF_EXTENSION = {
    **{name: name for name in ("csv", "tsv", "json", "parquet", "orc", "avro", "feather")},
    **dict.fromkeys(["jsonl", "ndjson"], "json"),
    **dict.fromkeys(["parq", "pq"], "parquet"),
    **dict.fromkeys(["arrow", "ipc"], "feather"),
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], "xlsx"),
    "tab": "tsv",
}
_ARCHIVES = "tar", "tgz", "7z", "rar", "xz", "numbers"
# Text typically unpacks to this many times its size. The guess serves only to balance tasks.
_COMPRESSION_RATIO = 4

ARCHIVE_REMEDY = "is an archive of a kind that is not read. Unpack it, or compress each file with gzip, bzip2 or zstd"


@dataclass(frozen=True)
class InputFile:
    """A file as it was when the input was listed."""

    uri: str
    shown: str  # The name to use in messages.
    local: str | None  # The path, if tasks can open the file themselves.
    size: int
    modified: int  # In milliseconds since 1970.
    partitions: dict[str, str | None]  # The values of folders named like `day=2024-03-01`.
    member: str | None = None  # The name of the one file in a zip archive.
    content: Any = field(default=None, repr=False)  # Its bytes or an Arrow file, if it is held in memory.
    is_piped: bool = False  # Whether it is the copy of standard input, which lies on the driver's own disk.

    @classmethod
    def of(cls, entry: Entry, partitions: dict[str, str | None] | None = None) -> "InputFile":
        return cls(entry.path.uri, str(entry.path), entry.path.local, entry.size, entry.modified, partitions or {})

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @cached_property
    def compression(self) -> str | None:
        extension = self.name.lower().rpartition(".")[2]
        return extension if extension in _COMPRESSIONS else None

    @cached_property
    def extension(self) -> str:
        """The extension that tells the format, such as `csv` for `orders.csv.gz`."""
        name = (self.member or self.name).lower().removesuffix(f".{self.compression}")
        match = re.search(r"\.([a-z][a-z0-9]*|7z)$", name)
        return match[1] if match else ""

    @property
    def format(self) -> str:
        return _FORMAT_OF_EXTENSION.get(self.extension, "text")

    @property
    def unpacked_size(self) -> int:
        return self.size * (_COMPRESSION_RATIO if self.compression else 1)

    @property
    def opens_directly(self) -> bool:
        """Whether a task can read it with no help from Spark."""
        return self.content is not None or (self.local is not None and self.compression not in HADOOP_COMPRESSIONS)

    def require_unchanged(self) -> None:
        """Stop if the file has changed since it was listed, as all tasks must read the same version of it."""
        if self.content is not None:
            return
        try:
            status = os.stat(self.local or "")
        except OSError as error:
            raise UsageError(
                f"a task cannot open {self.shown} ({error.strerror}). On a cluster, the input must be where every "
                "executor can read it, such as HDFS, an object store or a shared disk"
            ) from None
        if status.st_size != self.size or abs(status.st_mtime * 1000 - self.modified) >= 1000:
            raise RunError(f"{self.shown} changed while it was being mined. Run again when it is complete")


class Piece(NamedTuple):
    """Part of a file: the lines that begin from byte `start` up to `stop`, or those groups of its rows."""

    file: InputFile
    start: int
    stop: int
    weight: int = 0  # Roughly how many bytes there are to work through.
    columns: Any = None  # Where the wanted columns are, in the terms of the file's format.
    fetched: Iterator[Any] | None = None  # Its bytes or tables, if Spark reads them for the task.

    @property
    def is_whole(self) -> bool:
        return self.start == 0 and self.stop >= self.file.size


def format_of(files: Sequence[InputFile]) -> str:
    """The format that the files' extensions agree on."""
    for file in files:
        if file.extension in _ARCHIVES:
            raise UsageError(f"{file.shown} {ARCHIVE_REMEDY}")
        if file.format != files[0].format and not {file.format, files[0].format} <= {"text", "csv", "tsv"}:
            raise different_kinds(files[0], file)
    return files[0].format


def different_kinds(one: InputFile, other: InputFile) -> UsageError:
    return UsageError(
        f"{one.shown} and {other.shown} are different kinds of file. Pick one kind with a glob such as "
        "'folder/*.csv', or say with --format what they all are"
    )


def share_out(pieces: Sequence[Piece], tasks: int) -> list[list[Piece]]:
    """Deal pieces to at most `tasks` tasks, each to the one that has least so far. A share keeps their order."""
    shares: list[list[int]] = [[] for _ in range(max(1, min(tasks, len(pieces))))]
    loads = [(0, task) for task in range(len(shares))]
    for index in sorted(range(len(pieces)), key=lambda index: -pieces[index].weight):
        load, task = loads[0]
        shares[task].append(index)
        heapq.heapreplace(loads, (load + pieces[index].weight + 1, task))
    return [[pieces[index] for index in sorted(share)] for share in shares]
