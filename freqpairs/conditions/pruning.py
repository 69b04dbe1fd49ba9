"""Tell from the statistics of a Parquet row group that none of its rows can meet a condition."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from freqpairs.conditions.steps import Call, ColumnReference, Comparison, Constant, Logic, Step
from freqpairs.conditions.times import DAY
from freqpairs.conditions.types import BINARY, DATE, DOUBLE, FLOAT, STRING, TIMES, digits_for, is_exact, is_number


class Range(NamedTuple):
    """What is known of a column in a row group. None is unknown."""

    low: pa.Scalar | None
    high: pa.Scalar | None
    nulls: int | None
    rows: int


Ranges = Mapping[str, Range]
RangeTest = Callable[[Ranges], bool]

_OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<", "in": "not in"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
# Whether a value from low to high can stand in this relation to the constant.
_POSSIBLE: dict[str, Callable[[Any, Any, Any], bool]] = {
    "=": lambda low, high, value: low <= value <= high,
    "<=>": lambda low, high, value: low <= value <= high,
    "<>": lambda low, high, value: not low == value == high,
    "<": lambda low, high, value: low < value,
    "<=": lambda low, high, value: low <= value,
    ">": lambda low, high, value: high > value,
    ">=": lambda low, high, value: high >= value,
    "in": lambda low, high, values: bisect_left(values, low) < bisect_right(values, high),
    "not in": lambda low, high, values: low != high or not _POSSIBLE["in"](low, high, values),
    "startswith": lambda low, high, start: low[: len(start)] <= start <= high[: len(start)],
}
_MET_BY_NAN = {">", ">=", "<>", "not in"}  # Statistics leave NaN out, so any group may hold one.
_MICROSECONDS = {"s": 10**6, "ms": 10**3, "us": 1}


def range_test(step: Step, wanted: bool = True) -> RangeTest | None:
    """Make a test of whether the step can have the wanted value. Return None if statistics cannot tell."""
    if isinstance(step, Logic):
        tests = [range_test(arg, wanted) for arg in step.args]
        known_tests = [test for test in tests if test]
        if step.is_and == wanted:  # Every operand must have the wanted value.
            return partial(_combined, all, known_tests)
        if len(known_tests) < len(tests):  # One operand is enough, and statistics cannot rule out all of them.
            return None
        return partial(_combined, any, known_tests)
    if isinstance(step, ColumnReference):
        return _value_test(step, "=", [pa.scalar(wanted)])
    if not isinstance(step, Call | Comparison):
        return None
    op, subject = step.op, step.args[0]
    if op == "not":
        return range_test(subject, not wanted)
    if op == "isnull":
        if not isinstance(subject, ColumnReference):
            return None
        return partial(_has_nulls if wanted else _has_values, subject.name)
    if isinstance(step, Call):
        constants = step.constants
    else:
        other = step.args[1]
        if isinstance(subject, Constant):
            op = _MIRRORED.get(op, op)
            subject, other = other, subject
        constants = [other.value] if isinstance(other, Constant) and other.value.is_valid else None
    if not wanted:
        op = _OPPOSITE.get(op, "")
    return _value_test(subject, op, constants) if op in _POSSIBLE and constants else None


def _value_test(subject: Step, op: str, constants: Sequence[pa.Scalar]) -> RangeTest | None:
    """Make the test for a column, perhaps under casts, that is compared with constants."""
    data_type = subject.type
    slack = 0  # A range of times is widened by this many microseconds.
    while isinstance(subject, Call) and subject.op == "cast":
        source = subject.args[0]
        if source.type in TIMES and subject.type in TIMES:
            slack += DAY  # A cast may drop the time of day.
        elif not _keeps_value(source.type, subject.type):
            return None
        subject = source
    if not isinstance(subject, ColumnReference):
        return None
    values = [_sort_key(constant, data_type) for constant in constants]
    if data_type in (FLOAT, DOUBLE) and any(map(math.isnan, values)):
        return None
    if subject.type in (FLOAT, DOUBLE) and op in _MET_BY_NAN:
        return partial(_has_values, subject.name)
    operand = sorted(values) if op in ("in", "not in") else values[0]
    return partial(_has_match, subject.name, op, operand, data_type, slack)


def _keeps_value(source: pa.DataType, target: pa.DataType) -> bool:
    if is_exact(source) and is_exact(target):
        return digits_for([source, target]) == digits_for([target])
    return is_number(source) and bool(target == DOUBLE)


def _sort_key(value: pa.Scalar, data_type: pa.DataType) -> Any:
    """Return a Python value that is ordered as the value is once it is cast to `data_type`."""
    if data_type in TIMES:
        if value.type == DATE:
            return value.value * DAY
        unit = getattr(value.type, "unit", "ms")
        return value.value // 1000 if unit == "ns" else value.value * _MICROSECONDS[unit]
    if data_type in (STRING, BINARY):  # A shortened bound need not be valid UTF-8.
        return value.as_buffer().to_pybytes()
    return float(value.as_py()) if data_type == DOUBLE else value.as_py()


def _combined(join: Callable[[Any], bool], tests: Sequence[RangeTest], ranges: Ranges) -> bool:
    return join(test(ranges) for test in tests)


def _has_nulls(name: str, ranges: Ranges) -> bool:
    return name not in ranges or ranges[name].nulls != 0


def _has_values(name: str, ranges: Ranges) -> bool:
    return name not in ranges or ranges[name].nulls != ranges[name].rows


def _has_match(name: str, op: str, value: Any, data_type: pa.DataType, slack: int, ranges: Ranges) -> bool:
    known = ranges.get(name)
    if known is None or known.low is None or known.high is None or not (known.low.is_valid and known.high.is_valid):
        return _has_values(name, ranges)
    low, high = _sort_key(known.low, data_type), _sort_key(known.high, data_type)
    if slack:
        low, high = low - slack, high + slack
    return not low <= high or _POSSIBLE[op](low, high, value)  # Old writers let NaN into the bounds.
