"""Paths on any filesystem that Spark reads, through Hadoop's API on the driver."""

import contextlib
import io
from collections.abc import Callable, Iterator
from typing import IO, Any

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext

from freqpairs.backends.paths import Entry, Path, has_scheme
from freqpairs.errors import UsageError, printable, redact
from freqpairs.io.files.ranged import ranged_file
from freqpairs.io.output.checksums import Checksum
from freqpairs.spark.classic.internals import java_class, without_prefetch
from freqpairs.spark.remote_files import escape_glob

BUFFER_BYTES = 1 << 16
# These rename a folder in one step. Any other is taken for an object store, which copies each file.
_RENAMING = "file", "hdfs", "webhdfs", "swebhdfs", "viewfs", "maprfs", "ofs", "adl"
# These keep the earlier object until the new one is complete. Azure's, for one, empties it first.
_REPLACING_ATOMICALLY = "s3", "s3a", "s3n", "gs"


@contextlib.contextmanager
def _os_errors() -> Iterator[None]:
    """Raise a Java exception as an OSError, which is what the callers of any `Path` expect."""
    try:
        yield
    except Py4JJavaError as error:
        raise OSError(printable(redact(error.java_exception.toString()))) from None


class HadoopPath(Path):
    """A file or folder on one of Hadoop's filesystems. Only the driver can use it."""

    def __init__(self, context: SparkContext, filesystem: Any, uri: str) -> None:
        self._context = context
        self._fs = filesystem
        self.uri = uri

    @classmethod
    def of(cls, context: SparkContext, settings: Any, location: str) -> "HadoopPath":
        try:
            with _os_errors():
                # Without the dot, Hadoop would take `12:00.csv` for a scheme and a path.
                rooted = location if location.startswith("/") or has_scheme(location) else f"./{location}"
                path = java_class(context, "org.apache.hadoop.fs.Path")(rooted)
                filesystem = path.getFileSystem(settings)
                return cls(context, filesystem, filesystem.makeQualified(path).toString())
        except OSError as error:
            raise UsageError(f"Spark cannot open {printable(redact(location))}: {error}") from None

    @property
    def renames_folders(self) -> bool:
        scheme = self.uri.partition(":")[0]
        # Azure has ACLs exactly where it has real folders.
        if scheme.startswith("abfs"):
            return bool(self._fs.hasPathCapability(self._path, "fs.capability.paths.acls"))
        return scheme in _RENAMING

    @property
    def replaces_objects_atomically(self) -> bool:
        return self.uri.partition(":")[0] in _REPLACING_ATOMICALLY

    @_os_errors()
    def entry(self) -> Entry | None:
        path = self._path
        return self._entry(self._fs.getFileStatus(path)) if self._fs.exists(path) else None

    @_os_errors()
    def children(self, prefix: str = "") -> list[Entry]:
        wanted = self._class("fs.GlobFilter")(escape_glob(prefix) + "*")
        return sorted(map(self._entry, self._fs.listStatus(self._path, wanted)), key=lambda entry: entry.path.uri)

    @_os_errors()
    def open(self) -> IO[bytes]:
        settings = self._class("conf.Configuration")(self._fs.getConf())
        uri = without_prefetch(self.uri, settings)
        path = self._class("fs.Path")(uri)
        is_plain_s3 = uri != self.uri
        filesystem = path.getFileSystem(settings) if is_plain_s3 else self._fs
        status = filesystem.getFileStatus(path)
        if is_plain_s3:  # With this policy each read is one request, for exactly its bytes.
            opening = filesystem.openFile(path).withFileStatus(status).opt("fs.option.openfile.read.policy", "random")
            stream = opening.build().get()
        else:
            stream = filesystem.open(path)

        @_os_errors()
        def read(start: int, size: int) -> bytes:
            if is_plain_s3:
                stream.setReadahead(size)
            stream.seek(start)
            return self._read_bytes(stream, size)

        return ranged_file(read, status.getLen(), BUFFER_BYTES, stream.close)

    @_os_errors()
    def create(self) -> IO[bytes]:
        return io.BufferedWriter(_Writer(self._fs.create(self._path, True)), BUFFER_BYTES)

    @_os_errors()
    def put(self, file: Path, last_check: Callable[[], None]) -> None:
        with contextlib.closing(java_class(self._context, "java.io.FileInputStream")(file.local)) as source:
            target = self._fs.create(self._path, True)
            try:
                self._class("io.IOUtils").copyBytes(source, target, 1 << 20, False)
                last_check()
            except BaseException:
                # A stream that cannot be aborted is left open, so that its object never appears.
                with contextlib.suppress(Exception):
                    target.abort()
                raise
            target.close()

    @_os_errors()
    def checksum(self) -> Checksum:
        """The file streams through the JVM, and none of it comes to Python."""
        crc = java_class(self._context, "java.util.zip.CRC32")()
        with contextlib.closing(self._fs.open(self._path)) as stream:
            checked = java_class(self._context, "java.util.zip.CheckedInputStream")(stream, crc)
            self._class("io.IOUtils").copyBytes(checked, self._class("io.IOUtils$NullOutputStream")(), 1 << 20, False)
            return Checksum(bytes=stream.getPos(), crc32=crc.getValue())

    @_os_errors()
    def unpacked_head(self, size: int) -> bytes:
        codec = self._class("io.compress.CompressionCodecFactory")(self._fs.getConf()).getCodec(self._path)
        with contextlib.closing(self._fs.open(self._path)) as stream:
            return self._read_bytes(codec.createInputStream(stream), size)

    @_os_errors()
    def make_folder(self, like: Path | None = None) -> None:
        self._fs.mkdirs(self._path)
        if like:
            self.copy_access(like)

    @_os_errors()
    def copy_access(self, model: Path) -> None:
        path, other = self._path, self._at(model.uri)._path
        current, wanted = self._fs.getFileStatus(path), self._fs.getFileStatus(other)
        if current.getGroup() != wanted.getGroup():
            self._fs.setOwner(path, None, wanted.getGroup())
        if current.hasAcl():
            self._fs.removeAcl(path)
        if wanted.hasAcl():
            entries = self._fs.getAclStatus(other).getEntries()
            self._fs.setAcl(
                path, self._class("fs.permission.AclUtil").getAclFromPermAndEntries(wanted.getPermission(), entries)
            )
        if current.hasAcl() or current.getPermission().toShort() != wanted.getPermission().toShort():
            self._fs.setPermission(path, wanted.getPermission())

    def rename(self, target: Path) -> bool:
        try:
            return bool(self._fs.rename(self._path, self._at(target.uri)._path))
        except Py4JJavaError:  # Filesystems differ in whether they refuse by a result or by an exception.
            return False

    @_os_errors()
    def delete(self) -> bool:
        return bool(self._fs.delete(self._path, True))

    def _read_bytes(self, stream: Any, size: int) -> bytes:
        """Read up to `size` bytes from a Java stream.

        They cross as text, because Py4J decodes an array of bytes one by one, but a string at once.
        """
        bounded = java_class(self._context, "org.apache.commons.io.input.BoundedInputStream")(stream, size)
        text: str = java_class(self._context, "org.apache.commons.io.IOUtils").toString(bounded, "ISO-8859-1")
        return text.encode("latin-1")

    @property
    def _path(self) -> Any:
        # The URI is parsed whole, as Hadoop's ways of joining paths take a name with a colon for a scheme.
        return self._class("fs.Path")(self.uri)

    def _class(self, name: str) -> Any:
        return java_class(self._context, f"org.apache.hadoop.{name}")

    def _at(self, uri: str) -> "HadoopPath":
        return HadoopPath(self._context, self._fs, uri)

    def _entry(self, status: Any) -> Entry:
        path = self._at(status.getPath().toString())
        return Entry(path, status.isDirectory(), status.getLen(), status.getModificationTime())


class _Writer(io.RawIOBase):
    """A Java output stream as a Python file."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    @_os_errors()
    def write(self, data: Any) -> int:
        self._stream.write(bytearray(data))
        return len(data)

    @_os_errors()
    def close(self) -> None:
        if not self.closed:
            super().close()
            self._stream.close()
