"""Refuse text that would be counted as a basket a line, though its first lines show that it is something else."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from freqpairs.arrays.number_text import NUMBER
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.layouts.one_hot import ABSENT, MISSING, PRESENT
from freqpairs.io.text import sniff
from freqpairs.io.text.positions import FEW_LINES, LAST, nearly_all, odd_position
from freqpairs.io.text.separators import COLONS, SEPARATORS, WHITE_SPACE
from freqpairs.lazy import cached_property
from freqpairs.options import Options

# Baskets pass on so many characters. Only what looks wrong in them is checked against the whole sample.
FIRST_LOOK = 3_000
_PRINTED_LIST = re.compile(r"\s*(\[[^\[\]]*\]|\{[^{}]*\})\s*")
_DECLARATION = re.compile(r"\s*@(relation|attribute)\s", re.IGNORECASE)
_HEADING = re.compile(r"(?i)(t|id|tid|(item|product|basket|transaction|order)(s|\(s\))?[ _]?(id|list|names?|\d*))")


def refuse_declarations(lines: Sequence[str], source: str) -> None:
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("%")), "")
    if _DECLARATION.match(first):
        raise UsageError(
            f"{source} looks like Weka's ARFF, whose declarations are not baskets. Save it from Weka as CSV, and give "
            "--one-hot. If each line is a basket after all, give --lines"
        )


def refuse_misread(lines: Sequence[str], separator: str, options: Options, source: str, *, whole: bool) -> None:
    """Files of one input are of one kind, so all rules need only the `whole` of one. Each may have a title."""
    few = max(20, FIRST_LOOK * 100 // (sum(map(len, lines[:100])) + 1))
    if len({line.count(separator) for line in lines[1:few]}) == 1 and lines[1].count(separator) < 4:
        few = len(lines)  # in a narrow table, one key may fill many lines
    for count in sorted({min(few, len(lines)), len(lines)}):
        if not (fault := next(Sample(lines[:count], separator, options).faults(whole=whole), None)):
            return
    raise UsageError(f"{source} {fault}. If each line is a basket as it stands, give --lines")


class Sample:
    """The first lines of a file, cut into cells once. Each rule gives a cause and a remedy, or nothing."""

    def __init__(self, lines: Sequence[str], separator: str, options: Options) -> None:
        self.lines, self.separator, self.options = lines, separator, options
        self.records = sniff.cells_of(lines, separator, quoted=options.quoting != "none")
        self.cells = [record[options.skip_cols :] for record in self.records]
        self.grid = [cells for cells in self.cells if any(cells)]

    @cached_property
    def rows(self) -> list[list[str]]:
        """Without padding, and with empty cells for what is missing or excluded."""
        nothing, rows = {*MISSING, *self.options.exclude_item} - {""}, []
        for cells in self.grid:
            row = cells if nothing.isdisjoint(cells) else ["" if cell in nothing else cell for cell in cells]
            end = len(row)
            while end and not row[end - 1]:
                end -= 1
            if end:
                rows.append(row[:end])
        return rows

    def faults(self, *, whole: bool) -> Iterator[str]:
        rules = [self._lists, self._markers, self._utilities, self._joined, self._names_in_cells, self._table]
        rules = [*rules, self._pivot, self._position] if whole else []
        return filter(None, (rule() for rule in (*rules, self._title) if self.rows))

    def _lists(self) -> str | None:
        filled = [line for line in self.lines if line.strip()]
        if not all(map(_PRINTED_LIST.fullmatch, filled)):
            return None
        return (
            f"has a list in brackets on each line: {excerpt(filled[0], 60)}. To read those, give "
            "--no-header --separator tab --item-col 1 --item-separator , "
        )

    def _markers(self) -> str | None:
        rows = [row for row in self.rows if not row[0].startswith(("#", "%", "@"))]
        marked = ("-1" in row[1:] and (row[-1] == "-1" or "-2" in row) for row in rows)
        if not rows or not nearly_all(marked, len(rows)):
            return None
        return (
            "has -1 after its items on every line, as SPMF's sequences do. To count each sequence as one basket, give "
            "--exclude-item=-1 --exclude-item=-2"
        )

    def _utilities(self) -> str | None:
        lines = [line for line in self.lines if line.strip() and not line.startswith(("#", "%", "@"))]
        if not lines or not nearly_all(map(_values_for_items, lines), len(lines)):
            return None
        if max(map(_values_for_items, lines)) < 2:
            return None
        return (
            f"has a number for each item after a colon, as SPMF's utility files do: {excerpt(lines[-1], 60)}. To read "
            "the items, give --no-header --separator : --item-col 1 --item-separator ' '"
        )

    def _joined(self) -> str | None:
        """Every basket is one item, which holds a separator."""
        quoted = any('"' in line for line in self.lines)
        rows = self.rows
        if quoted and self.separator == WHITE_SPACE:  # a lone name of two words needed no quotes
            rows = [row for row in sniff.cells_of([line for line in self.lines if '"' in line], WHITE_SPACE) if row]
        if any(len(row) > 1 for row in rows):
            return None
        for inner in (*SEPARATORS, COLONS, *[WHITE_SPACE] * (quoted or self.options.skip_cols > 0)):
            holding = [row[0] for row in rows if inner in row[0]]
            if 4 * len(holding) > len(self.rows) and not self.options.separator:
                name = {"\t": "$'\\t'", ",": ","}.get(inner, f"'{inner}'")
                return (
                    f"has all the items of a line in one cell: {excerpt(holding[0], 60)}. To split it, give "
                    f"--no-header --item-col {self.options.skip_cols + 1} --item-separator {name} (or name the "
                    "column, if it has a header)"
                )
        return None

    def _names_in_cells(self) -> str | None:
        """Each position but perhaps the first only ever holds one value, or nothing."""
        header, *body = self.grid
        if len(body) < 2 or not all(header[1:]) or any(len(cells) > len(header) for cells in body):
            return None
        for cells in body:
            if any(
                cell != name and cell.lower() not in ABSENT for cell, name in zip(cells[1:], header[1:], strict=False)
            ):
                return None
        named = [[cell == name for cell, name in zip(cells, header, strict=False)] for cells in body]
        has_gap = any(flags[1:] != sorted(flags[1:], reverse=True) for flags in named) or any(not c[0] for c in body)
        if not has_gap or len(set(header)) < len(header):
            return None
        return (
            "has a column for each item, with its name in the cells, so the header would count as a basket. Give "
            "--one-hot, and name any column of ids with --basket-col"
        )

    def _table(self) -> str | None:
        if self.options.no_header or self.separator == WHITE_SPACE:
            return None
        return sniff.table_fault(self.grid)

    def _pivot(self) -> str | None:
        """Lines of one width are made of a few numbers or flags, which repeat within most of them or leave gaps."""
        rows = self.rows
        if len(rows) < FEW_LINES or not _of_one_width(self.grid) or len(self.grid[-1]) < 3:
            return None
        if 2 * sum(len(set(row)) < len(row) or "" in row for row in rows) <= len(rows):
            return None
        if all(len({*row, ""}) + row.count("") > len(row) for row in rows):  # gaps alone do no harm
            return None
        counts = Counter(cell.lower() for row in rows[1:] for cell in row[1:] if cell)
        usual, gaps = counts.most_common(6), sum(row.count("") for row in rows)
        flags = sum(
            count for cell, count in usual if cell in ABSENT | PRESENT or re.fullmatch(NUMBER, cell.replace(",", "."))
        )
        mostly_absent = 3 * sum(counts[word] for word in ABSENT) > counts.total()
        if not mostly_absent and (not flags or 2 * flags + gaps <= counts.total()):
            return None
        return (
            f"looks like a column for each item, with counts or flags such as {excerpt(usual[0][0])} in the cells. "
            "Give --one-hot, which needs the items' names in the first row, and name any column of ids with "
            "--basket-col. If that value only pads the lines, give --exclude-item"
        )

    def _position(self) -> str | None:
        is_table = _of_one_width(self.rows)
        if not (found := odd_position(self.rows, is_table=is_table)):
            return None
        place, kind = found
        number, example = place + 1 + self.options.skip_cols, max(self.rows[-3:], key=len)[place:][:1]
        remedies = ["If it is a table with no header, give --no-header, and --basket-col and --item-col by number"]
        if place == LAST:
            remedies = [*remedies * is_table, "If the other cells are a basket, remove this one from the file"]
        elif not is_table or place + 2 < len(self.rows[-1]):
            remedies = [*remedies * is_table, f"If the items follow it, give --skip-cols {number}"]
        cell = "the last cell" if place == LAST else f"cell {number}"
        return (
            f"has {kind}, not an item, in {cell} of each line, such as {excerpt(''.join(example), 60)}. "
            + ". ".join(remedies)
        )

    def _title(self) -> str | None:
        """A title above basket lines is told by its form and its unique words."""
        filled = [index for index, cells in enumerate(self.cells[:200]) if any(cells)]
        if self.options.skip_lines or not filled:
            return None
        first, last = filled[0], filled[-1]
        gaps = sorted({*range(first, last)} - {*filled})
        if gaps and gaps[-1] < first + 8 and not any(self.records[gaps[-1]]):  # set off by the only empty lines
            count = gaps[-1] + 1
        elif self._starts_with_header():
            count = first + 1
        else:
            count = next((i for i, line in enumerate(self.lines) if not line.startswith(("# ", "% ", "```"))), 0)
        if not (top := {cell for cells in self.cells[:count] for cell in cells if cell}):
            return None
        body = [cell for cells in self.cells[count:] for cell in cells if cell]
        # Where baskets share few items anyway, unique words say nothing.
        if last - count < 2 or not top.isdisjoint(body) or len(set(body)) == len(body):
            return None
        return (
            f"starts with what looks like a title or header, not a basket: {excerpt(self.lines[first])}. "
            f"To skip it, give --skip-lines {count}"
        )

    def _starts_with_header(self) -> bool:
        """Whether the first line has names such as `Item 1, Item 2`, or has words where the others have numbers."""
        top, *body = ([cell for cell in cells if cell] for cells in self.grid)
        if all(map(_HEADING.fullmatch, top)) and not any(_HEADING.fullmatch(cell) for row in body for cell in row):
            return True
        if not all(map(str.isdigit, top)) and len(body) >= FEW_LINES and all(map(str.isdigit, map("".join, body))):
            return not any(map(str.isdigit, top))
        if self.options.skip_cols:
            numbered = [any(map(str.isdigit, record[0])) for record in self.records if record]
            if not numbered[0] and all(numbered[1:]):
                return True
        stems = Counter(match[1] for cell in top if (match := re.fullmatch(r"(\D+)\d+", cell)))
        return any(
            count >= max(3, len(top) - 1) and not any(cell.startswith(stem) for row in body for cell in row)
            for stem, count in stems.items()
        )


def _of_one_width(rows: Sequence[Sequence[str]]) -> bool:
    width = len(rows[len(rows) // 2])
    return nearly_all((len(row) == width for row in rows), len(rows))


def _values_for_items(line: str) -> int:
    """How many items a line like `1 2:14:7 7` has, or 0 if it is of another kind."""
    if not 1 <= line.count(":") <= 3:
        return 0
    items, *numbers = (part.split() for part in line.split(":"))
    is_numbers = all(re.fullmatch(NUMBER, each) for part in numbers for each in part)
    return len(items) if is_numbers and len(numbers[len(numbers) > 1]) == len(items) else 0
