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


class UnsupportedOperands(Exception):
    """A function that is known here has operands that only Spark can handle, or refuse."""


class Builder:
    """The means with which an operator or a function makes its step."""

    def call(self, data_type: pa.DataType, kernel: Kernel, *args: Step, error: str | None = None) -> Step:
        return folded(Call(data_type, args, kernel, error))

    def cast(self, step: Step, data_type: pa.DataType, *, null_on_error: bool = False) -> Step:
        """Make the step of `cast`, or with `null_on_error` that of `try_cast`."""
        if step.type == data_type:
            return step
        is_written_time = data_type in TIMES and step.type == STRING
        if is_written_time and isinstance(step, Constant) and _RELATIVE_TIME.match(step.value.as_py() or ""):
            raise UnsupportedSql("a time such as 'today'")
        if pa.types.is_floating(step.type) and pa.types.is_decimal(data_type):  # NaN and infinity give null.
            step = self.call(step.type, only_finite, step)
        kernel = cast_kernel(step.type, data_type)
        error = f"--where cannot cast {{}} to {sql_name(data_type)}. To pass over such rows, use try_cast"
        return folded(Call(data_type, (step,), kernel, None if null_on_error else error, "cast"))

    def to_common_type(self, steps: Sequence[Step]) -> tuple[Step, ...]:
        """Cast the operands to the type that Spark gives to their mix."""
        data_type = common_type([step.type for step in steps])
        return tuple(self.cast(step, data_type) for step in steps)

    def argument(self, step: Step, data_type: pa.DataType) -> Step:
        """Cast an operand to the type that a function takes, where Spark does so."""
        is_integer = pa.types.is_integer(step.type)
        converts = (
            (data_type in TIMES and step.type in (STRING, *TIMES))
            or (data_type == STRING and (is_integer or step.type == DATE))
            or (data_type == INT and is_integer and step.type.bit_width < 32)
        )
        if not converts and step.type not in (data_type, NULL):
            raise UnsupportedOperands
        return self.cast(step, data_type)


def folded(step: Step) -> Step:
    """Evaluate a step now if its operands are constants. An error is put off until a row reaches the step."""
    if step.args and all(isinstance(arg, Constant) for arg in step.args):
        with suppress(UsageError):
            return Constant(step.type, (), step.evaluate(Batch({}, 1))[0])
    return step


def constant_operand(step: Step, python_type: type) -> Any:
    """Return the value of an operand that must be the same for all rows, such as a pattern."""
    if (
        not isinstance(step, Constant)
        or step.type not in (STRING, INT)
        or not isinstance(step.value.as_py(), python_type)
    ):
        raise UnsupportedOperands
    return step.value.as_py()
