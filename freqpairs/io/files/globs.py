"""Globs, with one meaning on every filesystem: `*`, `?`, `[a-z]`, `{a,b}`, and `**` for any depth of folders."""

import fnmatch
import re
from collections.abc import Iterator, Sequence

from freqpairs.backends.paths import Entry, Path
from freqpairs.errors import UsageError

# Hidden files, and what Spark, Hadoop, Office and Windows leave beside the data.
_IGNORED_NAME = re.compile(r"\.|_[^=]*$|~\$|(?i:thumbs\.db|desktop\.ini)$|.*\._COPYING_$")
_SPECIAL = re.compile(r"[\[{*?\\]")
_BRACES = re.compile(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}")
MOST_ALTERNATIVES = 100_000


def is_ignored_name(name: str) -> bool:
    return bool(_IGNORED_NAME.match(name))


def visited(folder: Path, real: Path, above: tuple[str, ...]) -> tuple[str, ...]:
    """The real folders on the way down to this one. Round a loop, its files would be read many times."""
    if real.uri in above:
        raise UsageError(
            f"{folder} is a link to a folder above it. Remove it, or name the files with a glob of one depth"
        )
    return *above, real.uri


class Glob:
    def __init__(self, pattern: Path) -> None:
        self.root = pattern  # the deepest folder that is named in full
        while self.root.uri != self.root.parent.uri and (_SPECIAL.search(self.root.uri) and not self.root.exists()):
            self.root = self.root.parent
        self._rest = pattern.uri.removeprefix(self.root.uri).lstrip("/")

    def __bool__(self) -> bool:
        return bool(self._rest)

    def entries(self) -> list[Entry]:
        root = self.root.entry()
        found = {each.path.uri: each for parts in self._patterns() for each in (_matches(root, parts) if root else ())}
        return [found[uri] for uri in sorted(found)]

    def covers(self, path: Path) -> bool:
        """Whether this glob would read all files of the folder `path`, as that or one above it matches."""
        names = path.uri.removeprefix(self.root.uri).strip("/").split("/")
        return self.root.contains(path) and any(_covers(parts, names) for parts in self._patterns())

    def _patterns(self) -> Iterator[list[str]]:
        pending, made = [self._rest], 0
        while pending:
            pattern = pending.pop()
            if (made := made + 1) > MOST_ALTERNATIVES:
                raise UsageError(f"the braces of a glob may give {MOST_ALTERNATIVES:,} alternatives. Use * instead")
            if braces := _BRACES.search(pattern):
                pending += [pattern[: braces.start()] + each + pattern[braces.end() :] for each in braces[1].split(",")]
            else:
                yield pattern.split("/")


def _matches(entry: Entry, parts: Sequence[str], above: tuple[str, ...] = ()) -> Iterator[Entry]:
    if not parts:
        yield entry
    elif entry.is_folder and not _SPECIAL.search(parts[0]):
        if child := (entry.path / parts[0]).entry():
            yield from _matches(child, parts[1:])
    elif entry.is_folder and list(parts) == ["**"]:
        yield entry  # a folder is read to any depth anyway
    elif entry.is_folder:
        if is_deep := parts[0] == "**":
            above = visited(entry.path, entry.path.resolved(), above)
            yield from _matches(entry, parts[1:])
        for child in entry.path.children():
            if _fits(child.path.name, parts[0]):
                # A link that leads nowhere may have been a folder that matched.
                yield from [child] if child.fault and not is_deep else _matches(child, parts[not is_deep :], above)


def _covers(parts: Sequence[str], names: Sequence[str]) -> bool:
    if not parts:
        return True
    if not names:
        return parts[0] == "**"
    if parts[0] == "**" and _covers(parts[1:], names):
        return True
    return _fits(names[0], parts[0]) and _covers(parts[parts[0] != "**" :], names[1:])


def _fits(name: str, pattern: str) -> bool:
    """A wildcard passes over litter, unless the pattern starts as litter does."""
    plain = re.sub(r"\\(.)", r"[\1]", pattern.replace("[^", "[!"))
    return fnmatch.fnmatchcase(name, plain) and (not is_ignored_name(name) or pattern.startswith(("_", ".")))
