"""Find the input files and the values of their partition folders, the same way on every backend."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import unquote_to_bytes

from freqpairs.backends.base import Backend
from freqpairs.backends.paths import Entry, Path, reason
from freqpairs.errors import EmptyInput, UsageError
from freqpairs.io.files.globs import Glob, descend, is_ignored_name
from freqpairs.io.files.input_files import InputFile, different_kinds

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# These say which of a folder's files and rows belong to the table, so reading the files would be wrong.
_STREAM_LOG = "_spark_metadata"
_TABLE_LOGS = {
    "_delta_log": "--format delta",
    ".hoodie": "--format hudi",
    "metadata": "--format iceberg",
    _STREAM_LOG: "--format (such as parquet) and as --read-option path=FOLDER",
}
_ICEBERG_VERSION = re.compile(r"(v\d+|\d{5,}-[0-9a-f-]+)(\.gz)?\.metadata\.json(\.gz)?")
_TABLE_FILES = "parquet", "orc", "avro"


def list_files(backend: Backend, locations: Sequence[str], *, format: str | None) -> list[InputFile]:
    """Expand files, folders and globs. A name that exists is never taken for a glob, and is read even if hidden."""
    paths = [backend.path(location) for location in locations]
    on_host = [path_there for path in paths if (path_there := path.as_seen_on_host())]
    if len(on_host) == len(paths) and on_host != paths:
        # A task on a Spark Connect server lists that server's disk in one call. Its tasks may not see the disk that
        # its driver does, though, and then the files are listed through the driver.
        with contextlib.suppress(_Missing):
            return paths[0].run_on_host(partial(_list, on_host, format))
    return _list(paths, format)


class _Missing(UsageError):
    """A location names nothing that exists."""


def _list(paths: Sequence[Path], format: str | None) -> list[InputFile]:
    """List the files of all paths. A file that several of them name is listed once."""
    guard = _TableGuard()
    by_uri = {file.uri: file for path in paths for file in _files_of(path, format, guard)}
    return list(by_uri.values())


def _files_of(path: Path, format: str | None, guard: "_TableGuard") -> list[InputFile]:
    """List the files that one path names, and check that they belong together."""
    try:
        root, entries = _expand(path)
        walked = [pair for entry in entries for pair in _walk(entry, entry.path.resolved(), guard, above=())]
    except OSError as error:
        raise UsageError(f"cannot list {path}: {reason(error)}. Check the path and your access to it") from None
    if not walked:
        raise EmptyInput(f"there are no files in {path}")
    files = []
    for entry, real in walked:
        file = _describe(entry, root)
        any_depth = (format or file.format) in _TABLE_FILES
        guard.check_above(entry.path, any_depth=any_depth)
        guard.check_above(real, any_depth=any_depth)
        files.append(file)
    if not format:
        # A README beside the data would be read as baskets.
        for file in files:
            if file.extension != files[0].extension:
                raise different_kinds(files[0], file)
    return files


def _expand(path: Path) -> tuple[Path, list[Entry]]:
    """Return the folder below which partition folders count, and the files and folders that the path names."""
    if entry := path.entry():
        root = path if entry.is_folder else path.parent
        return root, [entry]
    glob = Glob(path)
    if not glob:
        raise _Missing(f"{path} does not exist")
    entries = glob.entries()
    if not entries:
        raise _Missing(f"{path} matches no file")
    return glob.root, entries


def _walk(entry: Entry, real: Path, guard: "_TableGuard", above: tuple[str, ...]) -> Iterator[tuple[Entry, Path]]:
    """Yield each file at or below `entry`, with its `real` path, which has no links."""
    if entry.fault:
        raise UsageError(f"{entry.path} {entry.fault}")
    if not entry.is_folder:
        yield entry, real
        return
    above = descend(entry.path, real, above)
    children = entry.path.children()
    guard.check(entry.path, [child.path.name for child in children if child.is_folder])
    for child in children:
        name = child.path.name
        if not is_ignored_name(name):
            real_child = child.path.resolved() if child.is_link else real / name
            yield from _walk(child, real_child, guard, above)


def _describe(entry: Entry, root: Path) -> InputFile:
    """Describe a file, with the values of the `key=value` folders between the root and it."""
    partitions: dict[str, str | None] = {}
    for folder in entry.path.uri.removeprefix(root.uri).split("/")[:-1]:
        key, equals, value = folder.partition("=")
        if equals:
            partitions[_unescaped(key)] = None if value == _NULL_PARTITION else _unescaped(value)
    return InputFile.of(entry, partitions)


def _unescaped(name: str) -> str:
    """Undo the percent escapes of a folder's name, and read it as UTF-8 whatever the locale is."""
    # Python gives the bytes that it could not decode as surrogates.
    return unquote_to_bytes(name.encode(errors="surrogateescape")).decode(errors="backslashreplace")


class _TableGuard:
    """Refuses the data files of a table with a log, however they were named. Each folder is looked at once."""

    def __init__(self) -> None:
        self._listed: set[str] = set()
        self._climbed: set[tuple[str, tuple[str, ...]]] = set()  # a folder, and the logs that were sought from it

    def check(self, folder: Path, subfolders: Sequence[str]) -> None:
        """Look for a log in a folder that has been listed."""
        for log in _TABLE_LOGS.keys() & subfolders:
            self._refuse(folder, log)
        self._listed.add(folder.uri)

    def check_above(self, path: Path, *, any_depth: bool) -> None:
        """Look for a log in the folders above a file.

        A stream's files lie only in partition folders. Those of the other tables may lie at any depth.
        """
        logs = tuple(_TABLE_LOGS) if any_depth else (_STREAM_LOG,)
        while logs:
            search = path.uri.rpartition("/")[0], logs
            if search in self._climbed:
                return
            self._climbed.add(search)
            path = path.parent
            for log in logs:
                with contextlib.suppress(OSError):  # This user may not be allowed to look into the folder.
                    if path.uri not in self._listed and (path / log).exists():
                        self._refuse(path, log)
            if "=" not in path.name:
                logs = tuple(log for log in logs if log != _STREAM_LOG)

    def _refuse(self, folder: Path, log: str) -> None:
        if log == "metadata":
            # Many folders have this name. It is Iceberg's only if it holds a version of a table.
            names = (child.path.name for child in (folder / log).children())
            if not any(_ICEBERG_VERSION.fullmatch(name) for name in names):
                return
        raise UsageError(
            f"{folder} is a table with a log, whose files also hold deleted and uncommitted rows. Name that "
            f"folder, with {_TABLE_LOGS[log]}"
        )
