"""A table's rows as lines of CSV (RFC 4180) or JSON, the same on every backend and filesystem."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.number_text import ONLY_A_NUMBER
from freqpairs.arrays.types import with_values

# A spreadsheet would run such a cell, so it gets a leading apostrophe. A cell that starts with an apostrophe gets one
# too, so that a reader can take one off every cell that has one.
_FORMULA = r"^(\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|['\t\r])"
_NEEDS_QUOTES = r'[,"\r\n]|^$'
# JSON has no number for infinity. Every parser takes these for null, but ours tells them apart by the white space.
INFINITY, NEGATIVE_INFINITY = " null", "\tnull"


@dataclass(frozen=True)
class Encoder:
    """How rows become lines of text. It travels to the tasks that write them."""

    format: str
    verbatim: bool  # Whether CSV cells that a spreadsheet would run are left as they are.

    def header(self, schema: pa.Schema) -> list[str]:
        """The lines that come before the rows."""
        if self.format != "csv":
            return []
        names, _ = _csv_text(pa.array(schema.names), self.verbatim)
        return [",".join(names.to_pylist())]

    def lines(self, table: pa.Table, end: str = "") -> tuple[pa.Array, int]:
        """Return a line for each row, and the number of cells that got an apostrophe."""
        if self.format == "json":
            return _json_lines(table, end), 0
        return _csv_lines(table, end, self.verbatim)


def _json_lines(table: pa.Table, end: str) -> pa.Array:
    pieces: list[pa.Array | str] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        opening = "," if pieces else "{"
        pieces.append(f"{opening}{json.dumps(name, ensure_ascii=False)}:")
        pieces.append(_json_cells(column.combine_chunks()))
    return _concatenate([*pieces, "}" + end], null_as="null")


def _csv_lines(table: pa.Table, end: str, verbatim: bool) -> tuple[pa.Array, int]:
    pieces: list[pa.Array | str] = []
    escaped_cells = 0
    for column in table.columns:
        cells = column.combine_chunks()
        if pa.types.is_list(cells.type):
            cells = _json_cells(cells)
        if cells.type == pa.string():
            cells, escaped = _csv_text(cells, verbatim)
            escaped_cells += escaped
        else:
            cells = _as_text(cells)
        if pieces:
            pieces.append(",")
        pieces.append(cells)
    return _concatenate([*pieces, end], null_as=""), escaped_cells


def _concatenate(pieces: list[pa.Array | str], null_as: str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "", null_handling="replace", null_replacement=null_as)


def _csv_text(cells: pa.Array, verbatim: bool) -> tuple[pa.Array, int]:
    """Quote and escape the texts that need it. Also return the number that got an apostrophe."""
    if not _matches(cells, f"{_NEEDS_QUOTES}|{_FORMULA}").true_count:
        return cells, 0
    escaped = 0
    if not verbatim:
        is_formula = pc.and_not(_matches(cells, _FORMULA), _matches(cells, ONLY_A_NUMBER))
        cells = pc.if_else(is_formula, _enclose("'", cells, ""), cells)
        escaped = is_formula.true_count
    in_quotes = _enclose('"', pc.replace_substring(cells, '"', '""'), '"')
    return pc.if_else(_matches(cells, _NEEDS_QUOTES), in_quotes, cells), escaped


def _json_cells(cells: pa.Array) -> pa.Array:
    """Turn each cell into the text of a JSON value. A null stays null."""
    cell_type = cells.type
    if pa.types.is_list(cell_type):
        values = _json_cells(pc.list_flatten(cells)).fill_null("null")
        return _enclose("[", pc.binary_join(with_values(cells, values), ","), "]")
    if pa.types.is_floating(cell_type):
        text = _as_text(pc.if_else(pc.is_finite(cells), cells, None))
        is_infinite = pc.is_inf(cells)
        if is_infinite.true_count:
            text = pc.if_else(is_infinite, pc.if_else(pc.greater(cells, 0), INFINITY, NEGATIVE_INFINITY), text)
        return text
    if pa.types.is_integer(cell_type) or pa.types.is_decimal(cell_type) or pa.types.is_boolean(cell_type):
        return _as_text(cells)
    cells = _as_text(cells)
    if _matches(cells, r'[\x00-\x1f"\\]').true_count:
        cells = _map_distinct(cells, lambda text: json.dumps(text, ensure_ascii=False)[1:-1])
    return _enclose('"', cells, '"')


def _as_text(cells: pa.Array) -> pa.Array:
    """Spell values of any type but a list.

    >>> _as_text(pa.array([1.0, 0.25, -float("inf")])).to_pylist()
    ['1.0', '0.25', '-Infinity']
    """
    if pa.types.is_binary(cells.type):
        return _map_distinct(cells, lambda data: base64.b64encode(data).decode())
    text = cells.cast(pa.string())
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring(text, " ", "T")
    if pa.types.is_floating(cells.type):
        is_whole = pc.equal(pc.trunc(cells), cells).fill_null(False)
        if is_whole.true_count:
            # Whole numbers get a point, so that a reader that guesses types takes the column for fractions.
            whole = pc.replace_substring_regex(text.filter(is_whole), r"^(-?\d+)$", r"\1.0")
            return pc.replace_with_mask(text, is_whole, pc.replace_substring(whole, "inf", "Infinity"))
    return text


def _map_distinct(cells: pa.Array, to_text: Callable[..., str]) -> pa.Array:
    """Apply a Python function, which is slow, only once for each distinct value."""
    encoded = cells.dictionary_encode()
    return pa.array(map(to_text, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern).fill_null(False)


def _enclose(before: str, cells: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(before, cells, after, "")
