"""Read the second `--time-col`, which gives the time of day on the first one's date."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import as_mask
from freqpairs.io.layouts.times import BAD, DAY, MISSING, distinct_texts, from_texts, scaled
from freqpairs.io.tables import flat
from freqpairs.kernels.jit import Array
from freqpairs.options import Options
from freqpairs.options.time import UNITS, date_and_time_parts

_TWELVE_HOUR_FORMATS = "%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%I:%M:%S%p"
# Spreadsheets and pandas put a time of day on some fixed date, such as 1899-12-30.
_LEADING_DATE = r"^\d{4}-\d\d-\d\d[ T]"


@dataclass(frozen=True)
class TimeOfDay:
    """How the column `name` gives the time since midnight."""

    name: str
    formats: tuple[str, ...]

    @classmethod
    def of(cls, options: Options) -> "TimeOfDay | None":
        if len(options.time_col) < 2:
            return None
        time_parts = (date_and_time_parts(format)[1] for format in options.time_format)
        return cls(options.time_col[1], tuple(filter(None, time_parts)))

    def check(self, column_type: pa.DataType) -> None:
        if not (_counts_ticks(column_type) or column_type == pa.string() or pa.types.is_integer(column_type)):
            raise UsageError(
                f"the second --time-col, {excerpt(self.name)}, is of type {column_type}, but must hold times of day. "
                "Name the date first, and then the time"
            )

    def read(self, column: pa.ChunkedArray) -> Array:
        """Return nanoseconds since midnight in UTC, or MISSING, or BAD."""
        if _counts_ticks(column.type):
            ticks = flat(column).view(pa.int32() if pa.types.is_time32(column.type) else pa.int64())
            times = scaled(ticks, UNITS[column.type.unit])
            if pa.types.is_timestamp(column.type):
                return np.where(times > BAD, times % DAY, times)
            return np.where((times == MISSING) | ((times >= 0) & (times < DAY)), times, BAD)
        codes, texts = distinct_texts(column)
        texts = pc.replace_substring_regex(texts, _LEADING_DATE, "")
        times = np.full(len(texts), BAD)
        for format in (*self.formats, None, *_TWELVE_HOUR_FORMATS):
            unread = np.flatnonzero(times == BAD)
            if len(unread):
                times[unread] = _since_midnight(texts.take(unread), format)
        return np.where(as_mask(texts.is_null()), MISSING, times).take(codes)

    def refuse(self, value: object, source: str, *, skip: bool) -> None:
        """Report a value that is no time of day, unless it is to be skipped."""
        if not skip:
            raise UsageError(
                f"in {source}, the second --time-col, {excerpt(self.name)}, holds {excerpt(str(value))}, which is no "
                "time of day such as 14:30 or 2:30 PM. Name the date first; give another --time-format, such as %H%M; "
                "or leave such rows out with --skip-bad-rows"
            )


def _counts_ticks(column_type: pa.DataType) -> bool:
    return bool(
        pa.types.is_time(column_type) or pa.types.is_duration(column_type) or pa.types.is_timestamp(column_type)
    )


def _since_midnight(texts: pa.Array, format: str | None) -> Array:
    """Read the texts as times on the first day of 1970. With no format, they are like 14:30 or 14:30:05.2+01:00."""
    if format is None:  # A bare number could be hours, minutes or seconds.
        texts = pc.if_else(pc.match_substring(texts, ":"), texts, None)
    elif re.fullmatch(r"%H%M(%S)?", format):  # A number has lost its leading zeros: 130 is 01:30.
        texts = pc.utf8_lpad(texts, len(format), "0")
    dated = pc.binary_join_element_wise("1970-01-01", texts, " ")
    return np.maximum(from_texts(dated, format and f"%Y-%m-%d {format}"), BAD)
