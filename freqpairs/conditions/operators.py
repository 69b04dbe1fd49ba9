"""The steps for comparisons, logic, choices and arithmetic. Each function takes a builder, a name and the operands."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions import numbers, times
from freqpairs.conditions.builder import Builder, UnsupportedOperands, constant_operand, folded
from freqpairs.conditions.steps import COMPARISONS, Batch, Call, Case, Coalesce, Comparison, Constant, Logic, Step
from freqpairs.conditions.types import (
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    MOST_DIGITS,
    NULL,
    as_decimal,
    common_type,
    is_exact,
    is_number,
)
from freqpairs.errors import UsageError

_NO_RESULT = "--where divides {} by zero, or gets a number that is too large. Rule such rows out first, with AND"


def compare(build: Builder, op: str, left: Step, right: Step) -> Step:
    args = build.to_common_type(_with_short_literals(left, right))
    if args[0].type == NULL:
        raise UnsupportedOperands
    return folded(Comparison(BOOLEAN, args, op))


def _with_short_literals(*args: Step) -> list[Step]:
    """Beside a decimal, Spark gives a literal integer only the digits that it is written with."""

    def shortened(arg: Step) -> Step:
        if not (isinstance(arg, Constant) and arg.is_literal and arg.type in (pa.int16(), INT, LONG)):
            return arg
        data_type = pa.decimal128(len(str(abs(arg.value.as_py()))), 0)
        return Constant(data_type, (), pa.scalar(arg.value.as_py(), data_type))

    if any(pa.types.is_decimal(arg.type) for arg in args):
        return [shortened(arg) for arg in args]
    return list(args)


def _in(build: Builder, op: str, value: Step, *members: Step) -> Step:
    data_type = common_type([step.type for step in (value, *members)])
    value = build.cast(value, data_type)
    by_type: dict[pa.DataType, list[pa.Scalar]] = defaultdict(list)
    for member in members:
        if not isinstance(member, Constant) or data_type == NULL:
            return _logic(build, "or", *(compare(build, "=", value, build.cast(each, data_type)) for each in members))
        by_type[member.type].append(member.value)
    parts = []
    for source, scalars in by_type.items():  # A long list is cast in one call.
        listed = Call(source, (), partial(pa.array, scalars, source))
        try:
            parts.append(build.cast(listed, data_type).evaluate(Batch({}, len(scalars))))
        except UsageError:
            raise UnsupportedOperands from None
    values = pa.concat_arrays(parts)
    kernel = partial(numbers.is_in, members=values)
    return folded(Call(BOOLEAN, (value,), kernel, op="in", constants=list(values.drop_null())))


def _logic(build: Builder, op: str, *args: Step) -> Step:
    return folded(Logic(BOOLEAN, tuple(build.argument(arg, BOOLEAN) for arg in args), is_and=op == "and"))


def _not(build: Builder, op: str, test: Step) -> Step:
    return folded(Call(BOOLEAN, (build.argument(test, BOOLEAN),), pc.invert, op="not"))


def _is_null(build: Builder, op: str, value: Step) -> Step:
    test = folded(Call(BOOLEAN, (value,), pc.is_null, op="isnull"))
    return test if op == "isnull" else _not(build, "not", test)


def _is(build: Builder, op: str, test: Step) -> Step:
    return compare(build, "<=>", build.argument(test, BOOLEAN), Constant(BOOLEAN, (), pa.scalar(op == "istrue")))


def _case(build: Builder, op: str, *args: Step) -> Step:
    """The operands are a test, its value, the next test and so on, and last the value for all other rows."""
    if op == "if" and len(args) != 3:
        raise UnsupportedOperands
    *values, otherwise = build.to_common_type([*args[1::2], args[-1]])
    tests = [build.argument(test, BOOLEAN) for test in args[:-1:2]]
    branches = [step for pair in zip(tests, values, strict=True) for step in pair]
    return folded(Case(otherwise.type, (*branches, otherwise)))


def _coalesce(build: Builder, op: str, first: Step, *others: Step) -> Step:
    if op != "coalesce" and len(others) != 1:
        raise UnsupportedOperands
    args = build.to_common_type([first, *others])
    return folded(Coalesce(args[0].type, args))


def _nullif(build: Builder, op: str, value: Step, other: Step) -> Step:
    return _case(build, "if", compare(build, "=", value, other), Constant(NULL, (), pa.scalar(None)), value)


def _arithmetic(build: Builder, op: str, left: Step, right: Step) -> Step:
    if op == "mod":
        op = "%"
    if left.type == DATE and op in ("+", "-"):
        return build.call(DATE, times.date_add if op == "+" else times.date_sub, left, _days(build, right))
    types = left.type, right.type
    if not all(map(is_number, types)) or (op == "div" and not all(map(is_exact, types))):
        raise UnsupportedOperands
    if all(map(is_exact, types)) and any(map(pa.types.is_decimal, types)):
        left, right = (build.cast(arg, as_decimal(arg.type)) for arg in _with_short_literals(left, right))
        data_type = LONG if op == "div" else numbers.decimal_result(op, left.type, right.type)
        kernel = partial(numbers.calculate_decimals, op, data_type)
        try:
            kernel(pa.nulls(1, left.type), pa.nulls(1, right.type))
        except pa.ArrowInvalid:  # The exact result may have more digits than Arrow's decimals.
            raise UnsupportedOperands from None
        return build.call(data_type, kernel, left, right, error=_NO_RESULT)
    if op == "/":
        data_type = DOUBLE
    elif op == "div":
        data_type = LONG
    else:
        data_type = common_type(types)
    args = build.cast(left, data_type), build.cast(right, data_type)
    return build.call(data_type, partial(numbers.calculate, op), *args, error=_NO_RESULT)


def _days(build: Builder, step: Step) -> Step:
    if not pa.types.is_integer(step.type):
        raise UnsupportedOperands
    return build.argument(step, INT)


def _change_sign(build: Builder, op: str, value: Step) -> Step:
    if not is_number(value.type):
        raise UnsupportedOperands
    return build.call(value.type, partial(numbers.calculate, op), value)


def _round(build: Builder, op: str, value: Step, digits: Step | None = None) -> Step:
    places = constant_operand(digits, int) if digits else 0
    source = value.type
    if not is_number(source) or source == FLOAT or not 0 <= places <= MOST_DIGITS:
        raise UnsupportedOperands
    if source == DOUBLE:
        return build.call(DOUBLE, partial(numbers.round_doubles, places=places), value)
    if pa.types.is_integer(source):
        return build.call(source, partial(pc.cast, target_type=source), value)
    scale = min(source.scale, places)
    data_type = pa.decimal128(min(source.precision - source.scale + 1 + scale, MOST_DIGITS), scale)
    return build.call(data_type, partial(numbers.fit, data_type=data_type), value, error=_NO_RESULT)


def _floor_or_ceil(build: Builder, op: str, value: Step) -> Step:
    mode = "down" if op == "floor" else "up"
    source = value.type
    if source in (FLOAT, DOUBLE):
        kernel = partial(numbers.round_to_long, mode=mode)
        return build.call(LONG, kernel, build.cast(value, DOUBLE), error="--where cannot round {} to an integer")
    if not is_exact(source):
        raise UnsupportedOperands
    if pa.types.is_integer(source):
        return build.cast(value, LONG)
    data_type = pa.decimal128(source.precision - source.scale + 1, 0) if source.scale else source
    return build.call(data_type, partial(numbers.round_decimals, data_type=data_type, mode=mode), value)


OPERATORS: dict[str, Callable[..., Step]] = {
    **dict.fromkeys(COMPARISONS, compare),
    **dict.fromkeys(["and", "or"], _logic),
    **dict.fromkeys(["isnull", "isnotnull"], _is_null),
    **dict.fromkeys(["istrue", "isfalse"], _is),
    **dict.fromkeys(["case", "if"], _case),
    **dict.fromkeys(["coalesce", "nvl", "ifnull"], _coalesce),
    **dict.fromkeys(["+", "-", "*", "/", "%", "mod", "div"], _arithmetic),
    **dict.fromkeys(["negative", "abs"], _change_sign),
    **dict.fromkeys(["floor", "ceil", "ceiling"], _floor_or_ceil),
    "in": _in,
    "not": _not,
    "nullif": _nullif,
    "round": _round,
}
