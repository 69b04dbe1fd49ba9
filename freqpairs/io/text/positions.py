"""Tell a position in basket lines that holds no items: unlike the others, it holds times, sizes, ids or keys."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from freqpairs.lazy import cached_property

# In fewer lines, any pattern may be chance. One that items could well have needs more.
FEW_LINES = 4
MANY_LINES = 20
LEADING_POSITIONS = 8
LAST = -1
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = re.compile(
    r"\[?([a-z]{3,9},? )?("
    r"(19|20)\d\d[-/.年]\d\d?[-/.月]\d\d?(?!\d)|\d\d?[-/.]\d\d?[-/.](19|20)\d\d(?!\d)|\d\d?/\d\d?/\d\d\b"
    rf"|\d\d?[-/ ]?{_MONTH}[-/ ]?\d\d|{_MONTH} +\d\d?\b|[0-2]?\d:[0-5]\d\b"
    r"|(19|20)\d\d(0\d|1[0-2])[0-3]\d(T?\d{6}Z?)?$"  # 20260301
    r"|([7-9]|1\d)\d{8}(\d{3}){0,3}(\.\d+)?$)",  # seconds since 1970, or finer
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
_NUMBERED = re.compile(r"\D*(\d{1,18})(?:\.0)?\D*")


def nearly_all(flags: Iterable[object], count: int) -> bool:
    """Of `count` lines, the first may be a header, and one in twenty may be anything. It stops as soon as it knows."""
    misses = (None for flag in itertools.islice(flags, count > FEW_LINES, None) if not flag)
    return not list(itertools.islice(misses, count // 20, count // 20 + 1))


def odd_position(rows: Sequence[Sequence[str]], *, is_table: bool) -> tuple[int, str] | None:
    """The position and what it holds. Of several that lead the lines, it is the last, so one remedy mends all.

    >>> odd_position([["T1", "a", "b"], ["T2", "b"], ["T3", "c", "a"], ["T4", "a"]], is_table=False)
    (0, 'an id')
    """
    shortest = sorted(map(len, rows))[len(rows) // 20]
    if len(rows) < FEW_LINES or max(map(len, rows)) < 2:
        return None
    places = [*reversed(range(min(shortest, LEADING_POSITIONS)))]
    for place in places if is_table and shortest <= LEADING_POSITIONS else [*places, LAST]:
        position = _Position([row for row in rows if len(row) > place], place)
        if kind := position.kind(is_table=is_table):
            return place, kind
    return None


class _Position:
    def __init__(self, rows: Sequence[Sequence[str]], place: int) -> None:
        if len(rows) > FEW_LINES and not _DIGITS.search(rows[0][place]):  # it may be a header
            rows = rows[1:]
        self.rows, self.place = rows, place
        self.cells = [row[place] for row in rows]
        self.distinct = len(set(self.cells))

    def kind(self, *, is_table: bool) -> str | None:
        if self._all(map(_TIME.match, self.cells)) and 3 * sum(not _TIME.match(c) for c in self._others) >= min(
            len(self._others), 2 * len(self.rows)
        ):
            return "a time"
        if self._is_size():
            return "the number of items"
        if self._is_id():
            return "an id"
        return "a key that several lines share" if is_table and self._is_key() else None

    def _is_size(self) -> bool:
        for uncounted in {1} if self.place == LAST else {self.place + 1, self.place}:
            sizes = (str(len(row) - row.count("") - uncounted) for row in self.rows)
            if self._all(map(str.__eq__, self.cells, sizes)):
                return self._has_own_form or (self.distinct > 1 and not self._lines_ascend)
        return False

    def _is_id(self) -> bool:
        count = len(self.cells)
        if self.distinct < count - count // 50 or (count < MANY_LINES and "=" in self.cells[-1]):
            return False
        if self._has_own_form:
            return True
        beside = self.place + 1 if self.place == 0 else self.place - 1
        neighbours = [row[beside] for row in self.rows if len(row) > 1]
        if 4 * len(set(neighbours)) > 3 * len(neighbours) and _steps(neighbours) and min(_steps(neighbours)) > 0:
            return False
        if steps := _steps(self.cells):
            if count > FEW_LINES and len(set(steps)) == 1:
                return True
            if 2 * count >= MANY_LINES and self._all(step > 0 for step in steps) and not self._lines_ascend:
                return True
        # The last item of a sorted line is its rarest, and may well never recur.
        if count < MANY_LINES or (self.place and self._lines_ascend):
            return False
        seen = Counter(self._others)
        return self._all(cell not in seen for cell in self.cells) and 4 * sum(
            seen[cell] > 1 for cell in neighbours
        ) > 3 * len(neighbours)

    def _is_key(self) -> bool:
        """An attribute, as in the chess data, has few values or says its name. A key has many."""
        runs = len(list(itertools.groupby(self.cells)))
        if self.distinct < 2 or runs > self.distinct <= MANY_LINES:
            return False
        if not self._all("=" not in cell and _DIGITS.search(cell) for cell in self.cells):
            return False
        if runs == self.distinct < len(self.cells):
            if runs > 8 and not self._lines_ascend:
                return True
            return (runs > 8 or 6 * runs >= len(self.cells)) and self._has_own_form
        return self.distinct > MANY_LINES and self._has_own_form

    def _all(self, flags: Iterable[object]) -> bool:
        return nearly_all(flags, len(self.cells))

    @cached_property
    def _others(self) -> list[str]:
        rests = (
            row[:LAST] if self.place == LAST else [*row[: self.place], *row[self.place + 1 :]] for row in self.rows
        )
        return [cell for rest in rests for cell in rest if cell]

    @cached_property
    def _has_own_form(self) -> bool:
        """Whether the cells are all written alike, as T100 or UUIDs are, and some other position never is."""
        forms: list[Callable[[str], object]] = []
        if self._all(map(_DIGITS.search, self.cells)):
            forms.append(lambda cell: _DIGITS.sub("0", cell))
        if len(self.cells[-1]) >= 5 and 2 * sum(bool(_DIGITS.search(cell)) for cell in self.cells) > len(self.cells):
            forms.append(len)
        for form in forms:
            own = form(self.cells[-1])
            if self._all(form(cell) == own for cell in self.cells):
                # Digits are short in sorted lines only where the number is small.
                if form is len and self.place and self._lines_ascend:
                    continue
                alike = sum(form(cell) == own for cell in self._others)
                if 10 * alike < len(self._others):
                    return True
        return False

    @cached_property
    def _lines_ascend(self) -> bool:
        """Whether each line is sorted, as FIMI's are, with this position in its turn."""
        keyed = ([(len(cell), cell) for cell in row] for row in self.rows)
        return all(row == sorted(row) for row in keyed) or all(list(row) == sorted(row) for row in self.rows)


def _steps(cells: Sequence[str]) -> list[int]:
    """The differences between numbers like 7 or T100, or none if there is any other cell."""
    numbers = [int(match[1]) for match in itertools.takewhile(bool, map(_NUMBERED.fullmatch, cells)) if match]
    return [b - a for a, b in itertools.pairwise(numbers)] if len(numbers) == len(cells) else []
