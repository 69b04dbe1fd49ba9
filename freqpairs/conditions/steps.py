"""The steps that a compiled condition is made of. Each is a plain value, which turns rows into one array."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions.arrays import Kernel, all_valid, as_flags, decoded, spread
from freqpairs.errors import UsageError, excerpt
from freqpairs.kernels.encoding import encode
from freqpairs.lazy import cached_property

_SAMPLE_ROWS = 2048


class Batch(NamedTuple):
    """The rows that a step is evaluated on."""

    columns: dict[str, pa.Array]
    size: int

    def take(self, positions: npt.NDArray[Any], names: Collection[str]) -> "Batch":
        return Batch({name: self.columns[name].take(positions) for name in names}, len(positions))


@dataclass(frozen=True, eq=False)
class Step:
    """A node of a compiled condition, with the type of its result and its operands."""

    type: pa.DataType
    args: tuple["Step", ...]

    @cached_property
    def columns(self) -> frozenset["ColumnReference"]:
        return frozenset().union(*(arg.columns for arg in self.args))

    @property
    def names(self) -> set[str]:
        return {column.name for column in self.columns}

    def evaluate(self, rows: Batch) -> pa.Array:
        raise NotImplementedError

    def operands(self, rows: Batch) -> list[pa.Array]:
        """Evaluate the operands. As in Spark, one raises no error for a row in which an earlier one is null."""
        values: list[pa.Array] = []
        for arg in self.args:
            try:
                values.append(arg.evaluate(rows))
            except UsageError:
                if not any(each.null_count for each in values):
                    raise
                values.append(arg.evaluate_where(rows, all_valid(values)))
        return values

    def evaluate_where(self, rows: Batch, wanted: pa.Array) -> pa.Array:
        """Evaluate the wanted rows. The others get any value, and raise no error."""
        count = wanted.true_count
        if not count:
            return pa.nulls(rows.size, self.type)
        if count > rows.size // 8:  # Picking the rows out would cost more than it saves.
            try:
                return self.evaluate(rows)
            except UsageError:
                if count == rows.size:
                    raise
        flags = as_flags(wanted)
        values = self.evaluate(rows.take(np.flatnonzero(flags), self.names))
        return values.take(np.maximum(np.cumsum(flags, dtype=np.int32) - 1, 0))


@dataclass(frozen=True, eq=False)
class ColumnReference(Step):
    name: str

    @property
    def columns(self) -> frozenset["ColumnReference"]:
        return frozenset([self])

    def evaluate(self, rows: Batch) -> pa.Array:
        return decoded(rows.columns[self.name], self.type)


@dataclass(frozen=True, eq=False)
class Constant(Step):
    value: pa.Scalar
    is_literal: bool = False  # Next to a decimal, a literal integer has only the digits that it is written with.

    def evaluate(self, rows: Batch) -> pa.Array:
        return pa.repeat(self.value, rows.size)


@dataclass(frozen=True, eq=False)
class Call(Step):
    """Applies a function on arrays to its operands."""

    kernel: Kernel
    # This is the message for a row whose values the kernel turns to null, with {} for the first value.
    error: str | None = None
    # These two describe the calls that a row group's statistics can answer.
    op: str = ""
    constants: list[pa.Scalar] | None = None

    def evaluate(self, rows: Batch) -> pa.Array:
        args = self.operands(rows)
        result = self.kernel(*args)
        if self.error and result.null_count:
            failed = pc.and_(all_valid(args), result.is_null())
            if failed.true_count:
                raise UsageError(self.error.format(excerpt(args[0].filter(failed)[0].as_py(), 60)))
        return result


@dataclass(frozen=True, eq=False)
class Comparison(Step):
    op: str

    def evaluate(self, rows: Batch) -> pa.Array:
        first, second = self.args
        if isinstance(second, Constant):
            left, right = first.evaluate(rows), second.value
        elif self.op == "<=>":
            left, right = first.evaluate(rows), second.evaluate(rows)
        else:
            left, right = self.operands(rows)
        result = COMPARISONS[self.op](left, right)
        if pa.types.is_floating(left.type):  # In Spark, NaN equals itself and is above all else.
            left_nan, right_nan = pc.is_nan(left), pc.is_nan(right)
            result = pc.if_else(pc.or_(left_nan, right_nan), COMPARISONS[self.op](left_nan, right_nan), result)
        if self.op == "<=>":
            return pc.coalesce(result, pc.and_(pc.is_null(left), pc.is_null(right)))
        return result


COMPARISONS = {
    "=": pc.equal,
    "<=>": pc.equal,
    "<>": pc.not_equal,
    "<": pc.less,
    "<=": pc.less_equal,
    ">": pc.greater,
    ">=": pc.greater_equal,
}


@dataclass(frozen=True, eq=False)
class Logic(Step):
    """An AND or an OR. An operand raises no error for the rows that the earlier ones have decided."""

    is_and: bool

    def evaluate(self, rows: Batch) -> pa.Array:
        result = self.args[0].evaluate(rows)
        for arg in self.args[1:]:
            if self.is_and:
                result = pc.and_kleene(result, arg.evaluate_where(rows, result.fill_null(True)))
            else:
                result = pc.or_kleene(result, arg.evaluate_where(rows, pc.invert(result).fill_null(True)))
        return result


class Case(Step):
    """The operands are a test, its value, the next test and so on, and last the value for all other rows."""

    def evaluate(self, rows: Batch) -> pa.Array:
        result = pa.nulls(rows.size, self.type)
        undecided = pa.repeat(True, rows.size)
        for test, value in zip(self.args[:-1:2], self.args[1::2], strict=True):
            chosen = pc.and_(undecided, test.evaluate_where(rows, undecided).fill_null(False))
            result = pc.if_else(chosen, value.evaluate_where(rows, chosen), result)
            undecided = pc.and_not(undecided, chosen)
        return pc.if_else(undecided, self.args[-1].evaluate_where(rows, undecided), result)


class Coalesce(Step):
    """Gives the first operand that is not null."""

    def evaluate(self, rows: Batch) -> pa.Array:
        result = self.args[0].evaluate(rows)
        for arg in self.args[1:]:
            if result.null_count:
                result = pc.if_else(result.is_valid(), result, arg.evaluate_where(rows, result.is_null()))
        return result


class OnDistinct(Step):
    """Evaluates its operand, whose columns are all text, once for each distinct row."""

    def evaluate(self, rows: Batch) -> pa.Array:
        columns = [rows.columns[name] for name in self.names]
        keys = [each.indices if pa.types.is_dictionary(each.type) else decoded(each, pa.string()) for each in columns]
        if rows.size > 8 * _SAMPLE_ROWS:
            repeats = _SAMPLE_ROWS - len(encode(*(key[:_SAMPLE_ROWS] for key in keys)).firsts)
            if repeats * rows.size < _SAMPLE_ROWS**2 // 2:  # So few repeats suggest more values than rows.
                return self.args[0].evaluate(rows)
        codes, firsts = encode(*keys)
        if 2 * len(firsts) > rows.size:
            return self.args[0].evaluate(rows)
        values = self.args[0].evaluate(rows.take(firsts, self.names))
        return spread(values, codes)


@dataclass(frozen=True, eq=False)
class Conversion(Step):
    """Converts text by one of the rules in `text_rules`."""

    body: Step  # It sees the operand as its only column, `v`.

    def evaluate(self, rows: Batch) -> pa.Array:
        return self.body.evaluate(Batch({"v": self.args[0].evaluate(rows)}, rows.size))
