"""A condition as the driver sees it: its columns, its parts, and the filter that it becomes on a schema."""

from collections.abc import Callable, Collection, Iterator

import pyarrow as pa

from freqpairs.conditions.compiler import Compiler
from freqpairs.conditions.filter import Filter, is_deterministic
from freqpairs.conditions.parsing import parse
from freqpairs.conditions.quoted_columns import FindColumn, misread_columns, with_columns
from freqpairs.conditions.text_rules import as_test, with_conversions
from freqpairs.conditions.tree import Node, UnsupportedSql
from freqpairs.conditions.types import BOOLEAN, NULL, sql_name
from freqpairs.errors import UsageError, excerpt, printable, redact

# These may depend on columns that are not seen here.
_OPAQUE = {"(subquery)", "(unparsed)"}


class Condition:
    """A parsed condition, whose columns' types are not known yet."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._tree = parse(text)
        except ValueError as error:
            raise self._refusal(str(error)) from None
        self.columns = self._tree.columns
        # Each use of a column has a path: its name, and then those of any fields, as in `lines.sku`.
        self.paths: tuple[tuple[str, ...], ...] = tuple(
            node.value for node in self._tree.walk() if node.op == "(column)"
        )
        self.has_subquery = any(node.op == "(subquery)" for node in self._tree.walk())

    def refuse_misread_columns(self, find_column: FindColumn) -> None:
        """Refuse a test of constants that was surely meant for a column, and show the condition as it should be."""
        meant = misread_columns(self._tree, find_column)
        if not meant:
            return
        corrected = with_columns(self._tree, meant).sql
        if self._tree.form.startswith("(") and self._tree.form.endswith(")"):
            corrected = corrected[1:-1]
        raise UsageError(
            f"--where takes {printable(redact(next(iter(meant)).form))} for a constant, so that test gives the same "
            f"answer for every row. If that is meant, write TRUE or FALSE. A column's name goes in backticks: "
            f"{printable(redact(corrected))}"
        )

    def negated(self) -> "Condition":
        return Condition(f"NOT ({self._tree.sql})")

    def split(self, is_known: Callable[[str], bool]) -> tuple["Condition | None", "Condition | None"]:
        """Split an AND into the terms that the known columns decide alone, and the other terms."""
        decided: list[str] = []
        rest: list[str] = []
        for term in _terms(self._tree):
            if term.columns and all(map(is_known, term.columns)) and _depends_on_its_columns_alone(term):
                decided.append(term.sql)
            else:
                rest.append(term.sql)
        if decided and rest:
            return Condition(" AND ".join(decided)), Condition(" AND ".join(rest))
        return (self, None) if decided else (None, self)

    def bind(
        self,
        schema: pa.Schema,
        untyped: Collection[str],
        clean: Callable[[pa.Array], pa.Array] | None = None,
        *,
        decimal_comma: bool = False,
    ) -> Filter:
        """Compile for these columns. `untyped` names those of text files and folders, which go through `clean`."""
        compiler = Compiler(schema, untyped, clean, decimal_comma)
        tree = as_test(with_conversions(self._tree, compiler), compiler)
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


def _depends_on_its_columns_alone(term: Node) -> bool:
    return is_deterministic(term.sql) and _OPAQUE.isdisjoint(node.op for node in term.walk())


def _terms(node: Node) -> Iterator[Node]:
    if node.op == "and":
        for arg in node.args:
            yield from _terms(arg)
    else:
        yield node
