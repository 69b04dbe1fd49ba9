"""Spark's functions on arrays of text."""

import re
from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions.arrays import Kernel, each_distinct, only_where
from freqpairs.conditions.tree import UnsupportedSql
from freqpairs.conditions.types import STRING
from freqpairs.errors import UsageError, printable

CONTROLS = "".join(map(chr, range(ord(" ") + 1)))  # Casts ignore these at either end.

_LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"
_SPACES = r" \t\n\x0b\f\r"
_IN_RE2 = {".": f"[^{_LINE_ENDS}]", "$": rf"(?:\r\n|[{_LINE_ENDS}])?\z", r"\s": f"[{_SPACES}]", r"\S": f"[^{_SPACES}]"}
_ESCAPED = r"\\[dDwWtn]|\\[!-/:-@\[-`{-~ ]"
# The pieces of a regular expression on which Java and RE2 agree, once those above are respelled.
_SHARED_PIECE = re.compile(
    rf"{_ESCAPED}|\\[sS]|\[\^?+(?:(?:{_ESCAPED})(?!-[^\]])|(?!&&)[^\\\[\]])+\]|\((?:\?:|(?!\?))|\$(?=\)?$|\|)"
    r"|(?:[*+?]|\{\d{1,2}(?:,\d{0,2})?\})\??(?![*+?{])|[^\\\[\]({}$*+?]"
)


def lower(texts: pa.Array) -> pa.Array:
    return _with_case(texts, pc.ascii_lower(texts), str.lower)


def upper(texts: pa.Array) -> pa.Array:
    return _with_case(texts, pc.ascii_upper(texts), str.upper)


def _with_case(texts: pa.Array, if_ascii: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Like Java and unlike Arrow, Python makes ß into SS and knows the final sigma."""
    is_ascii = pc.string_is_ascii(texts)
    if not is_ascii.false_count:
        return if_ascii
    return pc.if_else(is_ascii, if_ascii, each_distinct(only_where(pc.invert(is_ascii), texts), change, STRING))


def substring(texts: pa.Array, position: int, length: int = 2**31 - 1) -> pa.Array:
    start = position - 1 if position > 0 else position
    stop = start + max(length, 0)
    return pc.utf8_slice_codeunits(texts, start, 2**31 if start < 0 <= stop else stop)


def left(texts: pa.Array, length: int) -> pa.Array:
    return substring(texts, 1, length)


def right(texts: pa.Array, length: int) -> pa.Array:
    return substring(texts, -length, length)


def concat(*texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*texts, "")


def replace(texts: pa.Array, old: str, new: str = "") -> pa.Array:
    return pc.replace_substring(texts, old, new) if old else texts


def like(pattern: str, escape: str) -> tuple[Kernel, str]:
    """Return the test for a LIKE pattern, and the text with which every match starts."""
    pieces = re.findall(f"{re.escape(escape)}.?|.", pattern, re.S)
    if len(escape) != 1 or escape in "%_" or any(p[0] == escape and p[1:] not in ("%", "_", escape) for p in pieces):
        raise UnsupportedSql("this escape in LIKE")
    wildcards = {"%": ".*", "_": "."}
    first = next((index for index, piece in enumerate(pieces) if piece in wildcards), len(pieces))
    start = "".join(piece[-1] for piece in pieces[:first])
    if pieces[first:] == ["%"]:
        return partial(pc.starts_with, pattern=start), start
    regex = "".join(wildcards.get(piece) or rf"\x{{{ord(piece[-1]):x}}}" for piece in pieces)
    return partial(pc.match_substring_regex, pattern=f"(?s)^{regex}$"), start


def rlike(pattern: str) -> Kernel:
    """Return the test for one of Java's regular expressions, if Arrow's RE2 can be made to agree on it."""
    pieces = _SHARED_PIECE.findall(pattern)
    # RE2's $ has to consume the line end, so nothing may follow it.
    if "".join(pieces) != pattern or ("$" in pieces[:-2] and "(" in pattern):
        raise UnsupportedSql("this regular expression")
    regex = "".join(_IN_RE2.get(piece, piece) for piece in pieces)
    try:
        pc.match_substring_regex(pa.array([""]), regex)
    except pa.ArrowInvalid:
        raise UnsupportedSql("this regular expression") from None
    return partial(pc.match_substring_regex, pattern=regex)


def raise_error(messages: pa.Array) -> pa.Array:
    """Fail if any row has come this far."""
    if len(messages):
        raise UsageError(printable(str(messages[0].as_py()).removeprefix("freqpairs.errors.UsageError: ")))
    return pa.nulls(0)
