"""Find a table's header in its first lines."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from freqpairs.io.columns import loosely, no_column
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
        return _filled(self.cells)

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


class _Rank(NamedTuple):
    """How likely a row is to be the header, when split at some separator. The earlier fields matter more."""

    names: int  # How many of the wanted names it holds.
    heads_a_table: bool  # A row of data may hold a name too, in a cell that has another separator inside it.
    has_several_cells: bool  # A lone name may be a title.
    earliness: int
    width: int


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


def named_header(lines: Sequence[str], names: Sequence[str], separator: str | None, source: str) -> Header:
    """Find the separator and the row that reveal the named columns."""
    wanted = set(map(loosely, names))
    best: _Rank | None = None
    header = Header(",", [], 0)
    for candidate in [separator] if separator else [*SEPARATORS, COLONS, WHITE_SPACE]:
        # Colons and spaces are common inside cells, so they are not tried once the first line has shown every name.
        if candidate in (COLONS, WHITE_SPACE) and best and best.names == len(wanted) and header.lines == 1:
            break
        # The tab is tried even if there is none, as that reads a table of one column.
        if candidate != (separator or "\t") and not any(candidate in line for line in lines[: 2 * HEADER_WITHIN]):
            continue
        rows = list(itertools.islice(_rows(lines, candidate), HEADER_WITHIN))
        for index, row in enumerate(rows):
            matches = len(wanted & set(map(loosely, row.cells)))
            if not matches:
                continue
            rank = _Rank(matches, _heads_a_table(rows, index), row.filled > 1, -row.lines, len(row.cells))
            if best is None or rank > best:
                best, header = rank, _header(lines, candidate, row)
            if matches == len(wanted) and row.filled > 1:  # A header further down would belong to another table.
                break
    if best is None or best.names < len(wanted):
        columns = header.columns or plain_header(lines, separator).columns
        missing = next(name for name in names if loosely(name) not in map(loosely, columns))
        raise no_column(missing, columns, source, " If it has no header, give --no-header and number them from 1")
    return header


def _heads_a_table(rows: Sequence[_Row], index: int) -> bool:
    """Whether the rows below this one are as wide as it is, and no full row of that width lies above it."""
    width = len(rows[index].cells)
    if any(row.filled == len(row.cells) == width for row in rows[:index]):
        return False
    # Rows may have one cell more than their header, as `_header` explains.
    widths = (width, width + 1) if width > 1 else (width,)
    fits = [len(row.cells) in widths for row in rows[index + 1 : index + 21] if not row.is_blank]
    return not fits or (fits[0] and 4 * sum(fits) >= 3 * len(fits))


def plain_header(lines: Sequence[str], separator: str | None) -> Header:
    """Find the header of a table whose columns are not named by any option."""
    separator = separator or _table_separator(lines)
    rows = [row for row in _rows(lines, separator) if not row.is_blank]
    if not rows:
        return Header(separator, [], len(lines))
    return _header(lines, separator, rows[header_index([row.cells for row in rows]) or 0])


def header_index(grid: Sequence[list[str]]) -> int | None:
    """The index of the first row that is no title. Titles are narrower than the table, or padded with empty cells."""
    width = usual_width(grid)
    for index, cells in enumerate(grid[:HEADER_WITHIN]):
        if len(cells) == width and _filled(cells) >= max(2, width // 2):
            above = grid[index - 1] if index else []
            # R writes a header that names every column but the first.
            lacks_one_name = width > 2 and len(above) == _filled(above) == width - 1
            return index - 1 if lacks_one_name else index
    return None


def usual_width(grid: Sequence[list[str]]) -> int:
    """The commonest number of cells. A tie goes to the later rows, as the first may be titles."""
    widths = Counter(map(len, reversed(grid)))
    return widths.most_common(1)[0][0] if widths else 0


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
    width = usual_width([row.cells for row in _rows(lines, separator) if not row.is_blank])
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


def _filled(cells: Sequence[str]) -> int:
    return len([cell for cell in cells if cell.strip()])
