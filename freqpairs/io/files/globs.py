"""Globs, with one meaning on every filesystem: `*`, `?`, `[a-z]`, `{a,b}`, and `**` for any depth of folders.

On Windows' own disks they ignore case, and a backslash separates folders instead of escaping a character.
"""

import fnmatch
import re
from collections.abc import Iterator, Sequence

from freqpairs.backends.paths import Entry, Path
from freqpairs.errors import UsageError

# These are hidden files, and the files that Spark, Hadoop, Office and Windows leave beside the data.
_IGNORED_NAME = re.compile(r"\.|_[^=]*$|~\$|(?i:thumbs\.db|desktop\.ini)$|.*\._COPYING_$")
_SPECIAL = re.compile(r"[\[{*?\\]")
_BRACES = re.compile(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}")
MOST_ALTERNATIVES = 100_000


def is_ignored_name(name: str) -> bool:
    """Tell whether a file or folder of this name is passed over, unless the user names it."""
    return bool(_IGNORED_NAME.match(name))


def descend(folder: Path, real: Path, above: tuple[str, ...]) -> tuple[str, ...]:
    """Add a folder's `real` path, which has no links, to those of the folders `above` it.

    A link that leads back to one of them is refused, because its files would be read many times.
    """
    if real.uri in above:
        raise UsageError(
            f"{folder} is a link to a folder above it. Remove it, or name the files with a glob of one depth"
        )
    return *above, real.uri


class Glob:
    """A path that may hold wildcards. It is false if it holds none."""

    def __init__(self, pattern: Path) -> None:
        # The root is the deepest folder that is named in full. A folder that exists is never taken for a pattern.
        self.root = pattern
        while self.root.uri != self.root.parent.uri and _SPECIAL.search(self.root.uri) and not self.root.exists():
            self.root = self.root.parent
        self._below_root = pattern.uri.removeprefix(self.root.uri).lstrip("/")

    def __bool__(self) -> bool:
        return bool(self._below_root)

    def entries(self) -> list[Entry]:
        """Return the files and folders that match, each once, in order of path."""
        root = self.root.entry()
        if root is None:
            return []
        by_uri = {entry.path.uri: entry for parts in self._patterns() for entry in _matches(root, parts)}
        return [by_uri[uri] for uri in sorted(by_uri)]

    def covers(self, path: Path) -> bool:
        """Tell whether this glob would read all files of the folder `path`, because it or a folder above it matches."""
        names = self.root.names_down_to(path)
        if names is None:
            return False
        return any(_covers(parts, names, path.ignores_case) for parts in self._patterns())

    def _patterns(self) -> Iterator[list[str]]:
        """Expand the braces, and split each alternative into its parts, one for each level of folders."""
        pending = [self._below_root]
        alternatives = 0
        while pending:
            pattern = pending.pop()
            alternatives += 1
            if alternatives > MOST_ALTERNATIVES:
                raise UsageError(f"the braces of a glob may give {MOST_ALTERNATIVES:,} alternatives. Use * instead")
            if braces := _BRACES.search(pattern):
                before, after = pattern[: braces.start()], pattern[braces.end() :]
                pending += [before + choice + after for choice in braces[1].split(",")]
            else:
                yield pattern.split("/")


def _matches(entry: Entry, parts: Sequence[str], above: tuple[str, ...] = ()) -> Iterator[Entry]:
    """Yield what the remaining `parts` of a pattern match below `entry`."""
    if not parts:
        yield entry
        return
    if not entry.is_folder:
        return
    part, rest = parts[0], parts[1:]
    if not _SPECIAL.search(part):
        if child := (entry.path / part).entry():
            yield from _matches(child, rest)
    elif part == "**" and not rest:
        yield entry  # A folder is read to any depth anyway.
    elif part == "**":
        above = descend(entry.path, entry.path.resolved(), above)
        yield from _matches(entry, rest)
        for child in entry.path.children():
            if _name_matches(child.path.name, part, entry.path.ignores_case):
                yield from _matches(child, parts, above)
    else:
        for child in entry.path.children():
            if not _name_matches(child.path.name, part, entry.path.ignores_case):
                continue
            if child.fault:
                yield child  # A link that leads nowhere may have been a folder that matched, so it is reported.
            else:
                yield from _matches(child, rest, above)


def _covers(parts: Sequence[str], names: Sequence[str], ignore_case: bool) -> bool:
    """Tell whether the parts of a pattern match these nested folder names, or the first few of them."""
    if not parts:
        return True
    if not names:
        return parts[0] == "**"
    if parts[0] == "**":
        if _covers(parts[1:], names, ignore_case):
            return True
        return not is_ignored_name(names[0]) and _covers(parts, names[1:], ignore_case)
    return _name_matches(names[0], parts[0], ignore_case) and _covers(parts[1:], names[1:], ignore_case)


def _name_matches(name: str, pattern: str, ignore_case: bool) -> bool:
    """Match one name. A wildcard passes over ignored names, unless the pattern itself starts with `_` or `.`."""
    if is_ignored_name(name) and not pattern.startswith(("_", ".")):
        return False
    if ignore_case:
        name, pattern = name.lower(), pattern.lower()
    # fnmatch negates a set with `!`, and has no backslash: it takes a character in brackets literally.
    return fnmatch.fnmatchcase(name, re.sub(r"\\(.)", r"[\1]", pattern.replace("[^", "[!")))
