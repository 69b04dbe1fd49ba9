"""Make equal items and keys compare equal. Items are cleaned on the dictionary, not on every row."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.kernels.baskets import take_values
from freqpairs.kernels.encoding import spans_of
from freqpairs.kernels.jit import Array
from freqpairs.stages.rows import Counters, Rows

UNICODE_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
# White space, byte-order marks (from files that were joined), zero-width spaces and DOS's end-of-file mark.
_BLANKS = UNICODE_SPACES + "\ufeff\u200b\x1a"
_SCIENTIFIC = r"^\d(?:[.,](\d+))?([eE])\+(\d\d)$"


@dataclass(frozen=True)
class Cleaning:
    """How the items and keys of one input are cleaned."""

    is_text: bool  # Cells of a text file are trimmed and normalised. Those of a typed source are kept as they are.
    ignore_case: bool = False
    excluded: tuple[str, ...] = ()

    def values(self, column: pa.Array, *, fold: bool = False) -> pa.Array:
        """Clean a column of items or keys. Empty text and NaN become null."""
        if pa.types.is_floating(column.type):
            return pc.if_else(pc.is_nan(column), None, pc.add(column, pa.scalar(0, column.type)))  # -0.0 + 0 is 0.0
        if not pa.types.is_string(column.type):
            return column
        if self.is_text or fold:
            column = clean_text(column, trim=self.is_text, fold=fold)
        _, starts, ends = spans_of(column)
        empty = starts == ends
        return pc.if_else(empty, None, column) if empty.any() else column

    def items(self, rows: Rows, *, keep_empty: bool = False) -> Rows:
        """Clean the items of these rows, and take out the empty and the excluded ones."""
        try:
            rows.items.validate(full=True)
        except pa.ArrowInvalid:
            raise UsageError("the item column holds text that is not valid UTF-8. Cast it to binary first") from None
        cleaned = self.values(rows.items, fold=self.ignore_case)
        rows = replace(rows, items=cleaned) if cleaned.equals(rows.items) else rows.respelled(cleaned)
        if not keep_empty:
            rows = rows.without_items(as_mask(rows.items.is_null()), "empty_items")
        return self._without_excluded(rows) if self.excluded else rows

    def named(self, names: Sequence[str], item_type: pa.DataType) -> pa.Array:
        """The items that an option names, in the type and spelling of the data."""
        try:
            if pa.types.is_timestamp(item_type):
                return pa.array([datetime.datetime.fromisoformat(name) for name in names], item_type)
            if pa.types.is_time(item_type):
                return pa.array([datetime.time.fromisoformat(name) for name in names], item_type)
            return self.values(pa.array(names, pa.string()).cast(item_type), fold=self.ignore_case)
        except ValueError:
            shown = ", ".join(map(excerpt, names))
            raise UsageError(f"the items are of type {item_type}, and {shown} cannot be") from None

    def _without_excluded(self, rows: Rows) -> Rows:
        """The counters record which names matched an item, so that the run can warn of those that never did."""
        named = self.named(self.excluded, rows.items.type)
        is_excluded = as_mask(pc.is_in(rows.items, named))
        matched = np.flatnonzero(as_mask(pc.is_in(named, rows.items.filter(is_excluded))))
        counters = rows.counters + Counters(("excluded", self.excluded[index]) for index in matched)
        return replace(rows, counters=counters).without_items(is_excluded, "excluded_items")


def clean_text(texts: pa.Array, *, trim: bool = True, fold: bool = False) -> pa.Array:
    r"""Trim and normalise to NFC, and fold the case if asked.

    >>> clean_text(pa.array([" cre\u0300me ", "Straße"]), fold=True).to_pylist()
    ['crème', 'strasse']
    """
    data, starts, ends = spans_of(texts)
    content = data[starts[0] : ends[-1]] if len(texts) else data[:0]
    if trim and content.size and (content.min() <= ord(" ") or content.max() > 127):
        texts = pc.utf8_trim(texts, _BLANKS)
    if fold:
        texts = pc.ascii_lower(texts)
    if content.max(initial=0) <= 127:  # Only text beyond ASCII needs the slow path below.
        return texts

    def respell(text: str) -> str:
        text = unicodedata.normalize("NFC", text) if trim else text
        text = text.casefold() if fold else text
        return unicodedata.normalize("NFC", text) if trim and fold else text

    is_beyond_ascii = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    encoded = texts.filter(is_beyond_ascii).dictionary_encode()
    respelled = pa.array(map(respell, encoded.dictionary.to_pylist()), pa.string())
    return pc.replace_with_mask(texts, is_beyond_ascii, respelled.take(encoded.indices))


def refuse_rounded(ids: pa.Array, name: str, source: str) -> None:
    """Refuse long ids that were rounded. A spreadsheet saves them like 4.12340E+11, which makes many ids one."""
    refuse_rounded_floats(ids, name, source)
    if not pa.types.is_string(ids.type) or not len(ids):
        return
    data, starts, ends = spans_of(ids)
    # A look at the place of the exponent's sign spares nearly every column the regular expression.
    if ends[-1] == starts[0] or not (take_values(data, np.maximum(ends - 3, 0)) == ord("+")).any():
        return
    for text in ids.filter(pc.match_substring_regex(ids, _SCIENTIFIC)).unique().to_pylist():
        if _has_lost_digits(text):
            raise UsageError(
                f"in {source}, the column {excerpt(name)} holds {excerpt(text)}: a long number that was rounded, so "
                "different ones have become the same. Export it again with that column as text, and do not save it "
                "from a spreadsheet"
            )


def _has_lost_digits(number: str) -> bool:
    """Whether a number in scientific notation is likely to have been rounded.

    >>> _has_lost_digits("4.12340E+11"), _has_lost_digits("1.2e+07")
    (True, False)
    """
    fraction, letter, digits = re.findall(_SCIENTIFIC, number)[0]
    exponent = int(digits)
    if len(fraction) >= exponent:
        return False
    # R writes a round number as 1e+05 or 1.2e+07 where that is shorter, and loses nothing.
    is_round = len(number) <= exponent < 15 and len(fraction) < 5 and not fraction.endswith("0")
    # A spreadsheet writes a capital E, and rounds only numbers of twelve digits or more.
    may_be_exact = letter == "e" or (not fraction and exponent < 11)
    return not (is_round and may_be_exact)


def refuse_rounded_floats(ids: pa.Array | pa.ChunkedArray, name: str, source: str) -> None:
    """Past 2^53 for a double, and 2^24 for a float, several whole numbers round to the same one."""
    if not pa.types.is_floating(ids.type):
        return
    limit = 2.0**53 if ids.type == pa.float64() else 2.0**24
    is_rounded = pc.and_(pc.greater_equal(pc.abs(ids), limit), pc.is_finite(ids))
    if pc.any(is_rounded).as_py():
        raise UsageError(
            f"in {source}, the column {excerpt(name)} holds {ids.filter(is_rounded)[0].as_py()}: a number too long for "
            "a float, so different ones may have become the same. Read or export it again as text or integers, such "
            "as with pandas' dtype='string'. In JSON, put these numbers in quotes, or write none of them with a point"
        )


def as_mask(flags: pa.Array) -> Array:
    """Arrow's booleans as NumPy's, with null as false."""
    return np.asarray(flags.fill_null(False) if flags.null_count else flags)
