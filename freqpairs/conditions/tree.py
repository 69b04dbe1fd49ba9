"""A condition as a tree that remembers how each part is written, so that it can be changed and printed again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# This is the reason given for needing Spark, when not even the structure of a condition is known here.
UNPARSED = "this form of condition"


class UnsupportedSql(Exception):
    """Only Spark can give this its exact meaning. The message is a short phrase, such as "a subquery"."""


@dataclass(frozen=True, eq=False)
class Node:
    """One operation or leaf of a condition.

    `op` is an operator, a function's name in lower case, or a kind of leaf in brackets, such as "(column)".
    `form` is a leaf's SQL. For any other node it is a template, with {0}, {1} and so on for the operands.
    `value` is a column's path, a literal's scalar, a cast's type, or the reason why Spark is needed.
    """

    op: str
    form: str
    args: tuple["Node", ...] = ()
    value: Any = None

    @property
    def sql(self) -> str:
        return self.form.format(*(arg.sql for arg in self.args)) if self.args else self.form

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that are used, each as it is first spelled."""
        names: dict[str, str] = {}
        for node in self.walk():
            if node.op == "(column)":
                names.setdefault(node.value[0].lower(), node.value[0])
        return tuple(names.values())


def slots(count: int, separator: str = ", ", first: int = 0) -> str:
    """Make the part of a template that lists operands.

    >>> slots(2, first=1)
    '{1}, {2}'
    """
    return separator.join(f"{{{index}}}" for index in range(first, first + count))


def infix(op: str, *args: Node) -> Node:
    return Node(op, f"({slots(len(args), f' {op.upper()} ')})", args)


def without_between(node: Node) -> Node:
    value, low, high = node.args
    return infix("and", infix(">=", value, low), infix("<=", value, high))
