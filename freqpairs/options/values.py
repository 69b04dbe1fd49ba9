"""Check one option's value, whether it came from the command line, a job file or a keyword.

Each function returns the value in its final type, or raises ValueError with what the value must be.
"""

import codecs
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

Parser = Callable[[Any], Any]


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike) or value == "":
        raise ValueError("text that is not empty")
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def item(value: Any) -> str:
    """Items of any type are named by their text."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def count(most: int = 1 << 62) -> Parser:
    def parse(value: Any) -> int:
        whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        if not (whole or re.fullmatch(r"[0-9][0-9_]{0,30}", str(value))) or not 1 <= int(value) <= most:
            raise ValueError("a whole number " + (f"from 1 to {most:,}" if most < 1 << 62 else "of at least 1"))
        return int(value)

    return parse


def number(value: Any) -> Fraction:
    """The number as it was typed, so that 0.07 is exactly 7/100.

    >>> number(0.07), number("0.5%")
    (Fraction(7, 100), Fraction(1, 200))
    """
    match = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?|\d+/[1-9]\d*) ?(%?)", str(value).strip())
    if not match:
        raise ValueError("a number that is not negative, such as 0.01 or 1%")
    return Fraction(match[1]) / (100 if match[2] else 1)


def share(value: Any) -> Fraction:
    if number(value) > 1:
        raise ValueError("between 0 and 1, or a percentage such as 40%")
    return number(value)


def support(value: Any) -> Fraction:
    if not 0 < number(value) <= 1:
        raise ValueError("above 0 and at most 1, such as 0.01 or 1% (for a number of baskets, use --min-count)")
    return number(value)


def size(value: Any) -> int:
    match = re.fullmatch(r"(\d{1,12})([kmg]?)b?", str(value).lower())
    result = int(match[1]) << 10 * " kmg".index(match[2] or " ") if match else 0
    if not 1 << 10 <= result <= 2 << 30:
        raise ValueError("a size from 1k to 2g, such as 256m")
    return result


def separator(value: Any) -> str:
    result = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}.get(str(value).lower(), str(value))
    if not result or re.search('["\r\n\0\ud800-\udfff]', result):
        raise ValueError("'tab', 'space', or some characters other than quotes and line ends")
    return result


def encoding(value: Any) -> str:
    try:
        "".encode(str(value))
    except LookupError:
        raise ValueError("the name of a text encoding, such as utf-8, utf-16, cp1252 or latin1") from None
    return codecs.lookup(str(value)).name.removesuffix("-sig")


def one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        for choice in choices:
            if str(value).strip().lower().replace("_", "-") == choice.replace("_", "-"):
                return choice
        raise ValueError(f"one of {', '.join(choices)}")

    return parse


def some_of(*choices: str) -> Parser:
    """Choices in a list or between commas, or `all`."""

    def parse(value: Any) -> tuple[str, ...]:
        names = [one_of(*choices, "all")(name) for part in many(str)(value) for name in part.split(",")]
        return choices if "all" in names else tuple(dict.fromkeys(names))

    return parse


def many(parse_one: Parser) -> Parser:
    def parse(value: Any) -> tuple[Any, ...]:
        several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
        return tuple(dict.fromkeys(map(parse_one, value if several else [value])))

    return parse


def settings(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {str(key): item(setting) for key, setting in value.items()}
    parts = [entry.partition("=") for entry in many(str)(value)]
    if not all(key and equals for key, equals, _ in parts):
        raise ValueError("KEY=VALUE")
    by_key = {key: setting for key, _, setting in parts}
    if any(by_key[key] != setting for key, _, setting in parts):
        raise ValueError("KEY=VALUE, with one value for each key")
    return by_key
