"""Find the constants in a condition that were surely meant as columns.

In Spark SQL, `"Ship Mode" <> 'courier'` compares two texts, and `3 >= 3` two numbers, so neither filters anything.
Some tests of constants are meant as they stand, such as `1 = 1`, or `'${shop}' = 'all'` in a job file.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from freqpairs.conditions.filter import is_deterministic
from freqpairs.conditions.steps import COMPARISONS
from freqpairs.conditions.tree import Node

# Returns the name of the input's column that a text names, or None.
FindColumn = Callable[[str], str | None]

_TESTS = {
    *COMPARISONS,
    *("in", "between", "like", "ilike", "rlike", "regexp_like", "contains", "startswith", "endswith"),
    *("isnull", "isnotnull", "istrue", "isfalse"),
}


def misread_columns(tree: Node, find_column: FindColumn) -> dict[Node, str]:
    """Return the literals that were meant as columns, each with the SQL that names its column."""
    meant = {}
    for test in _tests_of_constants(tree):
        literals = [node for node in test.walk() if node.op == "(literal)"]
        in_double_quotes = [node for node in literals if node.form.startswith('"')]
        # Other dialects of SQL put names in double quotes, so those are the likeliest.
        for literal in [*in_double_quotes, *literals]:
            column = find_column(_text_of(literal)) if _may_be_a_name(literal) else None
            if column is not None:
                meant[literal] = _in_backticks(column)
                break
        else:
            # It may be misspelt, or be a partition folder or a field of a struct, which the input does not list.
            if len(in_double_quotes) == 1:
                [literal] = in_double_quotes
                meant[literal] = ".".join(map(_in_backticks, _text_of(literal).split(".")))
    return meant


def with_columns(node: Node, meant: dict[Node, str]) -> Node:
    """Return the tree with these columns in the place of their literals, for printing."""
    if node in meant:
        return replace(node, form=meant[node])
    return replace(node, args=tuple(with_columns(arg, meant) for arg in node.args))


def _tests_of_constants(node: Node) -> Iterator[Node]:
    """Yield the tests whose answer is the same for every row, on every day."""
    if node.op in _TESTS and all(each.args or each.op == "(literal)" for each in node.walk()):
        if is_deterministic(node.sql):
            yield node
        return
    for arg in node.args:
        yield from _tests_of_constants(arg)


def _may_be_a_name(literal: Node) -> bool:
    """Texts may, and so may whole numbers, which name the columns of a table with no header."""
    return literal.form.isdigit() or (isinstance(literal.value.as_py(), str) and bool(_text_of(literal).strip()))


def _text_of(literal: Node) -> str:
    return str(literal.value.as_py())


def _in_backticks(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
