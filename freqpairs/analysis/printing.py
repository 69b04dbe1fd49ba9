"""Writes results as text for a terminal: tables, the profile, and the line that sums up a run."""

import unicodedata
from collections.abc import Iterator

import pyarrow as pa

from freqpairs.analysis.columns import ITEM_COLUMNS
from freqpairs.analysis.notices import left_out_in_words
from freqpairs.analysis.profile import Rung, Shape
from freqpairs.arrays import python_values
from freqpairs.errors import printable
from freqpairs.summary import Summary

_ITEM_NAMES = {name for names in ITEM_COLUMNS for name in names} | {"partners"}


def cells(table: pa.Table) -> Iterator[list[str]]:
    """Yield the values of each column as text. In an array, a dash stands for a missing value."""
    for field, column in zip(table.schema, table.columns, strict=True):
        is_array = pa.types.is_list(field.type)
        value_field = field.with_type(field.type.value_type) if is_array else field
        as_text = _number if _is_measure(value_field) else _text
        if is_array:
            yield [", ".join(as_text(value) or "-" for value in array) for array in python_values(column)]
        else:
            yield [as_text(value) for value in python_values(column)]


def table_lines(table: pa.Table) -> Iterator[str]:
    """Lay a table out under its headings, with numbers aligned to the right."""
    columns = []
    for field, values in zip(table.schema, cells(table), strict=True):
        is_number = _is_measure(field) or pa.types.is_integer(field.type)
        columns.append(_padded([printable(field.name), *values], align_right=is_number))
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def profile_lines(shape: Shape, summary: Summary) -> Iterator[str]:
    """Yield what `profile` prints: the sizes of the baskets, the ladder of thresholds, and advice."""
    lengths = shape.length_percentiles
    yield f"{summary.baskets:,} baskets, {summary.items:,} items"
    spread = f"median {lengths[50]}, 90% up to {lengths[90]}, 99% up to {lengths[99]}"
    yield f"Items in a basket: mean {shape.mean_length:.1f}, {spread}"
    yield "Largest baskets (--max-basket-size leaves such out):"
    for length, name in shape.largest_baskets:
        yield f"  {length:>7,} items: {printable(name)}"
    yield ""
    yield _ladder_line("min-count", "min-support", "frequent items", "pairs", "work (about)")
    for rung in shape.ladder:
        yield _rung_line(rung)
    yield ""
    yield "Work is the number of pair occurrences to count."
    if any(rung.pairs is None for rung in shape.ladder):
        yield "To count the pairs at lower thresholds, give profile a --min-count."
    if shape.suggested_min_count:
        yield ""
        yield "The suggestion is for reading the commonest pairs with mine or rules, and may leave most items out."
        yield "Lists need partners for rare items too: start recommend at --min-count 2, and check it with evaluate."
        yield f"Suggested: --min-count {shape.suggested_min_count}"


def _rung_line(rung: Rung) -> str:
    return _ladder_line(
        f"{rung.min_count:,}",
        f"{100 * rung.min_support:.3g}%",
        f"{rung.frequent_items:,}",
        "not counted" if rung.pairs is None else f"{rung.pairs:,}",
        f"{rung.work:,}",
    )


def _ladder_line(first: str, *others: str) -> str:
    return first.rjust(12) + "".join(cell.rjust(16) for cell in others)


def outcome(rows: str, summary: Summary) -> str:
    """Sum up a run in one line. `rows` says how many rows it found, such as "3 pairs"."""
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


def _is_measure(field: pa.Field) -> bool:
    """Whether to round a column. Items may be floats too, and those are shown in full."""
    return pa.types.is_floating(field.type) and field.name not in _ITEM_NAMES


def _text(value: object) -> str:
    return "" if value is None else printable(str(value))


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:.4f}"


def _padded(texts: list[str], *, align_right: bool) -> list[str]:
    widths = [_width(text) for text in texts]
    widest = max(widths)
    padded = []
    for text, width in zip(texts, widths, strict=True):
        padding = " " * (widest - width)
        padded.append(padding + text if align_right else text + padding)
    return padded


def _width(text: str) -> int:
    """The number of a terminal's cells that the text takes."""
    if text.isascii():
        return len(text)
    return sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
