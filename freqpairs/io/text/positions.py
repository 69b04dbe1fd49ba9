"""Tell a position in basket lines that holds no items: unlike the others, it holds times, sizes, ids or keys."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from freqpairs.lazy import cached_property

# In fewer lines than this, any pattern may be chance.
FEW_LINES = 4
# A pattern that real items could well have takes this many lines to count.
MANY_LINES = 20
# These first positions are looked at, and the last.
LEADING_POSITIONS = 8
LAST = -1
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = re.compile(
    r"\[?([a-z]{3,9},? )?("
    r"(19|20)\d\d[-/.年]\d\d?[-/.月]\d\d?(?!\d)|\d\d?[-/.]\d\d?[-/.](19|20)\d\d(?!\d)|\d\d?/\d\d?/\d\d\b"
    rf"|\d\d?[-/ ]?{_MONTH}[-/ ]?\d\d|{_MONTH} +\d\d?\b|[0-2]?\d:[0-5]\d\b"
    r"|(19|20)\d\d(0\d|1[0-2])[0-3]\d(T?\d{6}Z?)?$"  # Such as 20260301.
    r"|([7-9]|1\d)\d{8}(\d{3}){0,3}(\.\d+)?$)",  # Seconds since 1970, or a finer unit.
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
_NUMBERED = re.compile(r"\D*(\d{1,18})(?:\.0)?\D*")


def nearly_all(flags: Iterable[object], count: int) -> bool:
    """Whether `count` flags, one for each line, are true but for a header and one in twenty. It stops once it knows."""
    misses_allowed = count // 20
    skipped = 1 if count > FEW_LINES else 0
    for flag in itertools.islice(flags, skipped, None):
        if not flag:
            if not misses_allowed:
                return False
            misses_allowed -= 1
    return True


def odd_position(rows: Sequence[Sequence[str]], *, is_table: bool) -> tuple[int, str] | None:
    """Find a position that holds no items, and say what it holds.

    If several lead the lines, this is the last of them, so that one --skip-cols skips them all.

    >>> odd_position([["T1", "a", "b"], ["T2", "b"], ["T3", "c", "a"], ["T4", "a"]], is_table=False)
    (0, 'an id')
    """
    shortest = sorted(map(len, rows))[len(rows) // 20]
    if len(rows) < FEW_LINES or max(map(len, rows)) < 2:
        return None
    places = list(reversed(range(min(shortest, LEADING_POSITIONS))))
    if not is_table or shortest > LEADING_POSITIONS:
        places.append(LAST)
    for place in places:
        position = _Position([row for row in rows if len(row) > place], place)
        if content := position.content(is_table=is_table):
            return place, content
    return None


class _Position:
    """The cells at one position of the lines."""

    def __init__(self, rows: Sequence[Sequence[str]], place: int) -> None:
        if len(rows) > FEW_LINES and not _DIGITS.search(rows[0][place]):  # The first line may be a header.
            rows = rows[1:]
        self.rows = rows
        self.place = place
        self.cells = [row[place] for row in rows]
        self.distinct = len(set(self.cells))

    def content(self, *, is_table: bool) -> str | None:
        """What the cells are, in words, or None if they may be items."""
        if self._is_time():
            return "a time"
        if self._is_size():
            return "the number of items"
        if self._is_id():
            return "an id"
        if is_table and self._is_key():
            return "a key that several lines share"
        return None

    def _is_time(self) -> bool:
        """Whether these cells are times, and enough of the others are not. Baskets of days are baskets."""
        if not self._all(map(_TIME.match, self.cells)):
            return False
        not_times = sum(not _TIME.match(cell) for cell in self._others)
        return 3 * not_times >= min(len(self._others), 2 * len(self.rows))

    def _is_size(self) -> bool:
        """Whether each cell counts the items of its line. The count may or may not include the cell itself."""
        uncounted_choices = [1] if self.place == LAST else [self.place, self.place + 1]
        for uncounted in uncounted_choices:
            sizes = (str(len(row) - row.count("") - uncounted) for row in self.rows)
            if self._all(cell == size for cell, size in zip(self.cells, sizes, strict=True)):
                return self._has_distinct_form or (self.distinct > 1 and not self._lines_ascend)
        return False

    def _is_id(self) -> bool:
        """Whether the cells do not repeat, and also have a form of their own, count up, or never occur elsewhere."""
        count = len(self.cells)
        if self.distinct < count - count // 50 or (count < MANY_LINES and "=" in self.cells[-1]):
            return False
        if self._has_distinct_form:
            return True

        beside = 1 if self.place == 0 else self.place - 1
        neighbours = [row[beside] for row in self.rows if len(row) > 1]
        # If the position beside it counts up too, the items were numbered in the order in which they first appear.
        if 4 * len(set(neighbours)) > 3 * len(neighbours) and min(_steps(neighbours), default=0) > 0:
            return False
        if steps := _steps(self.cells):
            if count > FEW_LINES and len(set(steps)) == 1:
                return True
            if 2 * count >= MANY_LINES and self._all(step > 0 for step in steps) and not self._lines_ascend:
                return True

        # The last item of a sorted line is its rarest, and may well never recur.
        if count < MANY_LINES or (self.place and self._lines_ascend):
            return False
        elsewhere = Counter(self._others)
        neighbours_recur = 4 * sum(elsewhere[cell] > 1 for cell in neighbours) > 3 * len(neighbours)
        return neighbours_recur and self._all(cell not in elsewhere for cell in self.cells)

    def _is_key(self) -> bool:
        """Whether the cells are a log's keys. Only this tells a log that has spaces between its cells, or gaps.

        An attribute, as in the chess data, has few values or says its name, as in `age=30`. A key has many values.
        """
        runs = len(list(itertools.groupby(self.cells)))
        is_grouped = runs == self.distinct
        if self.distinct < 2 or (not is_grouped and self.distinct <= MANY_LINES):
            return False
        if not self._all("=" not in cell and _DIGITS.search(cell) for cell in self.cells):
            return False
        if is_grouped and runs < len(self.cells):
            if runs > 8 and not self._lines_ascend:
                return True
            return (runs > 8 or 6 * runs >= len(self.cells)) and self._has_distinct_form
        return self.distinct > MANY_LINES and self._has_distinct_form

    def _all(self, flags: Iterable[object]) -> bool:
        return nearly_all(flags, len(self.cells))

    @cached_property
    def _others(self) -> list[str]:
        """The filled cells at all the other positions."""
        rests = (
            row[:LAST] if self.place == LAST else [*row[: self.place], *row[self.place + 1 :]] for row in self.rows
        )
        return [cell for rest in rests for cell in rest if cell]

    @cached_property
    def _has_distinct_form(self) -> bool:
        """Whether the cells are all written alike, as T100 or UUIDs are, and the other cells seldom are."""
        forms: list[Callable[[str], object]] = []
        if self._all(map(_DIGITS.search, self.cells)):
            forms.append(lambda cell: _DIGITS.sub("0", cell))
        if len(self.cells[-1]) >= 5 and 2 * sum(bool(_DIGITS.search(cell)) for cell in self.cells) > len(self.cells):
            forms.append(len)
        for form in forms:
            usual = form(self.cells[-1])
            if self._all(form(cell) == usual for cell in self.cells):
                # In sorted lines of numbers, the later cells are longer only because their numbers are larger.
                if form is len and self.place and self._lines_ascend:
                    continue
                alike = sum(form(cell) == usual for cell in self._others)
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
