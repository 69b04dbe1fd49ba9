"""Find the input files, tell their format, and share them out among tasks."""

import heapq
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import unquote

from pyspark.sql import SparkSession

from freqpairs.errors import RunError, UsageError
from freqpairs.io.hadoop import Entry, HadoopPath

T = TypeVar("T")

TEXT_FORMATS = "text", "csv", "tsv"
FILE_FORMATS = *TEXT_FORMATS, "json", "parquet", "orc"
COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "lz4": None, "snappy": None, "deflate": None}
_FORMATS = {
    **{name: name for name in ("csv", "tsv", "json", "parquet", "orc", "avro")},
    "tab": "tsv",
    "jsonl": "json",
    "ndjson": "json",
    "parq": "parquet",
    "pq": "parquet",
}
_WORKBOOKS = "xlsx", "xlsm", "xlsb", "xls", "ods", "numbers"
_ARCHIVES = "zip", "tar", "tgz", "7z", "rar", "xz"
# These say which of a folder's files belong to the table, so reading all the files would be wrong.
_TABLE_LOGS = {"_delta_log": "delta", ".hoodie": "hudi", "_spark_metadata": "parquet and as --read-option path=FOLDER"}
_LITTER = re.compile(r"\.|_[^=]*$|~\$|(?i:thumbs\.db|desktop\.ini)$|.*\._COPYING_$")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

WORKBOOK_REMEDY = "is a workbook. Export the sheet as CSV (UTF-8), and give that file"
ARCHIVE_REMEDY = "is an archive that Spark cannot read. Unpack it, or compress each file with gzip, bzip2 or zstd"


@dataclass(frozen=True)
class InputFile:
    uri: str
    shown: str  # for messages
    local: str | None  # the path, if workers can open the file themselves
    size: int
    modified: int
    root: str  # the folder under which partition folders start
    partitions: dict[str, str | None]  # from folders named like `day=2024-03-01`

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def compression(self) -> str | None:
        extension = self.name.lower().rpartition(".")[2]
        return extension if extension in COMPRESSIONS else None

    @property
    def extension(self) -> str:
        match = re.search(r"\.([a-z][a-z0-9]*|7z)$", self.name.lower().removesuffix(f".{self.compression}"))
        return match[1] if match else ""

    @property
    def format(self) -> str:
        return _FORMATS.get(self.extension, "text")

    def require_unchanged(self) -> None:
        """Tasks read a file in parts and at different times, which must all see one version of it."""
        try:
            status = os.stat(self.local or "")
        except OSError as error:
            raise UsageError(
                f"a task cannot open {self.shown} ({error.strerror}). On a cluster, the input must be where every "
                "executor can read it, such as HDFS, an object store or a shared disk"
            ) from None
        if status.st_size != self.size or abs(status.st_mtime * 1000 - self.modified) >= 1000:
            raise RunError(f"{self.shown} changed while it was being mined. Run again when it is complete")


def list_files(spark: SparkSession, locations: Sequence[str], *, one_kind: bool) -> list[InputFile]:
    """Expand files, folders and globs. A name that exists is never taken for a glob, and is read even if hidden."""
    files: dict[str, InputFile] = {}
    for location in locations:
        path = HadoopPath.of(spark, location)
        if path.local and os.path.exists(path.local) and not (os.path.isfile(path.local) or os.path.isdir(path.local)):
            raise UsageError(f"{path} is a pipe or a device, which Spark cannot read. Save it to a file first")
        if named := path.entry():
            root, entries = (path if named.is_folder else path.parent).uri, [named]
        else:
            root = re.split(r"/[^/]*[\[{*?]", path.uri)[0]
            entries = [entry for entry in path.glob() if not _is_litter(entry)] if root != path.uri else []
            if not entries:
                raise UsageError(f"{path} " + ("does not exist" if root == path.uri else "matches no file"))
        if not named or "=" in path.uri:  # part of a table is no safer to read than all of it
            table = HadoopPath.of(spark, re.split(r"/[^/]*=", root)[0] or "/")
            _refuse_table_log(table, [name for name in _TABLE_LOGS if (table / name).exists()])
        found = [_describe(entry, root) for top in entries for entry in _walk(top)]
        if not found:
            raise UsageError(f"the input has no baskets: there are no files in {path}")
        # A README beside the data would be read as baskets.
        if one_kind and (odd := next((file for file in found if file.extension != found[0].extension), None)):
            raise _different_kinds(found[0], odd)
        files.update((file.uri, file) for file in found)
    return list(files.values())


def format_of(files: Sequence[InputFile]) -> str:
    for file in files:
        if file.extension in _WORKBOOKS + _ARCHIVES:
            raise UsageError(f"{file.shown} {WORKBOOK_REMEDY if file.extension in _WORKBOOKS else ARCHIVE_REMEDY}")
    for file in files:
        if file.format != files[0].format and not {file.format, files[0].format} <= set(TEXT_FORMATS):
            raise _different_kinds(files[0], file)
    return files[0].format


def _different_kinds(one: InputFile, other: InputFile) -> UsageError:
    return UsageError(
        f"{one.shown} and {other.shown} are different kinds of file. Pick one kind with a glob such as "
        "'folder/*.csv', or say with --format what they all are"
    )


def share_out(pieces: Sequence[tuple[T, int]], tasks: int) -> list[list[T]]:
    """Deal pieces with sizes to at most `tasks` tasks, each to the one that has least so far."""
    shares: list[list[T]] = [[] for _ in range(min(tasks, len(pieces)))]
    loads = [(0, task) for task in range(len(shares))]
    for piece, size in sorted(pieces, key=lambda each: -each[1]):
        load, task = loads[0]
        shares[task].append(piece)
        heapq.heapreplace(loads, (load + size + 1, task))
    return shares


def _is_litter(entry: Entry) -> bool:
    return bool(_LITTER.match(entry.path.name))


def _walk(entry: Entry) -> Iterator[Entry]:
    if not entry.is_folder:
        yield entry
        return
    children = entry.path.children()
    _refuse_table_log(entry.path, [child.path.name for child in children])
    for child in children:
        if not _is_litter(child):
            yield from _walk(child)


def _refuse_table_log(folder: HadoopPath, names: Sequence[str]) -> None:
    for name in _TABLE_LOGS.keys() & names:
        raise UsageError(f"{folder} is a table with a log. Name that folder, with --format {_TABLE_LOGS[name]}")


def _describe(entry: Entry, root: str) -> InputFile:
    path = entry.path
    folders = [folder.partition("=") for folder in path.uri.removeprefix(root).split("/")[:-1]]
    partitions = {
        unquote(key): None if value == _NULL_PARTITION else unquote(value) for key, equals, value in folders if equals
    }
    return InputFile(path.uri, str(path), path.local, entry.size, entry.modified, root, partitions)
