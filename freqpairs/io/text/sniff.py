"""Find a table's header in its first lines."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from freqpairs.io.columns import listed, loosely, no_column
from freqpairs.io.text.separators import (
    COLONS,
    SEPARATORS,
    WHITE_SPACE,
    delimiter_for,
    line_separator,
    separator_counts,
)

SAMPLE_BYTES = 1 << 20
SAMPLE_LINES = 2000
# A header is looked for in this many rows.
HEADER_WITHIN = 200


class Header(NamedTuple):
    """What a table's first lines say about the rest of it."""

    separator: str
    columns: list[str]
    lines: int  # How many lines come before the first row of data.
    titles: frozenset[str] = frozenset()  # The lines above the header, which recur if files were joined.


class _Row(NamedTuple):
    cells: list[str]
    lines: int  # How many lines have been read by the end of this row.

    @property
    def filled(self) -> int:
        return len([cell for cell in self.cells if cell.strip()])

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


def first_lines(chunk: bytes) -> list[str]:
    """The sample of a chunk of whole UTF-8 lines."""
    lines = chunk.split(b"\n", SAMPLE_LINES)[:-1]
    return b"\n".join(lines).decode().split("\n") if lines else []


def cells_of(lines: Sequence[str], separator: str, *, quoted: bool = True) -> list[list[str]]:
    """The trimmed cells of each record. White space leaves no empty ones."""
    if quoted and any('"' in line for line in lines):
        if separator == WHITE_SPACE:
            lines = [" ".join(line.split()) for line in lines]
        return [list(map(str.strip, row.cells)) for row in _rows(lines, separator)]
    if separator == WHITE_SPACE:
        return [line.split() for line in lines]
    return [list(map(str.strip, line.split(separator))) for line in lines]


def table_fault(grid: Sequence[list[str]]) -> str | None:
    """Rows of one width under a row whose cells never recur. Mined as baskets, they give pairs of dates and prices."""
    width = Counter(map(len, reversed(grid))).most_common(1)[0][0]
    rows = [_Row(cells, 0) for cells in grid[:HEADER_WITHIN]]
    start = _first_full_row(rows, width)
    if start and _lacks_one_name(rows[start - 1], width):
        start -= 1
    if start is None or width < 2 or len(grid) - start < (2 if start == 0 and len(grid[0]) == width else 4):
        return None
    header = grid[start]
    body = [cells for cells in grid[start + 1 :] if cells != header]
    if not body or sum(len(cells) != width for cells in body) > len(body) // 50 + (len(body) > 10):
        return None
    if header == ["", *map(str, range(width - 1))]:
        return (
            "has pandas' row and column numbers. Give --skip-lines 1 --skip-cols 1, or save it with index=False and "
            "header=False"
        )
    seen = set().union(*body) - {""}
    if any(not seen.isdisjoint(cells) for cells in grid[: start + 1]):
        return None
    for index in (index for index, name in enumerate(header) if index and not name):
        if sum(any(cells[index : index + 1]) for cells in body) > len(body) // 20:
            return None  # a short basket, padded
    return (
        f"looks like a table with the columns {listed(header)}. For an item a row, name its columns with --basket-col "
        "and --item-col. For a column for each item, give --one-hot. For baskets under a header, give --skip-lines "
        f"{start + 1}, and --skip-cols 1 if an id or a size leads each"
    )


def named_header(lines: Sequence[str], names: Sequence[str], separator: str | None, source: str) -> Header:
    """Find the separator and the row that reveal the named columns."""
    wanted = set(map(loosely, names))
    best: tuple[int, int, int] | None = None
    header = Header(",", [], 0)
    for candidate in [separator] if separator else [*SEPARATORS, COLONS, WHITE_SPACE]:
        if candidate in (COLONS, WHITE_SPACE) and best and best[0] == len(wanted):
            break
        if candidate != (separator or "\t") and not any(candidate in line for line in lines[: 2 * HEADER_WITHIN]):
            continue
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
    separator = separator or _table_separator(lines)
    rows = [row for row in _rows(lines, separator) if not row.is_blank]
    if not rows:
        return Header(separator, [], len(lines))
    width = _usual_width(rows)
    start = _first_full_row(rows, width) or 0
    if start and _lacks_one_name(rows[start - 1], width):
        start -= 1
    return _header(lines, separator, rows[start])


def _table_separator(lines: Sequence[str]) -> str:
    counts = separator_counts(lines, [*SEPARATORS, COLONS])
    if counts:
        return counts.most_common(1)[0][0]
    if lines and '" "' in lines[0]:  # R's write.table puts spaces between quoted names.
        return WHITE_SPACE
    return ","


def numbered_header(lines: Sequence[str], separator: str | None, format: str, source: str) -> Header:
    """Make up the header of a table that has none. Its columns are numbered from 1."""
    separator = separator or line_separator(lines, format, source)
    width = _usual_width([row for row in _rows(lines, separator) if not row.is_blank])
    return Header(separator, [str(number + 1) for number in range(width)], 0)


def _header(lines: Sequence[str], separator: str, row: _Row) -> Header:
    """The header that this row makes. It gets an unnamed column if every row below has one more cell."""
    columns = row.cells
    below = [each.cells for each in _rows(lines[row.lines : row.lines + HEADER_WITHIN], separator) if not each.is_blank]
    if below and all(len(cells) == len(columns) + 1 for cells in below):
        if not any(cells[-1].strip() for cells in below):  # Every row but the header ends in a separator.
            columns = [*columns, ""]
        elif all(f'"{name}"' in lines[row.lines - 1] for name in columns) and lines[row.lines].startswith('"'):
            columns = ["", *columns]  # R's write.table gives the column of row names no header.
    return Header(separator, columns, row.lines, frozenset(lines[: row.lines - 1]))


def _rows(lines: Sequence[str], separator: str) -> Iterator[_Row]:
    delimiter = delimiter_for(separator)
    ended = (line.replace(separator, delimiter) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=separator != WHITE_SPACE)
    try:
        for cells in reader:
            if delimiter != separator:
                cells = [cell.replace(delimiter, separator) for cell in cells]
            yield _Row(cells, reader.line_num)
    except csv.Error:  # A field is too long for Python's reader. The rows before it must do as the sample.
        return


def _usual_width(rows: Sequence[_Row]) -> int:
    """The commonest width. A tie goes to the later rows, as the first may be titles."""
    widths = Counter(len(row.cells) for row in reversed(rows))
    return widths.most_common(1)[0][0] if widths else 0


def _first_full_row(rows: Sequence[_Row], width: int) -> int | None:
    """The index of the first row that is no title. Titles are narrower than the table, or padded with empty cells."""
    for index, row in enumerate(rows[:HEADER_WITHIN]):
        if len(row.cells) == width and row.filled >= max(2, width // 2):
            return index
    return None


def _lacks_one_name(row: _Row, width: int) -> bool:
    """Whether the row could be a header that names every column but one, as R writes them."""
    return width > 2 and len(row.cells) == width - 1 and row.filled == width - 1
