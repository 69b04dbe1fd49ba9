"""A condition as the driver sees it: its columns, its parts, and the filter that it becomes on a schema."""

from collections.abc import Callable, Collection, Iterator

import pyarrow as pa

from freqpairs.conditions.compiler import Compiler
from freqpairs.conditions.filter import Filter
from freqpairs.conditions.parsing import parse
from freqpairs.conditions.pruning import Range
from freqpairs.conditions.text_rules import with_conversions
from freqpairs.conditions.tree import Node, UnsupportedSql
from freqpairs.conditions.types import BOOLEAN, NULL, sql_name
from freqpairs.errors import UsageError, excerpt, printable, redact

__all__ = ["Condition", "Filter", "Range"]

# These may differ between two rows with the same values, or depend on columns that are not seen here.
_UNSETTLED = {
    *("rand", "randn", "random", "randstr", "uniform", "uuid", "shuffle", "reflect", "java_method"),
    *("monotonically_increasing_id", "spark_partition_id", "input_file_name", "(subquery)", "(unparsed)"),
}


class Condition:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._tree = parse(text)
        except ValueError as error:
            raise self._refusal(str(error)) from None
        self.columns = self._tree.columns
        self.has_subquery = any(node.op == "(subquery)" for node in self._tree.walk())

    def split(self, is_known: Callable[[str], bool]) -> tuple["Condition | None", "Condition | None"]:
        """The terms of an AND that the known columns settle alone, and the other terms."""
        settled: list[str] = []
        rest: list[str] = []
        for term in _terms(self._tree):
            is_settled = term.columns and all(map(is_known, term.columns))
            (settled if is_settled and _UNSETTLED.isdisjoint(n.op for n in term.walk()) else rest).append(term.sql)
        if settled and rest:
            return Condition(" AND ".join(settled)), Condition(" AND ".join(rest))
        return (self, None) if settled else (None, self)

    def bind(
        self,
        schema: pa.Schema,
        untyped: Collection[str],
        clean: Callable[[pa.Array], pa.Array] | None = None,
        *,
        decimal_comma: bool = False,
    ) -> Filter:
        """`untyped` names the columns of text files and folders, whose raw cells go through `clean`."""
        compiler = Compiler(schema, untyped, clean, decimal_comma)
        tree = with_conversions(self._tree, compiler)
        sql = self.text if tree is self._tree else tree.sql
        try:
            step = compiler.compile(tree)
        except UnsupportedSql as reason:
            return Filter(sql, None, "a subquery" if self.has_subquery else printable(str(reason)))
        if step.type not in (BOOLEAN, NULL):
            raise self._refusal(f"it gives a value of type {sql_name(step.type)}, not true or false")
        return Filter(sql, compiler.cast(step, BOOLEAN))

    def _refusal(self, reason: str) -> UsageError:
        return UsageError(redact(f"--where {excerpt(self.text)} is not a condition on this input: {reason}"))


def _terms(node: Node) -> Iterator[Node]:
    if node.op == "and":
        for arg in node.args:
            yield from _terms(arg)
    else:
        yield node
