"""Spark's dates and timestamps on arrays. The work is done on microseconds since 1970, in NumPy.

A time with no zone is UTC, so a `Zone` is needed only for values that name their own.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions.arrays import as_flags
from freqpairs.conditions.types import DATE, INSTANT, INT, LOCAL_TIME, LONG
from freqpairs.kernels.encoding import encode

Integers = npt.NDArray[np.int64]

SECOND = 10**6
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1)
_CYCLE = 146_097 * 86_400  # The calendar repeats after 400 years, which are this many seconds.
_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([-+])(\d\d?|\d{4}|\d{6}|\d\d?:\d\d?|\d\d?:\d\d:\d\d)", re.ASCII)
# These are Java's meanings of the abbreviations that are not also the name of a zone.
_SHORT_NAMES = {
    "Z": "UTC",
    "UT": "UTC",
    "PST": "America/Los_Angeles",
    "CST": "America/Chicago",
    "AST": "America/Anchorage",
    "JST": "Asia/Tokyo",
    "IST": "Asia/Kolkata",
    "BST": "Asia/Dhaka",
    "CTT": "Asia/Shanghai",
    "ECT": "Europe/Paris",
}


class Zone(NamedTuple):
    """A time zone, under any of the names that Java takes."""

    name: str
    rules: tzinfo | None  # This is None if the name is not known.

    @classmethod
    def named(cls, name: str) -> "Zone":
        if offset := _OFFSET.fullmatch(name):
            parts = offset[2].split(":") if ":" in offset[2] else re.findall("..?", offset[2])
            parts += ["0"] * (3 - len(parts))
            hours, minutes, seconds = map(int, parts)
            span = timedelta(hours=hours, minutes=minutes, seconds=seconds)
            if span > timedelta(hours=18) or max(minutes, seconds) >= 60:
                return cls(name, None)
            return cls(name, timezone(span if offset[1] == "+" else -span))
        key = _SHORT_NAMES.get(name, name)
        if key in ("UTC", "Etc/UTC", "GMT"):
            return cls(name, UTC)
        with suppress(KeyError, ValueError, OSError):
            return cls(name, ZoneInfo(key))
        return cls(name, None)

    def to_local(self, instants: Integers) -> Integers:
        return instants + self._offsets(instants, lambda time: time.replace(tzinfo=UTC).astimezone(self.rules))

    def to_instants(self, local: Integers) -> Integers:
        """Like Java, Python takes the earlier offset for a time that the clocks skip or repeat."""
        return local - self._offsets(local, lambda time: time.replace(tzinfo=self.rules))

    def _offsets(self, times: Integers, in_zone: Callable[[datetime], datetime]) -> Integers | int:
        """Python is asked about each distinct day, and about single seconds only on days when the clocks change."""

        def offset(second: int) -> int:
            # Python's years end at 1 and 9999, so a distant time is moved by whole cycles of the calendar.
            if second >= 2 * _CYCLE:
                second = second % _CYCLE + _CYCLE
            elif second <= -2 * _CYCLE:
                second = second % _CYCLE - 2 * _CYCLE
            return (in_zone(_EPOCH + timedelta(seconds=second)).utcoffset() or timedelta()) // timedelta(microseconds=1)

        def offsets(seconds: Integers) -> Integers:
            codes, firsts = encode(pa.array(seconds))
            return np.array([offset(second) for second in seconds[firsts].tolist()], np.int64)[codes]

        if isinstance(self.rules, timezone) or not len(times):
            return offset(0)
        days = times // DAY
        codes, firsts = encode(pa.array(days))
        at_start, at_end = offsets(days[firsts] * 86_400), offsets((days[firsts] + 1) * 86_400)
        result: Integers = at_start[codes]
        if (at_start != at_end).any():
            changing = (at_start != at_end)[codes]
            result[changing] = offsets(times[changing] // SECOND)
        return result


def _microseconds(values: pa.Array) -> Integers:
    numbers: Integers = values.view(INT if values.type == DATE else LONG).fill_null(0).to_numpy().astype(np.int64)
    return numbers * DAY if values.type == DATE else numbers


def as_times(microseconds: Integers, data_type: pa.DataType, is_valid: npt.NDArray[np.bool_]) -> pa.Array:
    numbers = (microseconds // DAY).astype(np.int32) if data_type == DATE else microseconds
    return pa.array(numbers, mask=None if is_valid.all() else ~is_valid).view(data_type)


def change_type(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    return as_times(_microseconds(values), data_type, as_flags(values.is_valid()))


def add_duration(values: pa.Array, duration: int) -> pa.Array:
    return as_times(_microseconds(values) + duration, values.type, as_flags(values.is_valid()))


CLOCK_UNITS = {"second": SECOND, "minute": 60 * SECOND, "hour": 3_600 * SECOND, "day": DAY, "dd": DAY}
CALENDAR_UNITS = {
    "week": "week",
    "quarter": "quarter",
    **dict.fromkeys(["month", "mon", "mm"], "month"),
    **dict.fromkeys(["year", "yyyy", "yy"], "year"),
}


def truncate(values: pa.Array, unit: str) -> pa.Array:
    times = _microseconds(values)
    if unit in CLOCK_UNITS:
        times = times - times % CLOCK_UNITS[unit]
    else:
        times = _microseconds(pc.floor_temporal(pa.array(times).view(LOCAL_TIME), unit=CALENDAR_UNITS[unit]))
    return as_times(times, INSTANT, as_flags(values.is_valid()))


def field(name: str, values: pa.Array) -> pa.Array:
    if name == "dayofweek":
        return pc.day_of_week(values, count_from_zero=False, week_start=7).cast(INT)
    return pc.call_function(name, [values]).cast(INT)


def date_add(dates: pa.Array, days: pa.Array) -> pa.Array:
    return pc.add(dates.view(INT), days).view(DATE)


def date_sub(dates: pa.Array, days: pa.Array) -> pa.Array:
    return date_add(dates, pc.negate(days))


def datediff(ends: pa.Array, starts: pa.Array) -> pa.Array:
    return pc.subtract(ends.view(INT), starts.view(INT))
