"""Split cells that each hold a list of items: between separators, or as a program printed it."""

import ast
import json
import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import as_mask
from freqpairs.io.layouts.nested_lists import QUOTED, flattened
from freqpairs.kernels.encoding import spans_of
from freqpairs.kernels.jit import Array

# This is a quick test for the start of any printed list.
_MAY_BE_PRINTED = r"^\s*([\[{(<]|(frozenset|set|c|character)\()"
_EMPTY = r"^\s*((frozen)?set\(\)|character\(0\))\s*$"
_IN_PARENTHESES = rf"(?:{QUOTED}|[^()])*"
# These are Python's `frozenset({...})` and R's `c(...)`.
_WRAPPED = rf"^\s*(?:frozenset\((\{{.*\}})\)|c(\({_IN_PARENTHESES},{_IN_PARENTHESES}\)))\s*$"
# A bare list has no quotes, as in `[a, b [red]]`, `{a,b}` and `(1, 2)`.
_BARE_LIST = r"""^\s*(?:[\[{]((?:[^\[\]{}'"]|\[[^\[\]'"]*\])*)[\]}]|\(([^()'"]*,[^()'"]*)\))\s*$"""
# A quoted list is one like `['a', 'b']`, `{"a b",c}` or `('a', 'b')`.
_QUOTED_LIST = rf"^\s*([\[{{]({QUOTED}|[^\[\]{{}}]|\[[^\[\]]*\])*[\]}}]|\(\s*({QUOTED}){_IN_PARENTHESES}\))\s*$"
_R_WITH_NA = r"^\s*c\((.*,)?\s*NA\s*(,.*)?\)\s*$"
# Between separators, a name may be in double quotes, as in CSV, or in single ones.
_QUOTED_NAME = r'"(?:[^"]|"")*"|' + r"'[^']*'"
# This is how pandas and NumPy show an array to people. They leave out the middle of a long one.
_THREE_ELEMENTS = rf"(\s*({QUOTED}|[-+.\de]+)){{3}}\s*"
_DISPLAYED = rf"^\s*(<\w+Array>\n|\[{_THREE_ELEMENTS}\s\.\.\.\s{_THREE_ELEMENTS}\]\s*$)"
_NULLS = "nan", "None", "null", "NULL"


def split_cells(cells: pa.Array, separator: str) -> pa.Array:
    """Return a list of items for each cell.

    >>> split_cells(pa.array(["a,NULL", "{a,NULL}", "['a', 'b, c']"]), ",").to_pylist()
    [['a', 'NULL'], ['a', None], ['a', 'b, c']]
    """
    cells = flattened(cells, separator)
    has_names = _has_quoted_names(cells, separator)
    if not has_names.any() and not _matches(cells, _MAY_BE_PRINTED).any():
        return pc.split_pattern(cells, separator)
    _refuse_displayed_arrays(cells)
    has_na = _matches(cells, _R_WITH_NA)
    cells = pc.replace_substring_regex(cells, f"{_WRAPPED}|{_EMPTY}", r"\1\2")
    is_bare_list = _matches(cells, _BARE_LIST) & ~has_na
    is_quoted_list = (_matches(cells, _QUOTED_LIST) & ~is_bare_list) | has_na

    # Python splits the cells that have quotes, and Arrow all the others. Both put a NUL between the items.
    has_quotes = is_quoted_list | has_names
    split_by_python = [
        "\0".join(_elements(cell, separator) if is_list else _names(cell, separator))
        for cell, is_list in zip(cells.filter(has_quotes).to_pylist(), is_quoted_list[has_quotes].tolist(), strict=True)
    ]
    cells = pc.replace_substring(pc.replace_substring_regex(cells, _BARE_LIST, r"\1\2"), separator, "\0")
    lists = pc.split_pattern(pc.replace_with_mask(cells, has_quotes, pa.array(split_by_python, pa.string())), "\0")

    # A word such as NULL is a missing item only in a printed list.
    is_null_word = as_mask(pc.is_in(pc.ascii_trim_whitespace(lists.values), pa.array(_NULLS)))
    is_null = is_null_word & np.repeat(is_bare_list, np.diff(lists.offsets))
    return pa.ListArray.from_arrays(lists.offsets, pc.if_else(is_null, None, lists.values))


def _matches(cells: pa.Array, pattern: str) -> Array:
    return as_mask(pc.match_substring_regex(cells, pattern))


def _refuse_displayed_arrays(cells: pa.Array) -> None:
    displayed = cells.filter(_matches(cells, _DISPLAYED))
    if len(displayed):
        raise UsageError(
            f"the cell {excerpt(displayed[0].as_py())} is an array as pandas or NumPy show it, which may leave items "
            "out. Make it a list before saving, or save as Parquet"
        )


def _has_quoted_names(cells: pa.Array, separator: str) -> Array:
    """Mark the cells in which all that stands between two separators is a name in quotes."""
    data = spans_of(cells).data
    if not ((data == ord('"')) | (data == ord("'"))).any():
        return np.zeros(len(cells), bool)
    edge = "".join(rf"\x{{{ord(character):x}}}" for character in separator)
    return _matches(cells, rf"(^|{edge})\s*({_QUOTED_NAME})\s*({edge}|$)")


@cache
def _name_pattern(separator: str) -> re.Pattern[str]:
    """Matches a name up to the next separator. Its first group is for a quoted name, and its second for a bare one."""
    edge = re.escape(separator)
    return re.compile(rf"\s*({_QUOTED_NAME})\s*(?:{edge}|$)|(.*?)(?:{edge}|$)", re.DOTALL)


@cache
def _element_pattern(separator: str) -> re.Pattern[str]:
    """Matches an element of a printed list, with the same groups. Python may write one as `u'tea'`."""
    between = f",{re.escape(separator.strip())}"
    return re.compile(rf"(?:u|np\.str_\()?({QUOTED})\)?(?![^{between}\s])|([^{between}\s][^,]*)")


def _names(cell: str, separator: str) -> list[str]:
    """The items of a cell with no brackets."""
    matches = _name_pattern(separator).findall(cell)
    return [quoted[1:-1].replace('""', '"') if quoted else bare for quoted, bare in matches if quoted or bare]


def _elements(cell: str, separator: str) -> Iterator[str]:
    """The items of a printed list. A missing one comes as empty text."""
    cell = cell.strip()
    for quoted, bare in _element_pattern(separator).findall(cell[1:-1]):
        if bare:
            yield "" if bare.strip() in _NULLS or (cell[0] == "(" and bare.strip() == "NA") else bare
        elif "\\" not in quoted:
            yield quoted[1:-1]
        else:
            try:
                yield json.loads(quoted) if quoted[0] == '"' else ast.literal_eval(quoted)
            except (ValueError, SyntaxError):
                raise UsageError(
                    f"the list {excerpt(cell)} is neither JSON nor Python. Write it as one of these"
                ) from None
