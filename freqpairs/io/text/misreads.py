"""Refuse text that would be counted as a basket a line, though its first lines show that it is something else.

Each rule takes a `Sample`, and returns the cause with its remedy, or None if it sees nothing wrong. The most general
rule is `_full_rows`. The others cover the layouts that it cannot see, or know a more exact remedy.
"""

import itertools
import re
import shlex
from collections import Counter
from collections.abc import Sequence

from freqpairs.arrays.number_text import NUMBER
from freqpairs.errors import UsageError, excerpt, in_words, printable
from freqpairs.io.columns import listed
from freqpairs.io.layouts.one_hot import ABSENT, MISSING, PRESENT
from freqpairs.io.text import sniff
from freqpairs.io.text.positions import FEW_LINES, LAST, nearly_all, odd_position
from freqpairs.io.text.separators import COLONS, SEPARATORS, WHITE_SPACE
from freqpairs.lazy import cached_property
from freqpairs.options import Options

# The rules first see about this many characters. Only if those look wrong do they see the whole sample.
FIRST_LOOK = 3_000
# So many full lines of one width are taken for a table.
TABLE_LINES = 10
# In SPMF's sequences, these end a set of items and a line. They are marks even where a line has only one.
_SEQUENCE_MARKS = {"-1", "-2"}
_PRINTED_LIST = re.compile(r"\s*(\[[^\[\]]*\]|\{[^{}]*\})\s*")
_DECLARATION = re.compile(r"\s*@(relation|attribute)\s", re.IGNORECASE)
_HEADING = re.compile(r"(?i)(t|id|tid|(item|product|basket|transaction|order)(s|\(s\))?[ _]?(id|list|names?|\d*))")
_NUMBER_THE_COLUMNS = "If it is a table with no header, give --no-header, and --basket-col and --item-col by number"


class Sample:
    """The first lines of a file, cut into cells once for all the rules."""

    def __init__(self, lines: Sequence[str], separator: str, options: Options) -> None:
        self.lines = lines
        self.separator = separator
        self.options = options
        self.records = sniff.cells_of(lines, separator, quoted=options.quoting != "none")
        # `cells` lacks the columns that --skip-cols leaves out, and `grid` also lacks the blank lines.
        self.cells = [record[options.skip_cols :] for record in self.records]
        self.grid = [cells for cells in self.cells if any(cells)]

    @cached_property
    def rows(self) -> list[list[str]]:
        """The grid with missing and excluded values made empty, and with no empty cells at the ends of its lines."""
        nothing = {*MISSING, *self.options.exclude_item} - {""}
        rows = []
        for cells in self.grid:
            row = cells if nothing.isdisjoint(cells) else ["" if cell in nothing else cell for cell in cells]
            end = len(row)
            while end and not row[end - 1]:
                end -= 1
            if end:
                rows.append(row[:end])
        return rows


def refuse_declarations(lines: Sequence[str], source: str) -> None:
    """Refuse Weka's ARFF. This comes before the search for a separator, which its declarations would mislead."""
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("%")), "")
    if _DECLARATION.match(first):
        raise UsageError(
            f"{source} looks like Weka's ARFF, whose declarations are not baskets. Save it from Weka as CSV, and give "
            "--one-hot. If each line is a basket after all, give --lines"
        )


def refuse_misread(lines: Sequence[str], separator: str, options: Options, source: str, *, all_rules: bool) -> None:
    """Raise an error if the lines are not baskets.

    The files of one input have one layout, so only one of them needs `all_rules`. Any of them may have a title.
    """
    first_look = _first_look(lines, separator)
    fault = _first_fault(Sample(first_look, separator, options), all_rules)
    if fault and len(first_look) < len(lines):
        fault = _first_fault(Sample(lines, separator, options), all_rules)
    if fault:
        raise UsageError(f"{source} {fault}. If each line is a basket as it stands, give --lines")


def _first_look(lines: Sequence[str], separator: str) -> Sequence[str]:
    """Enough lines to clear ordinary baskets, which spares most runs the time of the whole sample."""
    characters_in_100 = sum(map(len, lines[:100])) + 1
    count = max(20, FIRST_LOOK * 100 // characters_in_100)
    separator_counts = {line.count(separator) for line in lines[1:count]}
    if len(separator_counts) == 1 and max(separator_counts) < 4:
        return lines  # In a narrow table, one key may fill all of the first lines.
    return lines[:count]


def _first_fault(sample: Sample, all_rules: bool) -> str | None:
    if not sample.rows:
        return None
    for rule in _RULES if all_rules else [_title]:
        if fault := rule(sample):
            return fault
    return None


def _full_rows(sample: Sample) -> str | None:
    """Baskets differ in size, so lines that all have one width and no padding are taken for a table."""
    if not _has_full_rows(sample) or sample.options.skip_cols:  # --skip-cols already says that the rest are items.
        return None
    return (
        f"has {len(sample.rows[len(sample.rows) // 2])} cells on each line, as a table does: "
        f"{excerpt(sample.separator.join(sample.rows[0]), 60)}. {_NUMBER_THE_COLUMNS}. If it has a header, give "
        "those two by name"
    )


def _has_full_rows(sample: Sample) -> bool:
    # Public data sets of attributes, such as chess, are baskets of one size with spaces between the items.
    if sample.separator == WHITE_SPACE or len(sample.rows) < TABLE_LINES:
        return False
    width = len(sample.rows[len(sample.rows) // 2])
    # Padding leaves one end of a line empty. A gap between filled ends is a table's missing value.
    return width > 1 and nearly_all((len(row) == width and row[0] for row in sample.rows), len(sample.rows))


def _marks(sample: Sample) -> str | None:
    """A token that repeats within many lines stands between the items, and is not one of them."""
    lines_with: Counter[str] = Counter()
    for row in sample.rows:
        lines_with.update(_SEQUENCE_MARKS.intersection(row[1:]) | _repeated(row))
    long_lines = sum(len(row) > 2 for row in sample.rows)
    marks = sorted(
        token
        for token, count in lines_with.items()
        if 10 * count >= long_lines and not _may_be_item(token, count, sample.rows)
    )
    if not marks:
        return None
    exclusions = " ".join(f"--exclude-item={printable(shlex.quote(mark[:40]))}" for mark in marks[:5])
    return (
        f"has {in_words([excerpt(mark, 40) for mark in marks[:5]])} between or after the items of many lines, like "
        f"the marks in SPMF's sequences. To count the rest of each line as one basket, give {exclusions}"
    )


def _repeated(row: list[str]) -> set[str]:
    if len(set(row)) == len(row):
        return set()
    return {cell for cell, count in Counter(row).items() if cell and count > 1}


def _may_be_item(token: str, lines_with_repeats: int, rows: list[list[str]]) -> bool:
    """Pages and products repeat within lines too. But unlike a mark, they also begin lines or follow themselves."""
    if not token[0].isalnum():
        return False
    if lines_with_repeats < FEW_LINES:
        return True
    return any(row[0] == token or (token, token) in itertools.pairwise(row) for row in rows)


def _printed_lists(sample: Sample) -> str | None:
    filled = [line for line in sample.lines if line.strip()]
    if not all(map(_PRINTED_LIST.fullmatch, filled)):
        return None
    return (
        f"has a list in brackets on each line: {excerpt(filled[0], 60)}. To read those, give "
        "--no-header --separator tab --item-col 1 --item-separator , "
    )


def _utilities(sample: Sample) -> str | None:
    lines = [line for line in sample.lines if line.strip() and not line.startswith(("#", "%", "@"))]
    if not lines or not nearly_all(map(_items_with_values, lines), len(lines)):
        return None
    if max(map(_items_with_values, lines)) < 2:
        return None
    return (
        f"has a number for each item after a colon, as SPMF's utility files do: {excerpt(lines[-1], 60)}. To read "
        "the items, give --no-header --separator : --item-col 1 --item-separator ' '"
    )


def _items_with_values(line: str) -> int:
    """How many items a line like `1 2:7 7` or `1 2:14:7 7` has, or 0 if it has another form."""
    if not 1 <= line.count(":") <= 3:
        return 0
    items, *parts = (part.split() for part in line.split(":"))
    if not all(_is_number(each) for part in parts for each in part):
        return 0
    values = parts[0] if len(parts) == 1 else parts[1]  # The line's total may come before the values.
    return len(items) if len(values) == len(items) else 0


def _items_in_one_cell(sample: Sample) -> str | None:
    """Every basket would be one item, which holds a separator."""
    if sample.options.separator:
        return None
    quoted_lines = [line for line in sample.lines if '"' in line]
    rows = sample.rows
    if quoted_lines and sample.separator == WHITE_SPACE:  # A lone name of two words was saved with no quotes.
        rows = [row for row in sniff.cells_of(quoted_lines, WHITE_SPACE) if row]
    if any(len(row) > 1 for row in rows):
        return None
    inner_separators = [*SEPARATORS, COLONS]
    if quoted_lines or sample.options.skip_cols:
        inner_separators.append(WHITE_SPACE)
    for inner in inner_separators:
        holding = [row[0] for row in rows if inner in row[0]]
        if 4 * len(holding) > len(sample.rows):
            in_a_shell = "$'\\t'" if inner == "\t" else shlex.quote(inner)
            return (
                f"has all the items of a line in one cell: {excerpt(holding[0], 60)}. To split it, give "
                f"--no-header --item-col {sample.options.skip_cols + 1} --item-separator {in_a_shell} (or name the "
                "column, if it has a header)"
            )
    return None


def _names_in_cells(sample: Sample) -> str | None:
    """Each column, except perhaps the first, holds only its own name or nothing."""
    header, *body = sample.grid
    if len(body) < 2 or not all(header[1:]) or len(set(header)) < len(header):
        return None
    has_gap = False
    for cells in body:
        if len(cells) > len(header):
            return None
        named = list(zip(cells[1:], header[1:], strict=False))
        if any(cell != name and cell.lower() not in ABSENT for cell, name in named):
            return None
        # Baskets are padded only at their ends, so it takes a gap before an item to show a grid.
        is_present = [cell == name for cell, name in named]
        if not cells[0] or (False, True) in itertools.pairwise(is_present):
            has_gap = True
    if not has_gap:
        return None
    return (
        "has a column for each item, with its name in the cells, so the header would count as a basket. Give "
        "--one-hot, and name any column of ids with --basket-col"
    )


def _header_over_columns(sample: Sample) -> str | None:
    """Rows of one width lie under a row whose cells never recur. This also tells short tables and those with gaps."""
    if sample.options.no_header or sample.separator == WHITE_SPACE:
        return None
    grid = sample.grid
    start = sniff.header_index(grid)
    if start is None:
        return None
    header = grid[start]
    width = sniff.usual_width(grid)
    body = [cells for cells in grid[start + 1 :] if cells != header]
    least_rows = 2 if start == 0 and len(header) == width else FEW_LINES
    broken_allowed = len(body) // 50 + 1 if len(body) > 10 else 0
    if not body or len(grid) - start < least_rows or sum(len(cells) != width for cells in body) > broken_allowed:
        return None
    if header == ["", *map(str, range(width - 1))]:
        return (
            "has pandas' row and column numbers. Give --skip-lines 1 --skip-cols 1, or save it with index=False and "
            "header=False"
        )
    values = set().union(*body) - {""}
    if any(not values.isdisjoint(cells) for cells in grid[: start + 1]):
        return None
    for place in range(1, len(header)):
        if not header[place] and sum(any(cells[place : place + 1]) for cells in body) > len(body) // 20:
            return None  # Other lines fill a cell that the first leaves empty, so it is a short basket with padding.
    insist = " --lines" if _has_full_rows(sample) else ""
    return (
        f"looks like a table with the columns {listed(header)}. For an item a row, name its columns with --basket-col "
        "and --item-col. For a column for each item, give --one-hot. For baskets under a header, give --skip-lines "
        f"{start + 1}{insist}, and --skip-cols 1 if an id or a size leads each"
    )


def _pivot(sample: Sample) -> str | None:
    """Lines of one width are made of a few counts or flags, which repeat within most of them or leave gaps."""
    rows = sample.rows
    if len(rows) < FEW_LINES or not _of_one_width(sample.grid) or len(sample.grid[-1]) < 3:
        return None
    if 2 * sum(len(set(row)) < len(row) or "" in row for row in rows) <= len(rows):
        return None
    if not any(map(_repeated, rows)):  # Gaps alone do no harm, as empty cells are not items.
        return None
    counts = Counter(cell.lower() for row in rows[1:] for cell in row[1:] if cell)
    commonest = counts.most_common(6)
    flags = sum(count for cell, count in commonest if _is_count_or_flag(cell))
    gaps = sum(row.count("") for row in rows)
    mostly_absent = 3 * sum(counts[word] for word in ABSENT) > counts.total()
    mostly_flags = flags > 0 and 2 * flags + gaps > counts.total()
    if not (mostly_absent or mostly_flags):
        return None
    return (
        f"looks like a column for each item, with counts or flags such as {excerpt(commonest[0][0])} in the cells. "
        "Give --one-hot, which needs the items' names in the first row, and name any column of ids with "
        "--basket-col. If that value only pads the lines, give --exclude-item"
    )


def _odd_position(sample: Sample) -> str | None:
    """One position in the lines holds times, ids, sizes or keys."""
    rows = sample.rows
    is_table = _of_one_width(rows)
    odd = odd_position(rows, is_table=is_table)
    if odd is None:
        return None
    place, content = odd
    number = place + 1 + sample.options.skip_cols
    remedies = [_NUMBER_THE_COLUMNS] if is_table else []
    if place == LAST:
        remedies.append("If the other cells are a basket, remove this one from the file")
    elif not is_table or place + 2 < len(rows[-1]):
        remedies.append(f"If the items follow it, give --skip-cols {number}")
    cell = "the last cell" if place == LAST else f"cell {number}"
    example = next(row[place] for row in reversed(rows) if len(row) > place)
    return f"has {content}, not an item, in {cell} of each line, such as {excerpt(example, 60)}. {'. '.join(remedies)}"


def _title(sample: Sample) -> str | None:
    """A title above basket lines is told by its form, and by words that the baskets never use."""
    filled = [index for index, cells in enumerate(sample.cells[:200]) if any(cells)]
    if sample.options.skip_lines or not filled:
        return None
    first, last = filled[0], filled[-1]
    blank = sorted(set(range(first, last)) - set(filled))
    if blank and blank[-1] < first + 8 and not any(sample.records[blank[-1]]):
        title_lines = blank[-1] + 1  # The only blank lines are near the top, where they set off a title.
    elif _starts_with_header(sample):
        title_lines = first + 1
    else:
        uncommented = (index for index, line in enumerate(sample.lines) if not line.startswith(("# ", "% ", "```")))
        title_lines = next(uncommented, 0)
    title = {cell for cells in sample.cells[:title_lines] for cell in cells if cell}
    if not title or last - title_lines < 2:
        return None
    body = [cell for cells in sample.cells[title_lines:] for cell in cells if cell]
    # If no item recurs at all, it says nothing that the title's words do not.
    if not title.isdisjoint(body) or len(set(body)) == len(body):
        return None
    return (
        f"starts with what looks like a title or header, not a basket: {excerpt(sample.lines[first])}. "
        f"To skip it, give --skip-lines {title_lines}"
    )


def _starts_with_header(sample: Sample) -> bool:
    """Whether the first line has names such as `Item 1, Item 2`, or has words where the others have numbers."""
    top, *body = ([cell for cell in cells if cell] for cells in sample.grid)
    if all(map(_HEADING.fullmatch, top)) and not any(_HEADING.fullmatch(cell) for row in body for cell in row):
        return True
    if len(body) >= FEW_LINES and all("".join(row).isdigit() for row in body):
        return not any(map(str.isdigit, top))
    if sample.options.skip_cols:
        starts_with_id = [any(map(str.isdigit, record[0])) for record in sample.records if record]
        if not starts_with_id[0] and all(starts_with_id[1:]):
            return True
    # Numbered names, such as V1, V2 and V3, share a stem that no item has.
    stems = Counter(match[1] for cell in top if (match := re.fullmatch(r"(\D+)\d+", cell)))
    return any(
        count >= max(3, len(top) - 1) and not any(cell.startswith(stem) for row in body for cell in row)
        for stem, count in stems.items()
    )


# The first rule that sees a fault gives the message, so those with the more exact remedies come first.
_RULES = [
    _printed_lists,
    _utilities,
    _items_in_one_cell,
    _names_in_cells,
    _header_over_columns,
    _pivot,
    _marks,
    _odd_position,
    _full_rows,
    _title,
]


def _of_one_width(rows: Sequence[Sequence[str]]) -> bool:
    width = len(rows[len(rows) // 2])
    return nearly_all((len(row) == width for row in rows), len(rows))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.replace(",", ".")))


def _is_count_or_flag(cell: str) -> bool:
    return cell in ABSENT or cell in PRESENT or (_is_number(cell) and not cell.startswith("-"))
