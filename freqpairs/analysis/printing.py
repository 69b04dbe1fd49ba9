"""Results as text for people."""

import unicodedata
from collections.abc import Iterator

import pyarrow as pa

from freqpairs.analysis.columns import ITEM_COLUMNS
from freqpairs.analysis.profile import Shape
from freqpairs.arrays import python_values
from freqpairs.errors import printable
from freqpairs.summary import Summary

_ITEM_NAMES = {name for names in ITEM_COLUMNS for name in names} | {"partners"}


def cells(table: pa.Table) -> Iterator[list[str]]:
    """Each column's values as text."""
    for field, column in zip(table.schema, table.columns, strict=True):
        if pa.types.is_list(field.type):
            spell = _number if _is_measure(field.with_type(field.type.value_type)) else _text
            yield [", ".join(spell(value) or "-" for value in row) for row in python_values(column)]
        else:
            yield list(map(_number if _is_measure(field) else _text, python_values(column)))


def table_lines(table: pa.Table) -> Iterator[str]:
    columns = []
    for field, values in zip(table.schema, cells(table), strict=True):
        texts = [printable(field.name), *values]
        widths = list(map(_width, texts))
        padding = [" " * (widest - width) for widest in [max(widths)] for width in widths]
        to_right = _is_measure(field) or pa.types.is_integer(field.type)
        columns.append([pad + text if to_right else text + pad for text, pad in zip(texts, padding, strict=True)])
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def profile_lines(shape: Shape, summary: Summary) -> Iterator[str]:
    lengths = shape.length_percentiles
    yield f"{summary.baskets:,} baskets, {summary.items:,} items"
    spread = f"median {lengths[50]}, 90% up to {lengths[90]}, 99% up to {lengths[99]}"
    yield f"Items in a basket: mean {shape.mean_length:.1f}, {spread}"
    yield "Largest baskets (--max-basket-size leaves such out):"
    yield from (f"  {length:>7,} items: {printable(name)}" for length, name in shape.largest_baskets)
    yield ""
    rows = [
        (
            f"{count:,}",
            f"{100 * support:.3g}%",
            f"{items:,}",
            "not counted" if pairs is None else f"{pairs:,}",
            f"{work:,}",
        )
        for count, support, items, pairs, work in shape.ladder
    ]
    for row in [("min-count", "min-support", "frequent items", "pairs", "work (about)"), *rows]:
        yield "".join(f"{cell:>16}" for cell in row)[4:]
    yield ""
    yield "Work is the number of pair occurrences to count."
    if any(rung.pairs is None for rung in shape.ladder):
        yield "To count the pairs further down, give profile a --min-count."
    if shape.suggested_min_count:
        yield f"Suggested: --min-count {shape.suggested_min_count}"


def outcome(rows: str, summary: Summary) -> str:
    """One line on what a run found. `rows` says how many rows that is, such as "3 pairs"."""
    baskets = f"{summary.baskets:,} baskets"
    items = f"{summary.frequent_items:,} frequent of {summary.items:,} items"
    if summary.segments:  # An item is frequent or not in each segment.
        baskets += f" in {summary.segments:,} segments"
        items = f"{summary.items:,} items, frequent {summary.frequent_items:,} times over the segments"
    facts = [f"min count {summary.min_count:,}", items]
    if "separator" in summary.input:
        facts.append(f"separator: {summary.input['separator']}")
    if summary.left_out:
        facts.append(f"left out: {left_out_in_words(summary.left_out)}")
    return f"{rows} from {baskets} ({'; '.join(facts)})"


def left_out_in_words(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in left_out.items())


def _is_measure(field: pa.Field) -> bool:
    return pa.types.is_floating(field.type) and field.name not in _ITEM_NAMES


def _text(value: object) -> str:
    return "" if value is None else printable(str(value))


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:.4f}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
