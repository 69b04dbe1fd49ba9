"""Durations and moments as users write them. Options keep the text, and all reckoning is in whole nanoseconds."""

import datetime
import re
from fractions import Fraction
from typing import Any, NamedTuple

UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
# The units as people and pandas spell them out. Each may also end in an s.
_UNIT_WORDS = r"(?i)(?<=[\d ])(sec|second|min|minute|hr|hour|day|week)s?$"
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
# Nanoseconds fit 64 bits for so many seconds on each side of 1970, which is from 1679 to 2260 and a little more.
MOST_SECONDS = 9_200_000_000
MOST = MOST_SECONDS * 10**9


class Period(NamedTuple):
    """From `since`, and before `until`. An open end lies beyond every time."""

    since: int = -MOST - 1
    until: int = MOST + 1

    @classmethod
    def of(cls, since: str | None, until: str | None, last: str | None) -> "Period":
        period = cls(instant(since) if since else cls().since, instant(until) if until else cls().until)
        if last and until:
            return period._replace(since=max(-MOST, period.until - nanoseconds(last)))
        return period

    def meets(self, first: Any, last: Any) -> Any:
        """Whether it holds a time from `first` to `last`, which may be arrays."""
        return (last >= self.since) & (first < self.until)


def duration(value: Any) -> str:
    """
    >>> duration("1.5H"), duration(datetime.timedelta(minutes=2))
    ('1.5h', '120s')
    """
    if isinstance(value, datetime.timedelta) and value >= datetime.timedelta():
        value = f"{value.days * 86_400 + value.seconds}.{value.microseconds:06}".rstrip("0").rstrip(".") + "s"
    text = re.sub(_UNIT_WORDS, lambda word: word[1][0].lower(), str(value).strip())
    # A capital M is refused, as it may mean months.
    if not re.fullmatch(r"\d{1,12}(\.\d{1,9})? ?[smhdwSHDW]", text, re.ASCII):
        raise ValueError("a number with s, m (minutes), h, d or w, such as 30m")
    return text.lower().replace(" ", "")


def nanoseconds(duration: str) -> int:
    return min(int(Fraction(duration[:-1]) * _SECONDS[duration[-1]] * 10**9), (1 << 63) - 1)


def moment(value: Any) -> str:
    text = value.isoformat() if isinstance(value, datetime.date) else str(value).strip()
    try:
        if re.match(r"\d{4}-\d\d-\d\d($|[ T])", text) and abs(instant(text)) <= MOST:
            return text
    except ValueError:
        pass
    raise ValueError("a year-first time from 1679 to 2260, such as 2026-03-01 or 2026-03-01T09:30+01:00")


def pattern(value: Any) -> str:
    """Accept a format that can read what it writes, and that has a year or is only a time of day."""
    try:
        if value and isinstance(value, str) and (re.search("%[YyGcx]", value) or not date_and_time_parts(value)[0]):
            datetime.datetime.strptime(_EPOCH.strftime(value), value)
            return value
    except (ValueError, re.error):
        pass
    raise ValueError("a format of Python's strptime with a year, such as '%d/%m/%Y %H:%M'")


def date_and_time_parts(format: str) -> tuple[str, str]:
    """Cut a format where its time of day begins. Either part may be empty.

    >>> date_and_time_parts("%d/%m/%Y %H:%M"), date_and_time_parts("%H%M")
    (('%d/%m/%Y', '%H:%M'), ('', '%H%M'))
    """
    parts = re.fullmatch(r"(.*?)[ ,T]*(%[HIX](?:[^%]|%[MSfpz])*)", format)
    return (parts[1], parts[2]) if parts else (format, "")


def instant(moment: str) -> int:
    """
    >>> instant("1970-01-01T01:00:00.000000001+01:00")
    1
    """
    finer = re.search(r"\.\d{6}(\d{1,3})", moment)
    return since_1970(datetime.datetime.fromisoformat(moment)) + (int(finer[1].ljust(3, "0")) if finer else 0)


def since_1970(time: datetime.datetime) -> int:
    """A time with no zone is UTC."""
    return (time.replace(tzinfo=time.tzinfo or datetime.UTC) - _EPOCH) // datetime.timedelta(microseconds=1) * 1000


def written(instant: int) -> str:
    """
    >>> written(0), written(1_500_000_000)
    ('1970-01-01T00:00:00Z', '1970-01-01T00:00:01.5Z')
    """
    seconds, rest = divmod(instant, 10**9)
    fraction = f".{rest:09}".rstrip("0").rstrip(".")
    return f"{_EPOCH + datetime.timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}{fraction}Z"
