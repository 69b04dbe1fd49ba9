"""Read dates and timestamps from text as Spark does. What cannot be read becomes null."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions.arrays import as_flags
from freqpairs.conditions.texts import CONTROLS
from freqpairs.conditions.times import DAY, SECOND, Integers, Zone, as_times, change_type
from freqpairs.conditions.tree import UnsupportedSql
from freqpairs.conditions.types import DATE, INSTANT, LOCAL_TIME, LONG
from freqpairs.errors import excerpt

_CLOCK = r"(?P<H>\d\d?)(?::(?P<m>\d\d?)(?::(?P<s>\d\d?)(?:\.(?P<S>\d*))?(?P<zone>[^\d.].*)?)?)?"
_STANDARD = r"(?s)^(?P<y>[-+]?\d{4,%d})(?:-(?P<M>\d\d?)(?:-(?P<d>\d\d?)(?:[ T]%s)?)?)?$"
_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_FIELDS = {
    **{letter: rf"(?P<{letter}>\d{{1,18}})" for letter in "MdHhms"},
    **{2 * letter: rf"(?P<{letter}>\d\d)" for letter in "MdHhms"},
    **{"S" * count: rf"(?P<S>\d{{1,{count}}})" for count in range(1, 7)},
    "y": r"(?P<y>-?\d{1,18})",
    "yy": r"(?P<yy>\d\d)",
    "yyyy": r"(?P<y>\d{4})",
    "MMM": f"(?P<MMM>{'|'.join(_MONTHS)})",
    "a": "(?P<a>am|pm)",
}
# A pattern must have one of these sets of fields, as Spark has its own defaults for any other.
_COMPLETE = [set(each) for each in ("yM", "yMd", "yMdH", "yMdHm", "yMdHms", "yMdHmsS", "yMdhma", "yMdhmsa")]
_LAST_YEAR = 290_000  # Later ones do not fit a timestamp.


def read_standard(texts: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Cast text, which must be written year first, to a date or a timestamp."""
    if set(pc.binary_length(texts).unique().to_pylist()) <= {None, 10, 19}:
        with suppress(pa.ArrowInvalid):  # Arrow is much faster on the two usual forms, and agrees on them.
            return change_type(texts.cast(LOCAL_TIME), data_type)
    texts = pc.utf8_trim(texts, CONTROLS + "\x7f")
    if data_type == INSTANT:  # A time of day alone is today's, so that hour('9:30') works.
        texts = pc.replace_substring_regex(texts, r"^(?:T(\d)|(\d\d?:))", rf"{datetime.now(UTC).date()} \1\2")
    if data_type == DATE:  # A date may have a longer year, and whatever follows it is ignored.
        return read(texts, _STANDARD % (7, ".*"), data_type)
    return read(texts, _STANDARD % (6, _CLOCK), data_type)


def pattern_regex(pattern: str) -> str:
    """Translate one of Spark's datetime patterns, such as 'd/M/y'."""
    pieces = [match[0] for match in re.finditer(r"([A-Za-z])\1*|'[^']+'|.", pattern, re.S)]
    letters = [piece[0] for piece in pieces if piece in _FIELDS]
    is_known = all(piece in _FIELDS or re.fullmatch(r"[-/.:, _]|'[A-Za-z ]+'", piece) for piece in pieces)
    # Java has its own way to share digits between two fields that touch, unless both have a fixed width.
    touch = any("," in _FIELDS[a] + _FIELDS[b] for a, b in pairwise(pieces) if a in _FIELDS and b in _FIELDS)
    if not is_known or touch or len(set(letters)) < len(letters) or set(letters) not in _COMPLETE:
        raise UnsupportedSql(f"the date pattern {excerpt(pattern)}")
    return "(?i)^" + "".join(_FIELDS.get(piece) or re.escape(piece.strip("'")) for piece in pieces) + "$"


def read(texts: pa.Array, regex: str, data_type: pa.DataType) -> pa.Array:
    """Read times with a regular expression, whose groups are named after the letters of Spark's patterns."""
    matches = pc.extract_regex(texts, regex)
    groups = {field.name: group.fill_null("") for field, group in zip(matches.type, matches.flatten(), strict=True)}

    def number(name: str, default: int = 0) -> Integers:
        if name not in groups:
            return np.full(len(texts), default)
        digits = pc.utf8_ltrim(groups[name], "+")
        numbers: Integers = pc.if_else(pc.equal(digits, ""), str(default), digits).cast(LONG).to_numpy()
        return numbers

    if "S" in groups:
        groups["S"] = pc.utf8_rpad(pc.utf8_slice_codeunits(groups["S"], 0, 6), 6, "0")
    year = number("yy") + 2000 if "yy" in groups else number("y")
    month = number("M", 1)
    day = number("d", 1)
    if "MMM" in groups:
        month = pc.index_in(pc.ascii_lower(groups["MMM"]), pa.array(_MONTHS)).fill_null(-1).to_numpy() + 1
    hour, minute, second = number("H"), number("m"), number("s")
    is_valid = as_flags(matches.is_valid()) & (abs(year) <= _LAST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    if "h" in groups:
        is_valid &= (number("h") >= 1) & (number("h") <= 12)
        hour = number("h") % 12 + 12 * as_flags(pc.equal(pc.ascii_lower(groups["a"]), "pm"))
    months = np.where(is_valid, (year - 1970) * 12 + month - 1, 0)
    first = _first_days(months)
    is_valid &= (day <= _first_days(months + 1) - first) & (hour < 24) & (minute < 60) & (second < 60)
    times = np.where(is_valid, (first + day - 1) * DAY + ((hour * 60 + minute) * 60 + second) * SECOND + number("S"), 0)
    if "zone" not in groups:
        return as_times(times, data_type, is_valid)
    for name in set(groups["zone"].unique().to_pylist()) - {""}:
        zone = Zone.named(name.strip(CONTROLS))
        rows = as_flags(pc.equal(groups["zone"], name))
        if zone.rules is None:
            is_valid &= ~rows
        elif data_type == INSTANT:
            times[rows] = zone.to_instants(times[rows])
    return as_times(times, data_type, is_valid)


def _first_days(months: Integers) -> Integers:
    """Return the day on which each month starts. Both are counted from 1970."""
    return months.astype("M8[M]").astype("M8[D]").astype(np.int64)
