"""The errors that freqpairs raises, and the care that their messages take with other people's text."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Self


class FreqpairsError(Exception):
    """Base of every error that freqpairs raises on purpose.

    The message says what is wrong and what to do. Where a caller may know a better remedy, the two are given apart.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}. {remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy

    def reworded(self, change: Callable[[str], str]) -> Self:
        """The same kind of error, with both parts of its message passed through `change`."""
        return type(self)(change(self.cause), change(self.remedy))


class UsageError(FreqpairsError):
    """The options, the input or the destination must change. The message says how."""


class RunError(FreqpairsError):
    """The options and the input were fine, but the run failed."""


class OutOfMemory(RunError, MemoryError):
    """Something that must be held whole does not fit. A run in process then goes to Spark, which holds less besides."""


class TooManyItems(UsageError):
    """More items are frequent than the driver and every task can hold."""


class EmptyInput(UsageError):
    """There is nothing to read, or the filters ruled out every file by its folder."""

    def __str__(self) -> str:
        return f"the input has no baskets: {super().__str__()}"


class WrongGuess(UsageError):
    """What a sample said of the input does not hold for the rest of it. The run then starts again, with no guesses."""


class ArrowCannotRead(UsageError):
    """A file uses something that Arrow lacks. The run then starts again, with Spark's reader."""


_QUOTED_OR_OPTION = re.compile(r"(?<!\w)'.*?'(?!\w)|--[a-z]+(?:-[a-z]+)*")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A user with a password, a token alone (but in Azure's URLs that is a container), and Oracle's user/password.
_URL_USER = re.compile(r"(?<=://)[^/\s:]*:\S*@|(?<=://)[^/\s:]+@(?![\w.-]+\.core\.windows\.net)|(?<=:thin:)\w+/\S*@")
_URL_QUERY = re.compile(r"([?&][\w.-]+=)[^&\s]+(?=&|\s|$)")
_SECRET_WORD = r"password|passwd|pwd|secret|token|credentials?|(?:access|account|api|private)[._-]?key"
_SECRET_SETTING = re.compile(rf"""(?i)((?:{_SECRET_WORD}|secret[._-]?key)['"]?\s*=\s*)('[^']*'|"[^"]*"|[^\s;&,]+)""")


def printable(text: str) -> str:
    r"""Spell out control characters, so that they neither drive a terminal nor break a log line.

    >>> print(printable("a\x1b[2J\n"))
    a\x1b[2J\n
    """
    return _CONTROL.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def excerpt(value: object, limit: int = 200) -> str:
    """Quote the start of a value for a message."""
    text = value[: 4 * limit].decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    return f"'{printable(text[:limit])}{'...' if len(text) > limit else ''}'"


def rename_options(message: str, names: Mapping[str, str]) -> str:
    """Call some options by other names. Text in quotes is the user's own, and stays as it is.

    >>> rename_options("Raise --min-count for '--min-count'", {"--min-count": "min_count"})
    "Raise min_count for '--min-count'"
    """
    return _QUOTED_OR_OPTION.sub(lambda match: names.get(match[0], match[0]), message)


def in_words(names: Sequence[str], conjunction: str = "and") -> str:
    """Join names as a sentence does.

    >>> in_words(["tea", "jam", "milk"]), in_words(["tea"])
    ('tea, jam and milk', 'tea')
    """
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(2000, "row")
    ('1 row', '2,000 rows')
    """
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def is_secret(key: str) -> bool:
    """Whether a setting of this name may hold a credential. In a name, unlike in free text, any key is suspect."""
    return bool(re.search(rf"(?i){_SECRET_WORD}|pass|key|sas\b", key))


def redact(text: str) -> str:
    """Hide the credentials in URLs and settings.

    >>> redact("s3a://id:se/cret@bucket/day?sig=abc and password=hunter2")
    's3a://***@bucket/day?sig=*** and password=***'
    >>> redact("ftp://me@corp:p@ss@host/x jdbc:oracle:thin:me/secret@host")
    'ftp://***@host/x jdbc:oracle:thin:***@host'
    """
    return _SECRET_SETTING.sub(r"\1***", _URL_QUERY.sub(r"\1***", _URL_USER.sub("***@", text)))
