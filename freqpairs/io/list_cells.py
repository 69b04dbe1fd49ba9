"""A list of items in one cell: between separators, or as a program printed it."""

import ast
import json
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import as_mask

_MAY_BE_PRINTED = r"^\s*([\[{(<]|(frozenset|c)\()"
_QUOTED = r'"(?:[^"\\]|\\.)*"|' + r"'(?:[^'\\]|\\.)*'"
_IN_PARENTHESES = rf"(?:{_QUOTED}|[^()])*"
# Python's `frozenset({...})` and R's `c(...)`.
_WRAPPED = rf"^\s*(?:frozenset\((\{{.*\}})\)|c(\({_IN_PARENTHESES},{_IN_PARENTHESES}\)))\s*$"
# `[a, b [red]]`, `{a,b}` and `(1, 2)`.
_BARE_LIST = r"""^\s*(?:[\[{]((?:[^\[\]{}'"]|\[[^\[\]'"]*\])*)[\]}]|\(([^()'"]*,[^()'"]*)\))\s*$"""
# `['a', 'b']`, `{"a b",c}` and `('a', 'b')`.
_QUOTED_LIST = rf"^\s*([\[{{]({_QUOTED}|[^\[\]{{}}]|\[[^\[\]]*\])*[\]}}]|\(\s*({_QUOTED}){_IN_PARENTHESES}\))\s*$"
_ELEMENT = re.compile(rf"({_QUOTED})(?![^,\s])|([^,\s][^,]*)")
# How pandas and NumPy show an array to people. They leave out the middle of a long one.
_THREE_ELEMENTS = rf"(\s*({_QUOTED}|[-+.\de]+)){{3}}\s*"
_DISPLAYED = rf"^\s*(<\w+Array>\n|\[{_THREE_ELEMENTS}\s\.\.\.\s{_THREE_ELEMENTS}\]\s*$)"
_NULLS = "nan", "None", "null", "NULL"


def split_cells(cells: pa.Array, separator: str) -> pa.Array:
    """
    >>> split_cells(pa.array(["a,NULL", "{a,NULL}", "['a', 'b, c']"]), ",").to_pylist()
    [['a', 'NULL'], ['a', None], ['a', 'b, c']]
    """
    if not pc.any(pc.match_substring_regex(cells, _MAY_BE_PRINTED)).as_py():
        return pc.split_pattern(cells, separator)
    for cell in cells.filter(pc.match_substring_regex(cells, _DISPLAYED))[:1].to_pylist():
        raise UsageError(
            f"the cell {excerpt(cell)} is an array as pandas or NumPy show it, which may leave items out. "
            "Make it a list before saving, or save as Parquet"
        )
    cells = pc.replace_substring_regex(cells, _WRAPPED, r"\1\2")
    is_bare = as_mask(pc.match_substring_regex(cells, _BARE_LIST))
    is_quoted = as_mask(pc.match_substring_regex(cells, _QUOTED_LIST)) & ~is_bare
    joined = pa.array(["\0".join(_elements(cell)) for cell in cells.filter(is_quoted).to_pylist()], pa.string())
    cells = pc.replace_substring(pc.replace_substring_regex(cells, _BARE_LIST, r"\1\2"), separator, "\0")
    lists = pc.split_pattern(pc.replace_with_mask(cells, is_quoted, joined), "\0")
    is_null = as_mask(pc.is_in(pc.ascii_trim_whitespace(lists.values), pa.array(_NULLS)))
    is_null = is_null & np.repeat(is_bare, np.diff(lists.offsets))
    return pa.ListArray.from_arrays(lists.offsets, pc.if_else(is_null, None, lists.values))


def _elements(cell: str) -> Iterator[str]:
    for quoted, bare in _ELEMENT.findall(cell.strip()[1:-1]):
        if bare:
            yield "" if bare.strip() in _NULLS else bare
        elif "\\" not in quoted:
            yield quoted[1:-1]
        else:
            try:
                yield json.loads(quoted) if quoted[0] == '"' else ast.literal_eval(quoted)
            except (ValueError, SyntaxError):
                raise UsageError(f"the list {excerpt(cell)} is neither JSON nor Python. Write it as one") from None
