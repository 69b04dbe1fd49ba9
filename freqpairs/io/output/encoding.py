"""A table's rows as lines of CSV (RFC 4180) or JSON, the same on every backend and filesystem."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.types import with_values

# What a spreadsheet would run. An apostrophe is in it so that taking one off every cell that has one is exact.
_FORMULA = r"^(\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|['\t\r])"
_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_NEEDS_QUOTES = r'[,"\r\n]|^$'
# JSON has no number for infinity. Every parser takes these for null, and by the blank ours can tell them from one.
INFINITY, NEGATIVE_INFINITY = " null", "\tnull"


@dataclass(frozen=True)
class Encoder:
    format: str
    verbatim: bool

    def header(self, schema: pa.Schema) -> list[str]:
        return [",".join(_csv_text(pa.array(schema.names), self.verbatim)[0].to_pylist())] * (self.format == "csv")

    def lines(self, table: pa.Table, end: str = "") -> tuple[pa.Array, int]:
        """A line for each row, and how many cells got an apostrophe."""
        columns = [column.combine_chunks() for column in table.columns]
        if self.format == "json":
            keys = (json.dumps(name, ensure_ascii=False) for name in table.column_names)
            labels = [f"{',' if place else '{'}{key}:" for place, key in enumerate(keys)]
            parts = [part for pair in zip(labels, map(_json_cells, columns), strict=True) for part in pair]
            return _joined([*parts, "}" + end], "null"), 0
        columns = [_json_cells(each) if pa.types.is_list(each.type) else each for each in columns]
        cells = [
            _csv_text(each, self.verbatim) if each.type == pa.string() else (_spelled(each), 0) for each in columns
        ]
        parts = [part for each, _ in cells for part in (each, ",")]
        return _joined([*parts[:-1], end], ""), sum(escaped for _, escaped in cells)


def _joined(parts: list[pa.Array | str], null: str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "", null_handling="replace", null_replacement=null)


def _csv_text(cells: pa.Array, verbatim: bool) -> tuple[pa.Array, int]:
    if not _matches(cells, f"{_NEEDS_QUOTES}|{_FORMULA}").true_count:
        return cells, 0
    is_formula = pc.and_not(_matches(cells, _FORMULA), pc.or_(_matches(cells, _PLAIN_NUMBER), verbatim))
    cells = pc.if_else(is_formula, _between("'", cells, ""), cells)
    in_quotes = _between('"', pc.replace_substring(cells, '"', '""'), '"')
    return pc.if_else(_matches(cells, _NEEDS_QUOTES), in_quotes, cells), is_formula.true_count


def _json_cells(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if pa.types.is_list(kind):
        values = _json_cells(pc.list_flatten(cells)).fill_null("null")
        return _between("[", pc.binary_join(with_values(cells, values), ","), "]")
    if pa.types.is_floating(kind):
        text = _spelled(pc.if_else(pc.is_finite(cells), cells, None))
        is_infinite = pc.is_inf(cells)
        if is_infinite.true_count:
            text = pc.if_else(is_infinite, pc.if_else(pc.greater(cells, 0), INFINITY, NEGATIVE_INFINITY), text)
        return text
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_boolean(kind):
        return _spelled(cells)
    cells = _spelled(cells)
    if _matches(cells, r'[\x00-\x1f"\\]').true_count:
        cells = _respelled(cells, lambda text: json.dumps(text, ensure_ascii=False)[1:-1])
    return _between('"', cells, '"')


def _spelled(cells: pa.Array) -> pa.Array:
    """
    >>> _spelled(pa.array([1.0, 0.25, -float("inf")])).to_pylist()
    ['1.0', '0.25', '-Infinity']
    """
    if pa.types.is_binary(cells.type):
        return _respelled(cells, lambda data: base64.b64encode(data).decode())
    text = cells.cast(pa.string())
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring(text, " ", "T")
    if pa.types.is_floating(cells.type) and (is_whole := pc.equal(pc.trunc(cells), cells).fill_null(False)).true_count:
        # With a point, so that a reader that guesses types takes the column for fractions.
        whole = pc.replace_substring_regex(text.filter(is_whole), r"^(-?\d+)$", r"\1.0")
        return pc.replace_with_mask(text, is_whole, pc.replace_substring(whole, "inf", "Infinity"))
    return text


def _respelled(cells: pa.Array, spell: Callable[..., str]) -> pa.Array:
    encoded = cells.dictionary_encode()
    return pa.array(map(spell, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern).fill_null(False)


def _between(before: str, cells: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(before, cells, after, "")
