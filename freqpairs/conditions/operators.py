"""The steps for comparisons, logic, choices and arithmetic. Each function takes a builder, a name and the operands."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions import numbers, times
from freqpairs.conditions.builder import Builder, Unsupported, folded, setting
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
    args = build.alike(_with_short_literals(left, right))
    if args[0].type == NULL:
        raise Unsupported
    return folded(Comparison(BOOLEAN, args, op))


def _with_short_literals(*args: Step) -> list[Step]:
    def shortened(arg: Step) -> Step:
        if not (isinstance(arg, Constant) and arg.is_literal and arg.type in (pa.int16(), INT, LONG)):
            return arg
        kind = pa.decimal128(len(str(abs(arg.value.as_py()))), 0)
        return Constant(kind, (), pa.scalar(arg.value.as_py(), kind))

    return [*map(shortened, args)] if any(pa.types.is_decimal(arg.type) for arg in args) else [*args]


def _in(build: Builder, op: str, value: Step, *members: Step) -> Step:
    kind = common_type([step.type for step in (value, *members)])
    value = build.cast(value, kind)
    by_type: dict[pa.DataType, list[pa.Scalar]] = defaultdict(list)
    for member in members:
        if not isinstance(member, Constant) or kind == NULL:
            return _logic(build, "or", *(compare(build, "=", value, build.cast(each, kind)) for each in members))
        by_type[member.type].append(member.value)
    parts = []
    for source, scalars in by_type.items():  # A long list is cast in one call.
        listed = Call(source, (), partial(pa.array, scalars, source))
        try:
            parts.append(build.cast(listed, kind).evaluate(Batch({}, len(scalars))))
        except UsageError:
            raise Unsupported from None
    values = pa.concat_arrays(parts)
    return folded(Call(BOOLEAN, (value,), partial(numbers.is_in, members=values), None, "in", [*values.drop_null()]))


def _logic(build: Builder, op: str, *args: Step) -> Step:
    return folded(Logic(BOOLEAN, tuple(build.argument(arg, BOOLEAN) for arg in args), op == "and"))


def _not(build: Builder, op: str, test: Step) -> Step:
    return folded(Call(BOOLEAN, (build.argument(test, BOOLEAN),), pc.invert, op="not"))


def _is_null(build: Builder, op: str, value: Step) -> Step:
    test = folded(Call(BOOLEAN, (value,), pc.is_null, op="isnull"))
    return test if op == "isnull" else _not(build, "not", test)


def _is(build: Builder, op: str, test: Step) -> Step:
    return compare(build, "<=>", build.argument(test, BOOLEAN), Constant(BOOLEAN, (), pa.scalar(op == "istrue")))


def _case(build: Builder, op: str, *args: Step) -> Step:
    if op == "if" and len(args) != 3:
        raise Unsupported
    *values, otherwise = build.alike([*args[1::2], args[-1]])
    tests = [build.argument(test, BOOLEAN) for test in args[:-1:2]]
    branches = [step for pair in zip(tests, values, strict=True) for step in pair]
    return folded(Case(otherwise.type, (*branches, otherwise)))


def _coalesce(build: Builder, op: str, first: Step, *others: Step) -> Step:
    if op != "coalesce" and len(others) != 1:
        raise Unsupported
    args = build.alike([first, *others])
    return folded(Coalesce(args[0].type, args))


def _nullif(build: Builder, op: str, value: Step, other: Step) -> Step:
    return _case(build, "if", compare(build, "=", value, other), Constant(NULL, (), pa.scalar(None)), value)


def _arithmetic(build: Builder, op: str, left: Step, right: Step) -> Step:
    op = "%" if op == "mod" else op
    if left.type == DATE and op in ("+", "-"):
        return build.call(DATE, times.date_add if op == "+" else times.date_sub, left, _days(build, right))
    types = left.type, right.type
    if not all(map(is_number, types)) or (op == "div" and not all(map(is_exact, types))):
        raise Unsupported
    if all(map(is_exact, types)) and any(map(pa.types.is_decimal, types)):
        left, right = (build.cast(arg, as_decimal(arg.type)) for arg in _with_short_literals(left, right))
        kind = LONG if op == "div" else numbers.decimal_result(op, left.type, right.type)
        kernel = partial(numbers.calculate_decimals, op, kind)
        try:
            kernel(pa.nulls(1, left.type), pa.nulls(1, right.type))
        except pa.ArrowInvalid:  # The exact result may have more digits than Arrow's decimals.
            raise Unsupported from None
        return build.call(kind, kernel, left, right, fault=_NO_RESULT)
    kind = {"/": DOUBLE, "div": LONG}.get(op) or common_type(types)
    args = build.cast(left, kind), build.cast(right, kind)
    return build.call(kind, partial(numbers.calculate, op), *args, fault=_NO_RESULT)


def _days(build: Builder, step: Step) -> Step:
    if not pa.types.is_integer(step.type):
        raise Unsupported
    return build.argument(step, INT)


def _change_sign(build: Builder, op: str, value: Step) -> Step:
    if not is_number(value.type):
        raise Unsupported
    return build.call(value.type, partial(numbers.calculate, op), value)


def _round(build: Builder, op: str, value: Step, digits: Step | None = None) -> Step:
    places, source = setting(digits, int) if digits else 0, value.type
    if not is_number(source) or source == FLOAT or not 0 <= places <= MOST_DIGITS:
        raise Unsupported
    if source == DOUBLE:
        return build.call(DOUBLE, partial(numbers.round_doubles, places=places), value)
    if pa.types.is_integer(source):
        return build.call(source, partial(pc.cast, target_type=source), value)
    scale = min(source.scale, places)
    kind = pa.decimal128(min(source.precision - source.scale + 1 + scale, MOST_DIGITS), scale)
    return build.call(kind, partial(numbers.fit, kind=kind), value, fault=_NO_RESULT)


def _floor_or_ceil(build: Builder, op: str, value: Step) -> Step:
    mode, source = "down" if op == "floor" else "up", value.type
    if source in (FLOAT, DOUBLE):
        kernel = partial(numbers.round_to_long, mode=mode)
        return build.call(LONG, kernel, build.cast(value, DOUBLE), fault="--where cannot round {} to an integer")
    if not is_exact(source):
        raise Unsupported
    if pa.types.is_integer(source):
        return build.cast(value, LONG)
    kind = pa.decimal128(source.precision - source.scale + 1, 0) if source.scale else source
    return build.call(kind, partial(numbers.round_decimals, kind=kind, mode=mode), value)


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
