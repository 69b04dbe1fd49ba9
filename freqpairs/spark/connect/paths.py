"""The files of a Spark Connect server. It offers no filesystem, so they are listed and read by queries.

No query renames or deletes. Tasks do that, and can only on a disk that is mounted on the server.
"""

import re
from collections.abc import Callable
from typing import IO, Any, NoReturn

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from freqpairs.backends.base import T
from freqpairs.backends.paths import Entry, LocalPath, Path, has_scheme
from freqpairs.errors import UsageError, printable, redact
from freqpairs.io.files.ranged import ranged_file
from freqpairs.spark.failures import explain
from freqpairs.spark.remote_files import LARGEST_FETCH, escape_glob, too_large

# Each read is a query, for which the server reads the whole file.
BUFFER_BYTES = 1 << 20
# Spark's listing hides these logs of table formats, but a reader must know that a folder has one.
_LOGS = "_delta_log", ".hoodie", "_spark_metadata"


class ServerFiles:
    """What one run has learned of the server's files. A folder is listed once, with all that is below it."""

    def __init__(self, session: SparkSession, call: Callable[[Callable[[], Any]], Any]) -> None:
        self.session = session
        self.call = call
        self.entries: dict[str, Entry] = {}
        self.below: dict[str, set[str]] = {}  # This has the URIs of each folder's children.
        self._default: str | None = None

    def path(self, location: str) -> "ServerPath":
        if not (has_scheme(location) or location.startswith("/")):
            raise UsageError(
                f"with Spark Connect, {printable(redact(location))} is a path on the server. Give it in full"
            )
        uri = location if has_scheme(location) else self._default_filesystem() + location
        if mounted := LocalPath.of(uri):
            return ServerPath(self, mounted.uri)
        # A URI that names no host, such as `hdfs:///shop`, is on the default filesystem if it has that scheme.
        if re.match(r"\w+:/(//|[^/])", uri):
            scheme, _, rest = uri.partition(":")
            default = self._default_filesystem()
            if default.startswith(f"{scheme}:"):
                uri = f"{default}/{rest.lstrip('/')}"
        return ServerPath(self, uri.rstrip("/"))

    def frame(self, pattern: str, format: str = "binaryFile") -> DataFrame:
        return self.session.read.format(format).option("recursiveFileLookup", "true").load(pattern)

    def exists(self, pattern: str) -> bool:
        try:
            return bool(self.frame(pattern).columns)
        except PySparkException as error:
            if isinstance(error, AnalysisException) and "PATH_NOT_FOUND" in str(error):
                return False
            raise OSError(str(explain(str(error)))) from None

    def list_below(self, root: str) -> None:
        """Record the file or folder `root`, and everything below it."""
        files = self.frame(escape_glob(root)).selectExpr("path", "length", "unix_millis(modificationTime)").collect()
        self._add_folder(root, root)
        for uri, size, modified in files:
            if not f"{uri}/".startswith(f"{root}/"):
                raise OSError(f"the server spells it as in {printable(redact(uri))}. Use that spelling")
            self._add(Entry(ServerPath(self, uri), False, size, modified), root)
        if self.entries[root].is_folder:
            self._find_logs(root)

    def _find_logs(self, root: str) -> None:
        """Record the logs of tables below `root`. There is seldom one, and a single query can rule them all out."""
        folders = [uri for uri in self.below if f"{uri}/".startswith(f"{root}/")]
        depths = sorted({uri.removeprefix(root).count("/") for uri in folders})
        logs = ",".join("*/" * depth + log for depth in depths for log in _LOGS)
        if not self.exists(f"{escape_glob(root)}/{{{logs}}}"):
            return
        for folder in folders:
            for uri in (f"{folder}/{log}" for log in _LOGS):
                if self.exists(escape_glob(uri)):
                    self._add_folder(uri, root)

    def _add_folder(self, uri: str, root: str) -> None:
        if uri not in self.below:
            self.below[uri] = set()
            self._add(Entry(ServerPath(self, uri), True, 0, 0), root)

    def _add(self, entry: Entry, root: str) -> None:
        uri = entry.path.uri
        self.entries[uri] = entry
        if uri != root:
            self._add_folder(entry.path.parent.uri, root)
            self.below[entry.path.parent.uri].add(uri)

    def _default_filesystem(self) -> str:
        if self._default is None:
            try:
                named = self.session.sql("SET fs.defaultFS").collect()[0][1]
            except PySparkException:  # Serverless compute shows few settings.
                named = ""
            self._default = named.rstrip("/") if has_scheme(named) else "file:"
        return self._default


class ServerPath(Path):
    """A file or folder as the server sees it. The client can read it, but not change it."""

    def __init__(self, files: ServerFiles, uri: str) -> None:
        self._files = files
        self.uri = uri

    def __str__(self) -> str:
        return super().__str__().removeprefix("file:")

    def entry(self) -> Entry | None:
        files = self._files
        if self.uri not in files.entries and files.exists(escape_glob(self.uri)):
            if hidden := self._if_hidden():
                entry = self.run_on_host(hidden.entry)
                return entry._replace(path=self) if entry else None
            files.list_below(self.uri)
        return files.entries.get(self.uri)

    def children(self, prefix: str = "") -> list[Entry]:
        self.entry()  # This lists the folder, unless that was done before.
        entries = (self._files.entries[uri] for uri in sorted(self._files.below.get(self.uri, ())))
        return [entry for entry in entries if entry.path.name.startswith(prefix)]

    def open(self) -> IO[bytes]:
        entry = self.entry()
        if entry is None:
            raise FileNotFoundError("there is no such file")
        if entry.is_folder:
            raise OSError("Spark Connect cannot read a folder as a file, nor a file whose name starts with '_' or '.'")
        if entry.size > LARGEST_FETCH:
            raise too_large(str(self))
        return ranged_file(self._read, entry.size, BUFFER_BYTES)

    def unpacked_head(self, size: int) -> bytes:
        lines = (
            self._files.frame(escape_glob(self.uri), "text").selectExpr("binary(value)").limit(size).toLocalIterator()
        )
        head = bytearray()
        for [line] in lines:
            head += line + b"\n"
            if len(head) >= size:
                break
        return bytes(head[:size])

    def as_seen_on_host(self) -> Path | None:
        return LocalPath.of(self.uri)

    def run_on_host(self, work: Callable[[], T]) -> T:
        result: T = self._files.call(work)
        return result

    def _read(self, start: int, size: int) -> bytes:
        if hidden := self._if_hidden():
            return self.run_on_host(lambda: hidden.read(start + size)[start:])
        content = self._files.frame(escape_glob(self.uri)).selectExpr(f"substring(content, {start + 1}, {size})")
        return b"".join(row[0] for row in content.collect())

    def _if_hidden(self) -> Path | None:
        """The path for a task to read, if Spark hides a file of this name from every query."""
        return self.as_seen_on_host() if re.match(r"\.|_[^=]*$", self.name) else None

    def _at(self, uri: str) -> "ServerPath":
        return ServerPath(self._files, uri)

    def _unchangeable(self, *_: object, **__: object) -> NoReturn:
        raise OSError("a client of Spark Connect cannot change the server's files")

    create = make_folder = copy_access = rename = delete = _unchangeable
