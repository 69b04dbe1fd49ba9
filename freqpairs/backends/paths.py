"""Files and folders, on a mounted disk or on any other filesystem. Every failure is an `OSError`."""

import contextlib
import errno
import os
import re
import shutil
import stat
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import IO, NamedTuple, TypeVar

from freqpairs.backends import access
from freqpairs.errors import UsageError, printable, redact

T = TypeVar("T")
IS_WINDOWS = sys.platform == "win32"
CLOSE_IT_FIRST = "Windows cannot replace what is open, so close it in any other program, such as Excel or a shell"
_WINDOWS_INVALID_NAME = 123  # the error for a name with a wildcard in it, which no file can have
_WINDOWS_JUNCTION = 0xA0000003  # the reparse tag of a junction, which is a kind of link to a folder
_WINDOWS_RENAME_PAUSES = 0.05, 0.1, 0.25, 0.5, 1.0  # seconds


class Entry(NamedTuple):
    """What a listing says of one file or folder."""

    path: "Path"
    is_folder: bool
    size: int
    modified: int  # milliseconds
    fault: str | None = None  # why it is neither a file nor a folder, such as "is a pipe or a device"
    is_link: bool = False


def has_scheme(location: str) -> bool:
    """Tell whether a location is a URL, such as `s3a://bucket/key`. A single letter is a drive, not a scheme."""
    return bool(re.match(r"[a-zA-Z][\w+.-]+:/", location))


def reason(error: OSError) -> str:
    """Return the cause of a failure, in words for a message."""
    return printable(error.strerror or str(error))


class Path(ABC):
    """A file or folder, which need not exist. Each filesystem has a subclass."""

    uri: str
    local: str | None = None  # the path as Python opens it, if it is on a disk that is mounted
    ignores_case = False  # whether a glob's `*.csv` also matches `A.CSV`

    def __str__(self) -> str:
        """Spell the path for a message, with no password."""
        return printable(self.local or redact(self.uri))

    def __truediv__(self, name: str) -> "Path":
        return self._at(f"{self.uri.removesuffix('/')}/{name}")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> "Path":
        """The folder that holds this path. A root is its own parent."""
        root = re.match(r"[^/]*(//[^/]*)?", self.uri)
        assert root
        return self._at(root[0] + (self.uri[root.end() :].rpartition("/")[0] or "/"))

    def contains(self, other: "Path") -> bool:
        """Tell whether the other path is this one, or lies below it."""
        return self.names_down_to(other) is not None

    def names_down_to(self, other: "Path") -> list[str] | None:
        """Return the names that lead from this path down to the other, or None if this one does not contain it."""
        prefix = self.uri.rstrip("/") + "/"
        if not f"{other.uri}/".startswith(prefix):
            return None
        return [name for name in other.uri[len(prefix) :].split("/") if name]

    def resolved(self) -> "Path":
        """Follow symbolic links."""
        return self

    @property
    def renames_folders(self) -> bool:
        """Whether the filesystem renames a folder in one step. An object store does not."""
        return True

    @property
    def replaces_objects_atomically(self) -> bool:
        """On an object store: whether a `put` that fails is known to leave the earlier object as it was."""
        return False

    def flush(self) -> None:
        """Make a file's bytes, or a folder's names, outlast a power cut. A remote filesystem sees to that itself."""
        return

    def as_seen_on_host(self) -> "Path | None":
        """Return this path as the work of `run_on_host` sees it, or None if such work cannot open it."""
        return self

    def run_on_host(self, work: Callable[[], T]) -> T:
        """Do something on a machine that can open and change this path."""
        return work()

    def put(self, file: "Path", last_check: Callable[[], None]) -> None:
        """On an object store: become a copy of a local file in one step, unless `last_check` raises just before."""
        raise NotImplementedError

    def exists(self) -> bool:
        return self.entry() is not None

    def read(self, most: int) -> bytes:
        with self.open() as file:
            return file.read(most)

    def write(self, content: bytes) -> None:
        with self.create() as file:
            file.write(content)

    @abstractmethod
    def entry(self) -> Entry | None:
        """Describe what is at this path, or return None if nothing is."""

    @abstractmethod
    def children(self, prefix: str = "") -> list[Entry]:
        """List this folder in order of name. A `prefix` of the names makes it quick even in a very large folder."""

    @abstractmethod
    def open(self) -> IO[bytes]: ...

    @abstractmethod
    def create(self) -> IO[bytes]: ...

    @abstractmethod
    def make_folder(self, like: "Path | None" = None) -> None:
        """Make this folder and its parents. It is open to nobody whom the folder `like` keeps out."""

    @abstractmethod
    def copy_access(self, model: "Path") -> None:
        """Take the permissions of another path."""

    @abstractmethod
    def rename(self, target: "Path") -> bool:
        """Move a file or a whole folder. Returns whether that worked."""

    @abstractmethod
    def delete(self) -> bool:
        """Remove a file or a whole folder. Returns whether it was there, and is gone."""

    @abstractmethod
    def _at(self, uri: str) -> "Path":
        """Return another path on the same filesystem."""


class LocalPath(Path):
    """A path on a disk that this machine has mounted."""

    local: str
    ignores_case = IS_WINDOWS

    def __init__(self, path: str) -> None:
        """`path` is absolute, and spelled as this system spells it."""
        self.local = path
        self.uri = _file_uri(path)

    @classmethod
    def of(cls, location: str) -> "LocalPath | None":
        """Return the path that a user's location names, or None if it is on another filesystem."""
        path = _without_file_scheme(location)
        if "\0" in path:
            raise UsageError(f"the path {printable(path)} holds a zero byte")
        if has_scheme(path):
            return None
        path = os.path.abspath(os.path.expanduser(path))
        if not IS_WINDOWS:
            path = "/" + path.lstrip("/")  # Python keeps two leading slashes, which would read as a host in a URI.
        return cls(path)

    def __truediv__(self, name: str) -> "LocalPath":
        return LocalPath(self.local.rstrip(os.sep) + os.sep + name.replace("/", os.sep))

    @property
    def parent(self) -> "LocalPath":
        return LocalPath(os.path.dirname(self.local))

    def names_down_to(self, other: Path) -> list[str] | None:
        names = super().names_down_to(other)
        if names is not None or other.local is None:
            return names
        # One folder can have several resolved names: in another case on macOS, or by another drive or share on Windows.
        identity = _identity(self.local)
        if identity is None:
            return None
        names = []
        path = other.local
        while _identity(path) != identity:
            parent, name = os.path.split(path)
            if parent == path:
                return None
            names.insert(0, name)
            path = parent
        return names

    def resolved(self) -> "LocalPath":
        return LocalPath(os.path.realpath(self.local))

    def entry(self) -> Entry | None:
        try:
            status = os.lstat(self.local)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if getattr(error, "winerror", None) == _WINDOWS_INVALID_NAME:
                return None
            raise
        is_link = stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", None) == _WINDOWS_JUNCTION
        if is_link:
            try:
                status = os.stat(self.local)
            except OSError:
                return Entry(self, False, 0, 0, "is a link that leads nowhere. Mend it or remove it")
        is_folder = stat.S_ISDIR(status.st_mode)
        fault = None if is_folder or stat.S_ISREG(status.st_mode) else "is a pipe or a device. Save it to a file first"
        return Entry(self, is_folder, status.st_size, status.st_mtime_ns // 10**6, fault, is_link)

    def children(self, prefix: str = "") -> list[Entry]:
        names = sorted(name for name in os.listdir(self.local) if name.startswith(prefix))
        return [entry for name in names if (entry := (self / name).entry())]

    def open(self) -> IO[bytes]:
        return open(self.local, "rb")

    def create(self) -> IO[bytes]:
        return open(self.local, "wb")

    def flush(self) -> None:
        # Windows flushes only what is open for writing, and a folder cannot be.
        if IS_WINDOWS and os.path.isdir(self.local):
            return
        descriptor = os.open(self.local, os.O_RDWR if IS_WINDOWS else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EBADF):  # Some mounts offer no flush.
                raise
        finally:
            os.close(descriptor)

    def make_folder(self, like: Path | None = None) -> None:
        if like:
            access.make_folder_like(self.local, like.local or "")
        else:
            os.makedirs(self.local)

    def copy_access(self, model: Path) -> None:
        access.copy_access(self.local, model.local or "")

    def rename(self, target: Path) -> bool:
        try:
            _patiently(os.rename, self.local, target.local or "")
        except OSError:
            return False
        return True

    def replace(self, target: "LocalPath") -> None:
        """Move this file over another in one step."""
        _patiently(os.replace, self.local, target.local)

    def delete(self) -> bool:
        try:
            if os.path.isdir(self.local) and not os.path.islink(self.local):
                with contextlib.suppress(PermissionError):
                    os.chmod(self.local, 0o700)
                shutil.rmtree(self.local)
            else:
                os.unlink(self.local)
        except OSError:
            return False
        return True

    def _at(self, uri: str) -> "LocalPath":
        return LocalPath(_without_file_scheme(uri).replace("/", os.sep))


def _identity(path: str) -> tuple[int, int] | None:
    """Return the numbers of a file's device and inode. Some network drives have no such numbers, and give 0."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None


def _patiently(move: Callable[[str, str], None], source: str, target: str) -> None:
    """Windows moves nothing that is open, and its virus scanner and indexer open each new file for a moment."""
    if IS_WINDOWS:
        for pause in _WINDOWS_RENAME_PAUSES:
            with contextlib.suppress(PermissionError):
                return move(source, target)
            time.sleep(pause)
    return move(source, target)


def _file_uri(path: str) -> str:
    """Spell a local path as Java does: `file:/data`, `file:/C:/data`, or `file:////server/share` for a UNC path."""
    path = path.replace(os.sep, "/")
    if path.startswith("//"):
        return f"file://{path}"
    return f"file:/{path.removeprefix('/')}"


def _without_file_scheme(location: str) -> str:
    """Turn a `file:` URI into a path. Any other location is returned as it is."""
    path = re.sub(r"^file:(//(localhost)?)?(?=/)", "", location)
    if IS_WINDOWS and path != location:
        return re.sub(r"^/(?=[a-zA-Z]:)", "", path)
    return path
