"""Paths on any filesystem that Spark reads, through Hadoop's API on the driver."""

import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from freqpairs.errors import UsageError, printable, redact


class Entry(NamedTuple):
    path: "HadoopPath"
    is_folder: bool
    size: int
    modified: int  # milliseconds


class HadoopPath:
    def __init__(self, jvm: Any, filesystem: Any, path: Any) -> None:
        self._jvm, self._fs, self._path = jvm, filesystem, path
        self.uri: str = path.toString()

    @classmethod
    def of(cls, spark: SparkSession, location: str) -> "HadoopPath":
        jvm: Any = spark.sparkContext._jvm
        make_path = getattr(jvm, "org.apache.hadoop.fs.Path")
        try:
            # Without the dot, Hadoop would take `12:00.csv` for a scheme and a path.
            has_root = re.match(r"/|[a-zA-Z][\w+.-]*:/", location := os.path.expanduser(location))
            path = make_path(location if has_root else f"./{location}")
            filesystem = path.getFileSystem(_configuration(spark, path))
            if filesystem.getUri().getScheme() == "file" and not has_root:
                path = make_path(os.path.abspath(location))  # Python may have changed folder since Java started
            if jvm.py4j.reflection.TypeUtil.isInstanceOf("org.apache.hadoop.fs.LocalFileSystem", filesystem):
                filesystem = filesystem.getRawFileSystem()  # writes no .crc files
            return cls(jvm, filesystem, filesystem.makeQualified(path))
        except Py4JJavaError as error:
            cause = printable(redact(error.java_exception.toString()))
            raise UsageError(f"Spark cannot open {printable(redact(location))}: {cause}") from None

    def __str__(self) -> str:
        """For messages."""
        return printable(redact(self.local or self.uri))

    def __truediv__(self, name: str) -> "HadoopPath":
        # Parsed whole: Hadoop's ways of joining take a name with a colon for a scheme.
        return self._wrap(getattr(self._jvm, "org.apache.hadoop.fs.Path")(f"{self.uri}/{name}"))

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> "HadoopPath":
        return self._wrap(self._path.getParent() or self._path)

    @property
    def local(self) -> str | None:
        """The path as Python opens it, if it is on a disk that is mounted."""
        return self.uri.removeprefix("file:") if self.uri.startswith("file:/") else None

    def resolved(self) -> "HadoopPath":
        """Follow symbolic links."""
        if self.local is None:
            return self
        return self._wrap(getattr(self._jvm, "org.apache.hadoop.fs.Path")("file:" + os.path.realpath(self.local)))

    def contains(self, other: "HadoopPath") -> bool:
        return f"{other.uri}/".startswith(self.uri.rstrip("/") + "/")

    def would_match(self, other: "HadoopPath") -> bool:
        """Whether this glob covers the other path, or a folder above it."""
        pattern = getattr(self._jvm, "org.apache.hadoop.fs.GlobPattern")
        patterns, names = self.uri.split("/"), other.uri.split("/")
        return len(patterns) <= len(names) and all(
            pattern(part).matches(name) for part, name in zip(patterns, names, strict=False)
        )

    def exists(self) -> bool:
        return bool(self._fs.exists(self._path))

    def entry(self) -> Entry | None:
        return self._entry(self._fs.getFileStatus(self._path)) if self.exists() else None

    def children(self) -> list[Entry]:
        return self._entries(self._fs.listStatus(self._path))

    def children_starting(self, prefix: str) -> list[Entry]:
        """Unlike `children`, quick in a folder that holds very many others."""
        wanted = getattr(self._jvm, "org.apache.hadoop.fs.GlobFilter")(escape_glob(prefix) + "*")
        return self._entries(self._fs.listStatus(self._path, wanted)) if self.exists() else []

    def glob(self) -> list[Entry]:
        return self._entries(self._fs.globStatus(self._path) or [])

    def read(self, most: int, codecs: Any = None) -> bytes:
        """The first bytes of the file, unpacked if Hadoop's `codecs` know its extension."""
        codec = codecs and codecs.getCodec(self._path)
        stream = self._fs.open(self._path)
        try:
            bounded = getattr(self._jvm, "org.apache.commons.io.input.BoundedInputStream")
            copy = getattr(self._jvm, "org.apache.commons.io.IOUtils").toByteArray
            return bytes(copy(bounded(codec.createInputStream(stream) if codec else stream, most)))
        finally:
            stream.close()

    def codecs(self) -> Any:
        return getattr(self._jvm, "org.apache.hadoop.io.compress.CompressionCodecFactory")(self._fs.getConf())

    def parquet_schema(self) -> str:
        """In Parquet's own notation, which says more than Spark's."""
        reader = getattr(self._jvm, "org.apache.parquet.hadoop.ParquetFileReader")
        return str(reader.readFooter(self._fs.getConf(), self._path).getFileMetaData().getSchema().toString())

    def write(self, content: bytes) -> None:
        stream = self._fs.create(self._path, True)
        try:
            stream.write(bytearray(content))
        finally:
            stream.close()

    def rename(self, target: "HadoopPath") -> bool:
        try:
            return bool(self._fs.rename(self._path, target._path))
        except Py4JJavaError:  # filesystems differ in whether they refuse by a result or by an exception
            return False

    def delete(self) -> bool:
        return bool(self._fs.delete(self._path, True))

    def _wrap(self, path: Any) -> "HadoopPath":
        return HadoopPath(self._jvm, self._fs, path)

    def _entry(self, status: Any) -> Entry:
        return Entry(self._wrap(status.getPath()), status.isDirectory(), status.getLen(), status.getModificationTime())

    def _entries(self, statuses: Iterable[Any]) -> list[Entry]:
        return sorted(map(self._entry, statuses), key=lambda entry: entry.path.uri)


def escape_glob(path: str) -> str:
    """Spark and Hadoop take these characters in a name for a pattern."""
    return re.sub(r"([\[\]{}*?\\])", r"\\\1", path)


def _configuration(spark: SparkSession, path: Any) -> Any:
    """Hadoop's settings. Off the local disk, with the session's own on top, which is where credentials often are."""
    shared = spark.sparkContext._jsc.hadoopConfiguration()
    if (path.toUri().getScheme() or shared.get("fs.defaultFS", "file")).startswith("file"):
        return shared
    return spark._jsparkSession.sessionState().newHadoopConf()
