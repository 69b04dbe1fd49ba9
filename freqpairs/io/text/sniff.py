"""Work out a file's separator and header from its first lines, or say what is ambiguous."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.columns import listed, loosely, no_column

SAMPLE_BYTES = 1 << 20
SAMPLE_LINES = 2000
HEADER_WITHIN = 200  # rows
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}  # ties go to the first
WHITE_SPACE = " "
_QUOTED = re.compile(r'"[^"]*"')
_PRINTED_LIST = re.compile(r"\s*(\[[^\[\]]*\]|\{[^{}]*\})\s*")


class Header(NamedTuple):
    separator: str
    columns: list[str]
    lines: int  # up to the first row of data
    titles: frozenset[str] = frozenset()  # the lines above the header, which recur if files were joined


class _Row(NamedTuple):
    cells: list[str]
    lines: int  # read so far, with this row

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def separator_name(separator: str) -> str:
    return {**SEPARATORS, WHITE_SPACE: "white space"}.get(separator, separator)


def first_lines(chunk: bytes) -> list[str]:
    return [line.decode() for line in chunk.split(b"\n", SAMPLE_LINES)[:-1]]


def separator_counts(lines: Sequence[str]) -> Counter[str]:
    """On how many lines each separator is found, outside quotes. `most_common` keeps ties in their order."""
    bare = [_QUOTED.sub("q", line) if '"' in line else line for line in lines]
    counts = {separator: sum(separator in line for line in bare) for separator in SEPARATORS}
    if not any("\t" in line.strip() for line in bare):  # tabs that only pad lines separate nothing
        counts["\t"] = 0
    return +Counter(counts)


def line_separator(lines: Sequence[str], format: str, source: str) -> str:
    """The separator of a file with a basket a line.

    >>> line_separator(["tea;nuts, salted", "tea;jam"], "text", ""), line_separator(["1 2"], "text", "")
    (';', ' ')
    """
    for separator, found_on in separator_counts(lines).most_common(1):
        if format == "text" and 4 * found_on < (spaced := sum(" " in line.strip() for line in lines) - found_on):
            raise UsageError(
                f"of the first lines of {source}, {spaced:,} have only spaces and only {found_on:,} a "
                f"{separator_name(separator)}. Say which separates the items with --separator, such as --separator "
                "space"
            )
        return separator
    return {"csv": ",", "tsv": "\t"}.get(format, WHITE_SPACE)


def refuse_table(lines: Sequence[str], separator: str, source: str) -> None:
    """A table, mined as if each row were a basket, would give pairs of dates and prices."""
    rows = [row for row in _rows(lines, separator) if row.filled]
    width = _usual_width(rows)
    start = _first_full_row(rows, width)
    if start and _lacks_one_name(rows[start - 1], width):
        start -= 1
    if start is None or width < 2 or len(rows) - start < (2 if start == 0 and len(rows[0].cells) == width else 4):
        return
    header = rows[start].cells
    body = [row.cells for row in rows[start + 1 :] if row.cells != header]
    if not body or sum(len(cells) != width for cells in body) > len(body) // 50 + (len(body) > 10):
        return
    filled = Counter(index for cells in body for index, cell in enumerate(cells) if cell.strip())
    if any(not cell.strip() and filled[index] > len(body) // 20 for index, cell in enumerate(header) if index):
        return  # a short basket, padded
    seen = {cell.strip() for cells in body for cell in cells} - {""}
    by_pandas = header == ["", *map(str, range(width - 1))]  # its row numbers repeat those of its columns
    if by_pandas or (seen.isdisjoint(cell.strip() for cell in header) and not _are_baskets(rows[:start], seen)):
        remedy = "give --lines, and --skip-lines 1 if the first is a header"
        if by_pandas:
            remedy = "save it with index=False and header=False, as --lines would count the row numbers as items"
        raise UsageError(
            f"{source} looks like a table with the columns {listed(header)}. For an item a row, name its columns with "
            "--basket-col and --item-col. For a column for each item, give --one-hot. If each line is a basket after "
            f"all, {remedy}"
        )


def refuse_lists(lines: Sequence[str], source: str) -> None:
    """Split as they stand, such lines would leave brackets and quotes on their items."""
    filled = [line for line in lines if line.strip()]
    if filled and all(map(_PRINTED_LIST.fullmatch, filled)):
        raise UsageError(
            f"{source} has a list in brackets on each line: {excerpt(filled[0], 60)}. To read those, give "
            "--no-header --separator tab --item-col 1 --item-separator , or to keep the brackets, --lines"
        )


def refuse_title(lines: Sequence[str], separator: str, source: str) -> None:
    """A title above basket lines would be counted as a basket. It is told by its form and its unique words."""
    rows = [[cell.strip() for cell in row.cells if cell.strip()] for row in _rows(lines[:200], separator)]
    first = next((index for index, cells in enumerate(rows) if cells), len(rows))
    last = max((index for index, cells in enumerate(rows) if cells), default=0)
    gaps = [index for index in range(first, last) if not rows[index]]
    if gaps and gaps[-1] < first + 8:  # set off by the only empty lines there are
        count = gaps[-1] + 1
    elif rows and _are_numbered_names(rows[0], rows[1:]):
        count = 1
    else:
        count = next((index for index, line in enumerate(lines) if not line.startswith(("# ", "% ", "```"))), 0)
    top, body = ({cell for cells in part for cell in cells} for part in (rows[:count], rows[count:]))
    # Where baskets share few items anyway, unique words say nothing.
    if top and last - count >= 2 and top.isdisjoint(body) and len(body) < sum(map(len, rows[count:])):
        raise UsageError(
            f"{source} starts with what looks like a title or header, not a basket: {excerpt(lines[first])}. "
            f"To skip it, give --skip-lines {count}; to count it, give --lines"
        )


def named_header(lines: Sequence[str], names: Sequence[str], separator: str | None, source: str) -> Header:
    """Find the separator and the row that reveal the named columns."""
    wanted = set(map(loosely, names))
    best: tuple[int, int, int] | None = None
    header = Header(",", [], 0)
    for candidate in [separator] if separator else [*SEPARATORS, WHITE_SPACE]:
        if candidate == WHITE_SPACE and best and best[0] == len(wanted):
            break
        for row in itertools.islice(_rows(lines, candidate), HEADER_WITHIN):
            found = len(wanted & set(map(loosely, row.cells)))
            if found and (best is None or (found, len(row.cells), -row.lines) > best):
                best, header = (found, len(row.cells), -row.lines), _header(lines, candidate, row)
            if found == len(wanted) and row.filled > 1:  # a wider header further down belongs to another table
                break
    if best is None or best[0] < len(wanted):
        columns = header.columns or plain_header(lines, separator).columns
        missing = next(name for name in names if loosely(name) not in map(loosely, columns))
        raise no_column(missing, columns, source, " If it has no header, give --no-header and number them from 1")
    return header


def plain_header(lines: Sequence[str], separator: str | None) -> Header:
    """Find the header of a table whose columns are not named by any option."""
    separator = separator or next((found for found, _ in separator_counts(lines).most_common(1)), None)
    separator = separator or (WHITE_SPACE if any('" "' in line for line in lines[:1]) else ",")
    rows = [row for row in _rows(lines, separator) if row.filled]
    if not rows:
        return Header(separator, [], len(lines))
    width = _usual_width(rows)
    start = _first_full_row(rows, width) or 0
    if start and _lacks_one_name(rows[start - 1], width):
        start -= 1
    return _header(lines, separator, rows[start])


def numbered_header(lines: Sequence[str], separator: str | None, format: str, source: str) -> Header:
    separator = separator or line_separator(lines, format, source)
    width = _usual_width([row for row in _rows(lines, separator) if row.filled])
    return Header(separator, [str(number + 1) for number in range(width)], 0)


def _header(lines: Sequence[str], separator: str, row: _Row) -> Header:
    columns = row.cells
    below = [each.cells for each in _rows(lines[row.lines : row.lines + HEADER_WITHIN], separator) if each.filled]
    if below and all(len(cells) == len(columns) + 1 for cells in below):
        if not any(cells[-1].strip() for cells in below):  # every row but the header ends in a separator
            columns = [*columns, ""]
        elif all(f'"{name}"' in lines[row.lines - 1] for name in columns) and lines[row.lines].startswith('"'):
            columns = ["", *columns]  # R's write.table gives the column of row names no header
    return Header(separator, columns, row.lines, frozenset(lines[: row.lines - 1]))


def _rows(lines: Sequence[str], separator: str) -> Iterator[_Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=separator != " ")
    try:
        for cells in reader:
            yield _Row(cells, reader.line_num)
    except csv.Error:  # a field too long to be a header; the rows before it are the sample
        return


def _usual_width(rows: Sequence[_Row]) -> int:
    widths = Counter(len(row.cells) for row in reversed(rows))
    return widths.most_common(1)[0][0] if widths else 0


def _first_full_row(rows: Sequence[_Row], width: int) -> int | None:
    """Titles above a header are narrower, or padded with empty cells."""
    full = (
        i for i, row in enumerate(rows[:HEADER_WITHIN]) if len(row.cells) == width and row.filled >= max(2, width // 2)
    )
    return next(full, None)


def _lacks_one_name(row: _Row, width: int) -> bool:
    return len(row.cells) == row.filled == width - 1 > 1


def _are_numbered_names(cells: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Such as `Item 1, Item 2, Item 3`, where the items themselves are not named so."""
    stems = Counter(match[1] for cell in cells if (match := re.fullmatch(r"(\D+)\d+", cell)))
    return any(
        count >= max(3, len(cells) - 1) and not any(cell.startswith(stem) for row in others for cell in row)
        for stem, count in stems.items()
    )


def _are_baskets(titles: Sequence[_Row], items: set[str]) -> bool:
    return any(cell.strip() in items for row in titles for cell in row.cells)
