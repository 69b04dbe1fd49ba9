"""A condition as a tree that remembers how each part is written, so that it can be changed and printed again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# Why a condition needs Spark, if not even its structure is known here.
UNPARSED = "this form of condition"


class UnsupportedSql(Exception):
    """Only Spark can give this its exact meaning. The message is a short phrase, such as "a subquery"."""


@dataclass(frozen=True, eq=False)
class Node:
    op: str  # an operator, a function's name in lower case, or a kind of leaf in brackets, such as "(column)"
    form: str  # A leaf's SQL. For any other node it is a template, with {0}, {1} and so on for the operands.
    args: tuple["Node", ...] = ()
    value: Any = None  # a column's path, a literal's scalar, a cast's type, or why Spark is needed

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
    """The part of a template that lists operands.

    >>> slots(2, first=1)
    '{1}, {2}'
    """
    return separator.join(f"{{{index}}}" for index in range(first, first + count))


def infix(op: str, *args: Node) -> Node:
    return Node(op, f"({slots(len(args), f' {op.upper()} ')})", args)


def without_between(node: Node) -> Node:
    value, low, high = node.args
    return infix("and", infix(">=", value, low), infix("<=", value, high))
