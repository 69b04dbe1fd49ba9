"""Find the input files and the values of their partition folders, the same way on every backend."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import unquote_to_bytes

from freqpairs.backends.base import Backend
from freqpairs.backends.paths import Entry, Path, reason
from freqpairs.errors import EmptyInput, UsageError
from freqpairs.io.files.globs import Glob, is_ignored_name, visited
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
    paths = list(map(backend.path, locations))
    seen = [there for path in paths if (there := path.as_seen_on_host())]
    if paths and len(seen) == len(paths) and seen != paths:
        # A server's tasks list its disk in one call, and can then open the files. They may not see it, though.
        with contextlib.suppress(_Missing):
            return paths[0].run_on_host(partial(_list, seen, format))
    return _list(paths, format)


class _Missing(UsageError):
    pass


def _list(paths: Sequence[Path], format: str | None) -> list[InputFile]:
    files: dict[str, InputFile] = {}
    guard = _TableGuard()
    for path in paths:
        try:
            root, tops = _named(path)
            walked = (each for top in tops for each in _walk(top, top.path.resolved(), guard, ()))
            found = [((entry.path, real), _describe(entry, root)) for entry, real in walked]
        except OSError as error:
            raise UsageError(f"cannot list {path}: {reason(error)}. Check the path and your access to it") from None
        if not found:
            raise EmptyInput(f"there are no files in {path}")
        for names, file in found:
            guard.check_above(names, any_depth=(format or file.format) in _TABLE_FILES)
        first = found[0][1]
        # A README beside the data would be read as baskets.
        if not format and (odd := next((file for _, file in found if file.extension != first.extension), None)):
            raise different_kinds(first, odd)
        files.update((file.uri, file) for _, file in found)
    return list(files.values())


def _named(path: Path) -> tuple[Path, list[Entry]]:
    """The folder below which partition folders count, and the files and folders that the path names."""
    if entry := path.entry():
        return path if entry.is_folder else path.parent, [entry]
    glob = Glob(path)
    if entries := glob and glob.entries():
        return glob.root, entries
    raise _Missing(f"{path} " + ("matches no file" if glob else "does not exist"))


def _walk(entry: Entry, real: Path, guard: "_TableGuard", above: tuple[str, ...]) -> Iterator[tuple[Entry, Path]]:
    """Each file, also by its `real` path, which has no links."""
    if entry.fault:
        raise UsageError(f"{entry.path} {entry.fault}")
    if not entry.is_folder:
        yield entry, real
        return
    above, children = visited(entry.path, real, above), entry.path.children()
    guard.check(entry.path, [child.path.name for child in children if child.is_folder])
    for child in children:
        if not is_ignored_name(name := child.path.name):
            yield from _walk(child, child.path.resolved() if child.is_link else real / name, guard, above)


def _describe(entry: Entry, root: Path) -> InputFile:
    folders = [folder.partition("=") for folder in entry.path.uri.removeprefix(root.uri).split("/")[:-1]]
    partitions = {
        _text(key): None if value == _NULL_PARTITION else _text(value) for key, equals, value in folders if equals
    }
    return InputFile.of(entry, partitions)


def _text(name: str) -> str:
    """Under the C locale, or if it is not UTF-8, a name comes with stand-ins for its bytes."""
    return unquote_to_bytes(name.encode(errors="surrogateescape")).decode(errors="backslashreplace")


class _TableGuard:
    """Refuses the data files of a table with a log, however they were named. Each folder is looked at once."""

    def __init__(self) -> None:
        self._listed: set[str] = set()
        self._climbed: set[tuple[str, tuple[str, ...]]] = set()

    def check(self, folder: Path, subfolders: Sequence[str]) -> None:
        for log in _TABLE_LOGS.keys() & subfolders:
            self._refuse(folder, log)
        self._listed.add(folder.uri)

    def check_above(self, names: Sequence[Path], *, any_depth: bool) -> None:
        """A stream's files lie only in partition folders. Those of the other tables may lie at any depth."""
        for path in names:
            logs = tuple(_TABLE_LOGS) if any_depth else (_STREAM_LOG,)
            while logs and (start := (path.uri.rpartition("/")[0], logs)) not in self._climbed:
                self._climbed.add(start)
                path = path.parent
                for log in logs:
                    with contextlib.suppress(OSError):  # a folder above that this user may not look into
                        if path.uri not in self._listed and (path / log).exists():
                            self._refuse(path, log)
                logs = tuple(log for log in logs if log != _STREAM_LOG or "=" in path.name)

    def _refuse(self, folder: Path, log: str) -> None:
        if log != "metadata" or any(_ICEBERG_VERSION.fullmatch(each.path.name) for each in (folder / log).children()):
            raise UsageError(
                f"{folder} is a table with a log, whose files also hold deleted and uncommitted rows. Name that "
                f"folder, with {_TABLE_LOGS[log]}"
            )
