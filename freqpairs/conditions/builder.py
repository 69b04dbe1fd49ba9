"""Build steps: calls, casts, and the conversions that Spark makes without being asked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from freqpairs.conditions.arrays import Kernel
from freqpairs.conditions.casts import cast_kernel
from freqpairs.conditions.numbers import only_finite
from freqpairs.conditions.steps import Batch, Call, Constant, Step
from freqpairs.conditions.tree import UnsupportedSql
from freqpairs.conditions.types import DATE, INT, NULL, STRING, TIMES, common_type, sql_name
from freqpairs.errors import UsageError

_RELATIVE_TIME = re.compile(r"\s*(now|today|tomorrow|yesterday|epoch)", re.I)


class Unsupported(Exception):
    """A function that is known here has operands that only Spark can handle, or refuse."""


class Builder:
    def call(self, kind: pa.DataType, kernel: Kernel, *args: Step, fault: str | None = None) -> Step:
        return folded(Call(kind, args, kernel, fault))

    def cast(self, step: Step, kind: pa.DataType, *, trying: bool = False) -> Step:
        if step.type == kind:
            return step
        is_written_time = kind in TIMES and step.type == STRING
        if is_written_time and isinstance(step, Constant) and _RELATIVE_TIME.match(step.value.as_py() or ""):
            raise UnsupportedSql("a time such as 'today'")
        if pa.types.is_floating(step.type) and pa.types.is_decimal(kind):  # NaN and infinity are no fault here.
            step = self.call(step.type, only_finite, step)
        kernel = cast_kernel(step.type, kind)
        fault = f"--where cannot cast {{}} to {sql_name(kind)}. To pass over such rows, use try_cast"
        return folded(Call(kind, (step,), kernel, None if trying else fault, "cast"))

    def alike(self, steps: Sequence[Step]) -> tuple[Step, ...]:
        kind = common_type([step.type for step in steps])
        return tuple(self.cast(step, kind) for step in steps)

    def argument(self, step: Step, kind: pa.DataType) -> Step:
        """Cast an operand to the type that a function takes, where Spark does so."""
        is_integer = pa.types.is_integer(step.type)
        converts = (
            (kind in TIMES and step.type in (STRING, *TIMES))
            or (kind == STRING and (is_integer or step.type == DATE))
            or (kind == INT and is_integer and step.type.bit_width < 32)
        )
        if not converts and step.type not in (kind, NULL):
            raise Unsupported
        return self.cast(step, kind)


def folded(step: Step) -> Step:
    """Work a step out now if it needs no row. A fault waits for a row that reaches it."""
    if step.args and all(isinstance(arg, Constant) for arg in step.args):
        with suppress(UsageError):
            return Constant(step.type, (), step.evaluate(Batch({}, 1))[0])
    return step


def setting(step: Step, kind: type) -> Any:
    """The value of an operand that must be the same for all rows, such as a pattern."""
    if not isinstance(step, Constant) or step.type not in (STRING, INT) or not isinstance(step.value.as_py(), kind):
        raise Unsupported
    return step.value.as_py()
