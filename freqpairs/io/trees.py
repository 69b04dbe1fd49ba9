"""Look into the trees in which Spark's JVM holds expressions and query plans."""

from typing import Any


def kind(node: Any) -> str:
    """The node's class, or for a function call, the function."""
    name: str = node.getClass().getSimpleName()
    return node.nameParts().last().lower() if name == "UnresolvedFunction" else name


def elements(sequence: Any) -> list[Any]:
    return [sequence.apply(index) for index in range(sequence.size())]


def children(node: Any) -> list[Any]:
    return elements(node.children())
