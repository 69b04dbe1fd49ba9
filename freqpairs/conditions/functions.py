"""The steps for functions on text, times and lists. Each function takes a builder, a name and the operands."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions import numbers, texts, time_text, times
from freqpairs.conditions.arrays import Kernel, as_flags, decoded, only_where
from freqpairs.conditions.builder import Builder, Unsupported, folded, setting
from freqpairs.conditions.steps import Call, Constant, Logic, Step
from freqpairs.conditions.types import (
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INSTANT,
    INT,
    LOCAL_TIME,
    STRING,
    as_spark_reads,
    common_type,
)


@dataclass(frozen=True)
class Simple:
    """A function whose kernel takes arrays of fixed types, and then settings, of which the last may be optional."""

    result: pa.DataType
    kernel: Kernel
    arrays: tuple[pa.DataType, ...] = (STRING,)
    settings: tuple[type, ...] = ()
    optional: int = 0

    def __call__(self, build: Builder, op: str, *args: Step) -> Step:
        if not 0 <= len(self.arrays) + len(self.settings) - len(args) <= self.optional:
            raise Unsupported
        settings = tuple(map(setting, args[len(self.arrays) :], self.settings))
        kernel = partial(_with_settings, self.kernel, settings)
        return build.call(self.result, kernel, *map(build.argument, args, self.arrays))


def _with_settings(kernel: Kernel, settings: tuple[Any, ...], *arrays: pa.Array) -> pa.Array:
    return kernel(*arrays, *settings)


def _change_case(build: Builder, op: str, value: Step) -> Step:
    """Spark takes lower(upper(text)) for lower(text), which differs for letters such as ß."""
    if isinstance(value, Call) and value.kernel in (texts.lower, texts.upper):
        value = value.args[0]
    return build.call(STRING, texts.lower if op in ("lower", "lcase") else texts.upper, build.argument(value, STRING))


def _concat(build: Builder, op: str, first: Step, *others: Step) -> Step:
    return build.call(STRING, texts.concat, *(build.argument(arg, STRING) for arg in (first, *others)))


def _like(build: Builder, op: str, value: Step, pattern: Step, escape: Step | None = None) -> Step:
    value = build.argument(value, STRING)
    if op == "ilike":
        value, pattern = (_change_case(build, "lower", arg) for arg in (value, pattern))
    return _starting(value, *texts.like(setting(pattern, str), setting(escape, str) if escape else "\\"))


def _startswith(build: Builder, op: str, value: Step, start: Step) -> Step:
    text = setting(start, str)
    return _starting(build.argument(value, STRING), partial(pc.starts_with, pattern=text), text)


def _starting(value: Step, kernel: Kernel, start: str) -> Step:
    return folded(Call(BOOLEAN, (value,), kernel, None, "startswith", [pa.scalar(start)]))


def _rlike(build: Builder, op: str, value: Step, pattern: Step) -> Step:
    return build.call(BOOLEAN, texts.rlike(setting(pattern, str)), build.argument(value, STRING))


def _is_nan(build: Builder, op: str, value: Step) -> Step:
    if value.type not in (FLOAT, DOUBLE):
        raise Unsupported
    return Logic(BOOLEAN, (build.call(BOOLEAN, pc.is_valid, value), build.call(BOOLEAN, pc.is_nan, value)), True)


def _to_time(build: Builder, op: str, value: Step, pattern: Step | None = None) -> Step:
    kind, trying = DATE if op == "to_date" else INSTANT, op.startswith("try_")
    if pattern is None:
        return build.cast(value, kind, trying=trying) if value.type == STRING else build.argument(value, kind)
    if value.type != STRING:
        raise Unsupported
    regex = time_text.pattern_regex(setting(pattern, str))
    kernel = partial(time_text.read, regex=regex, kind=INSTANT)
    fault = f"--where cannot read {{}} as '{setting(pattern, str)}'. To pass over such rows, use try_to_timestamp"
    return build.cast(build.call(INSTANT, kernel, value, fault=None if trying else fault), kind)


def _clock_field(build: Builder, op: str, value: Step) -> Step:
    local = value if value.type == LOCAL_TIME else build.cast(build.argument(value, INSTANT), LOCAL_TIME)
    return build.call(INT, partial(times.field, op), local)


def _date_trunc(build: Builder, op: str, unit: Step, value: Step) -> Step:
    name = setting(unit, str).lower()
    if name not in times.CLOCK_UNITS | times.CALENDAR_UNITS:
        raise Unsupported
    kernel = partial(times.truncate, unit=name)
    return build.call(INSTANT, kernel, build.argument(value, INSTANT))


def _now(build: Builder, op: str) -> Step:
    now = Constant(INSTANT, (), pa.scalar(time.time_ns() // 1000, INSTANT))
    return build.cast(now, DATE if op in ("current_date", "curdate") else INSTANT)


def _element_type(lists: Step) -> pa.DataType:
    if not (pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)):
        raise Unsupported
    return as_spark_reads(lists.type.value_type)


def _size(build: Builder, op: str, lists: Step) -> Step:
    _element_type(lists)
    return build.call(INT, _lengths, lists)


def _lengths(lists: pa.Array) -> pa.Array:
    return pc.list_value_length(lists).cast(INT)


def _array_contains(build: Builder, op: str, lists: Step, wanted: Step) -> Step:
    kind = _element_type(lists)
    if (kind == STRING) != (wanted.type == STRING) or common_type([kind, wanted.type]) != kind:
        raise Unsupported
    if not isinstance(wanted := build.cast(wanted, kind), Constant) or not wanted.value.is_valid:
        raise Unsupported
    return build.call(BOOLEAN, partial(_contain, wanted=pa.repeat(wanted.value, 1)), lists)


def _contain(lists: pa.Array, wanted: pa.Array) -> pa.Array:
    """A list without the value is unknown if it holds a null."""
    matches = numbers.is_in(decoded(pc.list_flatten(lists), wanted.type), wanted)
    owners = np.repeat(np.arange(len(lists)), _lengths(lists).fill_null(0).to_numpy())
    found, unknown = np.zeros(len(lists), np.bool_), ~as_flags(lists.is_valid())
    found[owners[as_flags(matches)]] = True
    unknown[owners[as_flags(matches.is_null())]] = True
    return only_where(pa.array(found | ~unknown), pa.array(found))


_DATE_FIELDS = {
    **{name: name for name in ("year", "quarter", "month", "day", "dayofweek")},
    "dayofmonth": "day",
    "dayofyear": "day_of_year",
    "weekday": "day_of_week",
    "weekofyear": "iso_week",
}
FUNCTIONS: dict[str, Callable[..., Step]] = {
    **dict.fromkeys(["lower", "lcase", "upper", "ucase"], _change_case),
    **{op: Simple(STRING, partial(getattr(pc, f"utf8_{op}"), characters=" ")) for op in ("trim", "ltrim", "rtrim")},
    **dict.fromkeys(["length", "len", "char_length", "character_length"], Simple(INT, pc.utf8_length)),
    **dict.fromkeys(["substring", "substr"], Simple(STRING, texts.substring, settings=(int, int), optional=1)),
    "left": Simple(STRING, texts.left, settings=(int,)),
    "right": Simple(STRING, texts.right, settings=(int,)),
    "replace": Simple(STRING, texts.replace, settings=(str, str), optional=1),
    "startswith": _startswith,
    "endswith": Simple(BOOLEAN, pc.ends_with, settings=(str,)),
    "contains": Simple(BOOLEAN, pc.match_substring, settings=(str,)),
    **dict.fromkeys(["concat", "||"], _concat),
    **dict.fromkeys(["like", "ilike"], _like),
    **dict.fromkeys(["rlike", "regexp_like"], _rlike),
    "isnan": _is_nan,
    **dict.fromkeys(["to_date", "to_timestamp", "try_to_timestamp"], _to_time),
    **{op: Simple(INT, partial(times.field, name), (DATE,)) for op, name in _DATE_FIELDS.items()},
    **dict.fromkeys(["hour", "minute", "second"], _clock_field),
    "date_add": Simple(DATE, times.date_add, (DATE, INT)),
    "date_sub": Simple(DATE, times.date_sub, (DATE, INT)),
    **dict.fromkeys(["datediff", "date_diff"], Simple(INT, times.datediff, (DATE, DATE))),
    "date_trunc": _date_trunc,
    **dict.fromkeys(["current_date", "curdate", "current_timestamp", "now"], _now),
    **dict.fromkeys(["size", "cardinality", "array_size"], _size),
    "array_contains": _array_contains,
}
