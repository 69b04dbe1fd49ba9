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
from freqpairs.conditions.builder import Builder, UnsupportedOperands, constant_operand, folded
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
class _PlainFunction:
    """A function whose kernel takes arrays of fixed types, and then constants, of which the last may be optional."""

    result: pa.DataType
    kernel: Kernel
    arrays: tuple[pa.DataType, ...] = (STRING,)
    constants: tuple[type, ...] = ()
    optional: int = 0

    def __call__(self, build: Builder, op: str, *args: Step) -> Step:
        if not 0 <= len(self.arrays) + len(self.constants) - len(args) <= self.optional:
            raise UnsupportedOperands
        constants = tuple(map(constant_operand, args[len(self.arrays) :], self.constants))
        kernel = partial(_with_constants, self.kernel, constants)
        return build.call(self.result, kernel, *map(build.argument, args, self.arrays))


def _with_constants(kernel: Kernel, constants: tuple[Any, ...], *arrays: pa.Array) -> pa.Array:
    return kernel(*arrays, *constants)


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
        value = _change_case(build, "lower", value)
        pattern = _change_case(build, "lower", pattern)
    escape_character = constant_operand(escape, str) if escape else "\\"
    kernel, start = texts.like(constant_operand(pattern, str), escape_character)
    return _prefix_test(value, kernel, start)


def _startswith(build: Builder, op: str, value: Step, start: Step) -> Step:
    text = constant_operand(start, str)
    return _prefix_test(build.argument(value, STRING), partial(pc.starts_with, pattern=text), text)


def _prefix_test(value: Step, kernel: Kernel, start: str) -> Step:
    """Make a test that only texts with this start can pass, so that statistics can rule out row groups."""
    return folded(Call(BOOLEAN, (value,), kernel, op="startswith", constants=[pa.scalar(start)]))


def _rlike(build: Builder, op: str, value: Step, pattern: Step) -> Step:
    return build.call(BOOLEAN, texts.rlike(constant_operand(pattern, str)), build.argument(value, STRING))


def _is_nan(build: Builder, op: str, value: Step) -> Step:
    if value.type not in (FLOAT, DOUBLE):
        raise UnsupportedOperands
    tests = build.call(BOOLEAN, pc.is_valid, value), build.call(BOOLEAN, pc.is_nan, value)
    return Logic(BOOLEAN, tests, is_and=True)


def _to_time(build: Builder, op: str, value: Step, pattern: Step | None = None) -> Step:
    data_type = DATE if op == "to_date" else INSTANT
    null_on_error = op.startswith("try_")
    if pattern is None:
        if value.type == STRING:
            return build.cast(value, data_type, null_on_error=null_on_error)
        return build.argument(value, data_type)
    if value.type != STRING:
        raise UnsupportedOperands
    pattern_text = constant_operand(pattern, str)
    regex = time_text.pattern_regex(pattern_text)
    kernel = partial(time_text.read, regex=regex, data_type=INSTANT)
    error = f"--where cannot read {{}} as '{pattern_text}'. To pass over such rows, use try_to_timestamp"
    return build.cast(build.call(INSTANT, kernel, value, error=None if null_on_error else error), data_type)


def _clock_field(build: Builder, op: str, value: Step) -> Step:
    local = value if value.type == LOCAL_TIME else build.cast(build.argument(value, INSTANT), LOCAL_TIME)
    return build.call(INT, partial(times.field, op), local)


def _date_trunc(build: Builder, op: str, unit: Step, value: Step) -> Step:
    name = constant_operand(unit, str).lower()
    if name not in times.CLOCK_UNITS | times.CALENDAR_UNITS:
        raise UnsupportedOperands
    kernel = partial(times.truncate, unit=name)
    return build.call(INSTANT, kernel, build.argument(value, INSTANT))


def _now(build: Builder, op: str) -> Step:
    now = Constant(INSTANT, (), pa.scalar(time.time_ns() // 1000, INSTANT))
    return build.cast(now, DATE if op in ("current_date", "curdate") else INSTANT)


def _element_type(lists: Step) -> pa.DataType:
    if not (pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)):
        raise UnsupportedOperands
    return as_spark_reads(lists.type.value_type)


def _size(build: Builder, op: str, lists: Step) -> Step:
    _element_type(lists)  # This refuses anything but a list.
    return build.call(INT, _lengths, lists)


def _lengths(lists: pa.Array) -> pa.Array:
    return pc.list_value_length(lists).cast(INT)


def _array_contains(build: Builder, op: str, lists: Step, wanted: Step) -> Step:
    data_type = _element_type(lists)
    if (data_type == STRING) != (wanted.type == STRING) or common_type([data_type, wanted.type]) != data_type:
        raise UnsupportedOperands
    wanted = build.cast(wanted, data_type)
    if not isinstance(wanted, Constant) or not wanted.value.is_valid:
        raise UnsupportedOperands
    return build.call(BOOLEAN, partial(_lists_contain, wanted=pa.repeat(wanted.value, 1)), lists)


def _lists_contain(lists: pa.Array, wanted: pa.Array) -> pa.Array:
    """A list without the value is unknown if it holds a null."""
    matches = numbers.is_in(decoded(pc.list_flatten(lists), wanted.type), wanted)
    owners = np.repeat(np.arange(len(lists)), _lengths(lists).fill_null(0).to_numpy())
    has_match = np.zeros(len(lists), np.bool_)
    unknown = ~as_flags(lists.is_valid())
    has_match[owners[as_flags(matches)]] = True
    unknown[owners[as_flags(matches.is_null())]] = True
    return only_where(pa.array(has_match | ~unknown), pa.array(has_match))


_DATE_FIELDS = {
    **{name: name for name in ("year", "quarter", "month", "day", "dayofweek")},
    "dayofmonth": "day",
    "dayofyear": "day_of_year",
    "weekday": "day_of_week",
    "weekofyear": "iso_week",
}
FUNCTIONS: dict[str, Callable[..., Step]] = {
    **dict.fromkeys(["lower", "lcase", "upper", "ucase"], _change_case),
    **{
        op: _PlainFunction(STRING, partial(getattr(pc, f"utf8_{op}"), characters=" "))
        for op in ("trim", "ltrim", "rtrim")
    },
    **dict.fromkeys(["length", "len", "char_length", "character_length"], _PlainFunction(INT, pc.utf8_length)),
    **dict.fromkeys(["substring", "substr"], _PlainFunction(STRING, texts.substring, constants=(int, int), optional=1)),
    "left": _PlainFunction(STRING, texts.left, constants=(int,)),
    "right": _PlainFunction(STRING, texts.right, constants=(int,)),
    "replace": _PlainFunction(STRING, texts.replace, constants=(str, str), optional=1),
    "startswith": _startswith,
    "endswith": _PlainFunction(BOOLEAN, pc.ends_with, constants=(str,)),
    "contains": _PlainFunction(BOOLEAN, pc.match_substring, constants=(str,)),
    **dict.fromkeys(["concat", "||"], _concat),
    **dict.fromkeys(["like", "ilike"], _like),
    **dict.fromkeys(["rlike", "regexp_like"], _rlike),
    "isnan": _is_nan,
    **dict.fromkeys(["to_date", "to_timestamp", "try_to_timestamp"], _to_time),
    **{op: _PlainFunction(INT, partial(times.field, name), (DATE,)) for op, name in _DATE_FIELDS.items()},
    **dict.fromkeys(["hour", "minute", "second"], _clock_field),
    "date_add": _PlainFunction(DATE, times.date_add, (DATE, INT)),
    "date_sub": _PlainFunction(DATE, times.date_sub, (DATE, INT)),
    **dict.fromkeys(["datediff", "date_diff"], _PlainFunction(INT, times.datediff, (DATE, DATE))),
    "date_trunc": _date_trunc,
    **dict.fromkeys(["current_date", "curdate", "current_timestamp", "now"], _now),
    **dict.fromkeys(["size", "cardinality", "array_size"], _size),
    "array_contains": _array_contains,
}
