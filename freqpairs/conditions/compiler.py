"""Turn a tree into steps, given the types of the columns."""

import inspect
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions import texts, times
from freqpairs.conditions.arrays import Kernel, decoded
from freqpairs.conditions.builder import Builder, UnsupportedOperands, folded
from freqpairs.conditions.functions import FUNCTIONS
from freqpairs.conditions.operators import OPERATORS
from freqpairs.conditions.steps import Call, ColumnReference, Constant, Conversion, OnDistinct, Step
from freqpairs.conditions.tree import Node, UnsupportedSql, without_between
from freqpairs.conditions.types import DATE, INSTANT, NULL, STRING, TIMES, as_spark_reads, sql_name, type_named

_BUILDERS = OPERATORS | FUNCTIONS


class Compiler(Builder):
    """Compiles the nodes of one condition. `untyped` names the columns whose raw text goes through `clean`."""

    def __init__(self, schema: pa.Schema, untyped: Collection[str], clean: Kernel | None, decimal_comma: bool) -> None:
        self.decimal_comma = decimal_comma
        self.untyped = {name.lower() for name in untyped}
        self._clean = clean
        self._fields = {field.name.lower(): field for field in schema}
        self._compiled: dict[Node, Step] = {}

    def compile(self, node: Node) -> Step:
        """Raise `UnsupportedSql` for anything that Arrow would not evaluate exactly as Spark does."""
        if node not in self._compiled:
            self._compiled[node] = self._compile(node)
        return self._compiled[node]

    def _compile(self, node: Node) -> Step:
        if special := _SPECIAL.get(node.op):
            return special(self, node)
        if node.op in ("+", "-") and any(arg.op == "(duration)" for arg in node.args):
            return self._add_interval(node)
        if len(node.args) == 1 and type_named(node.op):  # A type's name casts, as in date(day).
            return self._cast(replace(node, value=node.op))
        if node.op not in _BUILDERS:
            raise UnsupportedSql(node.value if isinstance(node.value, str) else f"the function {node.op}")
        args = [self.compile(arg) for arg in node.args]
        try:
            _check_operand_count(node.op, len(args))
            return _BUILDERS[node.op](self, node.op, *args)
        except UnsupportedOperands:
            types = " and ".join(dict.fromkeys(sql_name(arg.type) for arg in args))
            raise UnsupportedSql(f"this use of {node.op} on {types or 'nothing'}") from None

    def _column(self, node: Node) -> Step:
        root, *path = node.value
        field = self._fields[root.lower()]
        step: Step = ColumnReference(as_spark_reads(field.type), (), field.name)
        if root.lower() in self.untyped and self._clean:
            step = Call(STRING, (step,), self._clean)
        for name in path:
            fields = list(step.type) if pa.types.is_struct(step.type) else []
            matches = [index for index, each in enumerate(fields) if each.name.lower() == name.lower()]
            if len(matches) != 1:
                raise UnsupportedSql(f"the field {node.form}")
            data_type = as_spark_reads(fields[matches[0]].type)
            step = Call(data_type, (step,), partial(_struct_field, index=matches[0], data_type=data_type))
        return step

    def _literal(self, node: Node) -> Step:
        return Constant(node.value.type, (), node.value, is_literal=True)

    def _cast(self, node: Node) -> Step:
        data_type = type_named(node.value)
        if data_type is None:
            raise UnsupportedSql(f"a cast to {node.value}")
        step = self.cast(self.compile(node.args[0]), data_type, null_on_error=node.op == "try_cast")
        return replace(step, is_literal=False) if isinstance(step, Constant) else step

    def _between(self, node: Node) -> Step:
        return self.compile(without_between(node))

    def _conversion(self, node: Node) -> Step:
        body = Compiler(pa.schema({"v": STRING}), (), None, self.decimal_comma).compile(node.value)
        return folded(Conversion(body.type, (self.compile(node.args[0]),), OnDistinct(body.type, (body,))))

    def _raise_error(self, node: Node) -> Step:
        if len(node.args) != 1 or self.compile(node.args[0]).type != STRING:
            raise UnsupportedSql("this use of raise_error")
        return Call(NULL, (self.compile(node.args[0]),), texts.raise_error)

    def _duration(self, node: Node) -> Step:
        raise UnsupportedSql("this use of an interval")

    def _add_interval(self, node: Node) -> Step:
        time, span = node.args
        if node.op == "+" and time.op == "(duration)":
            time, span = span, time
        step = self.compile(time)
        if step.type not in TIMES:
            return self._duration(span)
        length, in_days = span.value
        if step.type == DATE and not in_days:
            step = self.cast(step, INSTANT)
        kernel = partial(times.add_duration, duration=length if node.op == "+" else -length)
        return self.call(step.type, kernel, step)


# These nodes need more than their compiled operands.
_SPECIAL = {
    "(column)": Compiler._column,
    "(literal)": Compiler._literal,
    "(conversion)": Compiler._conversion,
    **dict.fromkeys(["cast", "try_cast", "(typed literal)"], Compiler._cast),
    "between": Compiler._between,
    "raise_error": Compiler._raise_error,
    "(duration)": Compiler._duration,
}


def _check_operand_count(op: str, count: int) -> None:
    """The signature of a builder says how many operands its function takes."""
    try:
        inspect.signature(_BUILDERS[op]).bind(None, op, *range(count))
    except TypeError:
        raise UnsupportedOperands from None


def _struct_field(structs: pa.Array, index: int, data_type: pa.DataType) -> pa.Array:
    return decoded(pc.struct_field(structs, [index]), data_type)
