"""Read a column of times, of any type, as nanoseconds from 1970. The machine's zone plays no part."""

import contextlib
import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.number_text import ONLY_A_NUMBER
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import partition_of
from freqpairs.io.files.input_files import InputFile
from freqpairs.io.tables import encoded, flat
from freqpairs.kernels.jit import Array
from freqpairs.options import Options
from freqpairs.options.time import MOST, UNITS, Period, date_and_time_parts, since_1970

if TYPE_CHECKING:
    from freqpairs.conditions.pruning import Range

# These stand for an empty cell and for a value that is no time. Both lie below every time.
MISSING = -(1 << 63)
BAD = MISSING + 1
DAY = 86_400 * 10**9

_FRACTION = r"(?P<S>\d{1,6})(?P<finer>\d{0,3})"
# Other abbreviations are not read, as one such as IST names several zones.
_OFFSET = r"(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
_YEAR_FIRST = (
    r"^(?P<y>\d{4})[-/.](?P<M>\d\d?)[-/.](?P<d>\d\d?)"
    rf"(?:[ Tt](?P<H>\d\d?)(?::(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,]{_FRACTION})?)?)? ?{_OFFSET}?)?$"
)
_EITHER_FIRST = r"^\d\d?[-/. ]\d\d?[-/. ]\d\d"
# Whatever these do not match is left to Python, which is a hundred times slower.
_DIRECTIVES = {
    **{f"%{code}": rf"(?P<{group}>\d\d?)" for code, group in zip("mdHIMS", "MdHhms", strict=True)},
    "%Y": r"(?P<y>\d{4})",
    "%y": r"(?P<yy>[0-5]\d|6[0-8])",
    "%b": r"(?P<MMM>(?i:[a-z]{3}))",
    "%p": r"(?P<a>(?i:am|pm))",
    "%f": _FRACTION,
    "%z": _OFFSET,
}


@dataclass(frozen=True)
class Clock:
    """How the column `name` tells the time, and which of its values may be in the period."""

    name: str
    formats: tuple[str, ...]
    unit: str | None
    period: Period

    @classmethod
    def of(cls, options: Options) -> "Clock | None":
        """The clock of the first `--time-col`. If a second gives the time of day, this one reads only the dates."""
        if not options.time_col:
            return None
        formats, period = options.time_format, options.period
        if len(options.time_col) > 1:
            date_parts = [date_and_time_parts(format)[0] for format in formats]
            # A date may also be written with the time 00:00, so a whole format is tried too.
            whole = [format for format, date_part in zip(formats, date_parts, strict=True) if date_part]
            formats = tuple(dict.fromkeys(filter(None, [*date_parts, *whole])))
            # With its offset from UTC, a time of day can reach into the day before its date, or the day after.
            period = Period(max(Period().since, period.since - 2 * DAY), min(Period().until, period.until + DAY))
        return cls(options.time_col[0], formats, options.time_unit, period)

    def check(self, column_type: pa.DataType) -> None:
        column = f"--time-col {excerpt(self.name)}"
        if _is_number(column_type) and not (self.unit or self.formats):
            raise self._needs_unit(column)
        if is_typed(column_type) and (self.unit or self.formats):
            option = "--time-unit" if self.unit else "--time-format"
            raise UsageError(f"{column} is of type {column_type} already. Drop {option}")
        if not (is_typed(column_type) or _is_number(column_type) or column_type == pa.string()):
            raise UsageError(f"{column} is of type {column_type}, but must hold timestamps, dates, text or numbers")

    def read(self, column: pa.ChunkedArray) -> Array:
        """Return nanoseconds, or MISSING, or BAD."""
        if is_typed(column.type):
            values = flat(column)
            if pa.types.is_date(values.type):
                return scaled(values.view(pa.int32()), DAY)
            return scaled(values.view(pa.int64()), UNITS[values.type.unit])
        if _is_number(column.type) and self.unit and not pa.types.is_decimal(column.type):
            return scaled(Cleaning(False).values(flat(column)), UNITS[self.unit])
        codes, texts = distinct_texts(column)
        if self.unit:
            times = _from_numerals(texts, UNITS[self.unit])
        elif self.formats:
            times = _by_first_fitting_format(texts, self.formats)
        else:
            times = from_texts(texts, None)
        return np.where(as_mask(texts.is_null()), MISSING, times).take(codes)

    def refuse(self, value: object, source: str, *, skip: bool) -> None:
        """Report a value that is no time. It can be skipped, unless it shows that an option is lacking."""
        text = str(value).strip()
        where = f"in {source}, --time-col {excerpt(self.name)}"
        if not (self.unit or self.formats):
            if re.match(ONLY_A_NUMBER, text):
                raise self._needs_unit(where)
            if re.match(_EITHER_FIRST, text):
                raise UsageError(
                    f"{where} holds {excerpt(text)}, and day and month are never guessed. Give --time-format, such as "
                    "%d/%m/%Y or '%m/%d/%Y %H:%M'"
                )
        if skip:
            return
        if self.unit:
            expected, remedy = f"time in --time-unit {self.unit}", "Check the option"
        elif self.formats:
            expected = f"time in --time-format {' or '.join(map(excerpt, self.formats))}"
            remedy = "Check the option, repeat it for another format"
        else:
            expected, remedy = "year-first time", "Give --time-format"
        raise UsageError(
            f"{where} holds {excerpt(text)}, which is no {expected} from 1679 to 2260. {remedy}, or leave such rows "
            "out with --skip-bad-rows"
        )

    def may_hold(self, ranges: Mapping[str, "Range"]) -> bool:
        """False only if a group of rows with these statistics has no time in the period."""
        ends = self.ends(ranges)
        return not ends or bool(self.period.meets(*ends))

    def ends(self, ranges: Mapping[str, "Range"]) -> list[int]:
        """The first and last time of a group of rows, if its statistics tell. Texts need not sort as their times do."""
        low, high, *_ = ranges.get(self.name, (None, None))
        if low is None or high is None or not (is_typed(low.type) or (self.unit and _is_number(low.type))):
            return []
        ends: list[int] = self.read(pa.chunked_array([pa.array([low, high])])).tolist()
        return ends if min(ends) > BAD else []

    def of_folders(self, files: Sequence[InputFile]) -> Array:
        """The time in each file's path, or MISSING, or BAD."""
        values = [file.partitions.get(partition_of(self.name, file.partitions) or "") for file in files]
        if not any(values):
            return np.full(len(files), MISSING)
        return self.read(pa.chunked_array([values], pa.string()))

    @staticmethod
    def _needs_unit(column: str) -> UsageError:
        return UsageError(
            f"{column} holds numbers. If they count from 1970, give --time-unit s, ms, us or ns; if they are digits of "
            "dates, give --time-format, such as %Y%m%d"
        )


def is_typed(column_type: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(column_type) or pa.types.is_date(column_type))


def _is_number(column_type: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(column_type) or pa.types.is_floating(column_type) or pa.types.is_decimal(column_type)
    )


def scaled(numbers: pa.Array, unit: int) -> Array:
    """Turn counts of a `unit` into nanoseconds. A null becomes MISSING, and a count that is out of range BAD."""
    values = np.asarray(numbers.fill_null(0) if numbers.null_count else numbers)
    has_fractions = values.dtype.kind == "f"
    if has_fractions:
        values = values.astype(np.float64)
    most = MOST // unit
    fits = None
    if not (-most <= values.min(initial=0) and values.max(initial=0) <= most):
        fits = abs(values / most) <= 1
        values = np.where(fits, values, 0)
    times: Array = values.astype(np.int64, copy=False) * unit
    if has_fractions:  # A float holds today's times only to microseconds, so what is finer is noise.
        times += np.rint((values - np.trunc(values)) * (unit / 1000)).astype(np.int64) * 1000
    if fits is not None:
        times[~fits] = BAD
    if numbers.null_count:
        times[as_mask(numbers.is_null())] = MISSING
    return times


def _from_numerals(texts: pa.Array, unit: int) -> Array:
    """Read counts of a `unit` from text. The whole part and the fraction are read apart, as a float would round."""
    if pc.all(pc.ascii_is_decimal(texts)).as_py():
        with contextlib.suppress(pa.ArrowInvalid):
            return scaled(texts.cast(pa.int64()), unit)
    sign, whole, fraction = pc.extract_regex(texts, r"^(?P<a>[-+]?)(?P<b>\d{1,19})(?:\.(?P<c>\d*))?$").flatten()
    billionths = pc.utf8_rpad(pc.utf8_slice_codeunits(fraction.fill_null(""), 0, 9), 9, "0").cast(pa.int64())
    times = scaled(whole.cast(pa.uint64()), unit)
    exact = (times + np.asarray(billionths) * unit // 10**9) * np.where(as_mask(pc.equal(sign, "-")), -1, 1)
    floats = pc.if_else(pc.match_substring_regex(texts, ONLY_A_NUMBER), texts, "inf").cast(pa.float64())
    return np.where(times > BAD, exact, scaled(floats, unit))


def distinct_texts(column: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Return a code for each cell, and the values that the codes stand for as trimmed text. Each is parsed once."""
    codes, values = encoded(column)
    texts = Cleaning(is_text=False).values(values).cast(pa.string())
    return codes, Cleaning(is_text=True).values(texts)


def _by_first_fitting_format(texts: pa.Array, formats: Sequence[str]) -> Array:
    times = from_texts(texts, formats[0])
    for format in formats[1:]:
        unread = np.flatnonzero(times == BAD)
        times[unread] = from_texts(texts.take(unread), format)
    return times


def from_texts(texts: pa.Array, format: str | None) -> Array:
    """Read texts in a format of `strptime`, or year first if there is none. A text that does not fit is BAD."""
    if format is None:
        for zone in (None, "UTC"):  # Arrow is quick, but takes only texts that all have an offset, or all lack one.
            with contextlib.suppress(pa.ArrowInvalid):
                texts.drop_null()[:1].cast(pa.timestamp("ns", zone))  # One text is tried first, as many fail slowly.
                return scaled(texts.cast(pa.timestamp("ns", zone)).view(pa.int64()), 1)
        return _matched(texts, _YEAR_FIRST)
    pieces = re.findall(r"%.?|.", format, re.S)
    directives = [piece for piece in pieces if piece[0] == "%"]
    times = np.full(len(texts), BAD)
    are_known = len(set(directives)) == len(directives) and set(directives) <= set(_DIRECTIVES)
    if are_known and ("%I" in directives) == ("%p" in directives):
        times = _matched(texts, "^" + "".join(_DIRECTIVES.get(piece) or _literal(piece) for piece in pieces) + "$")
    unread = np.flatnonzero(times == BAD)
    # Python is spared the texts that cannot fit, such as all those that are in another of the formats.
    may_fit = pc.match_substring_regex(texts.take(unread), f"(?is)^{''.join(map(_loose_pattern, pieces))}$")
    for place in unread[as_mask(may_fit)]:
        with contextlib.suppress(ValueError, re.error):
            time = since_1970(datetime.datetime.strptime(texts[place].as_py(), format))
            times[place] = time if abs(time) <= MOST else BAD
    return times


def _literal(character: str) -> str:
    return rf"\x{{{ord(character):x}}}"


def _loose_pattern(piece: str) -> str:
    """A pattern that matches at least what `strptime` takes for this directive or character."""
    if piece == "%Y":
        return r"\pN{4}"
    if piece in ("%y", "%m", "%d", "%H", "%I", "%M", "%S"):
        return r" ?\pN{1,2}"
    if piece.isspace():
        return r"[\pZ\pC]*"
    return ".*" if piece[0] == "%" else _literal(piece)


def _matched(texts: pa.Array, regex: str) -> Array:
    from freqpairs.conditions.time_text import read  # Only such text is worth the time that this takes to load.
    from freqpairs.conditions.types import INSTANT

    times = scaled(read(texts, regex, INSTANT).view(pa.int64()), UNITS["us"])
    if "<finer>" in regex:
        finer = pc.struct_field(pc.extract_regex(texts, regex), "finer").fill_null("")
        times += np.asarray(pc.utf8_rpad(finer, 3, "0").cast(pa.int64())) * (times > BAD)
    return np.maximum(times, BAD)
