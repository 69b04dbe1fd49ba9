"""A list of items in one cell: between separators, or as a program printed it."""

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
from freqpairs.kernels.encoding import spans_of
from freqpairs.kernels.jit import Array

_MAY_BE_PRINTED = r"^\s*([\[{(<]|(frozenset|set|c|character)\()"
_EMPTY = r"^\s*((frozen)?set\(\)|character\(0\))\s*$"
_QUOTED = r'"(?:[^"\\]|\\.)*"|' + r"'(?:[^'\\]|\\.)*'"
_IN_PARENTHESES = rf"(?:{_QUOTED}|[^()])*"
# Python's `frozenset({...})` and R's `c(...)`.
_WRAPPED = rf"^\s*(?:frozenset\((\{{.*\}})\)|c(\({_IN_PARENTHESES},{_IN_PARENTHESES}\)))\s*$"
# `[a, b [red]]`, `{a,b}` and `(1, 2)`.
_BARE_LIST = r"""^\s*(?:[\[{]((?:[^\[\]{}'"]|\[[^\[\]'"]*\])*)[\]}]|\(([^()'"]*,[^()'"]*)\))\s*$"""
# `['a', 'b']`, `{"a b",c}` and `('a', 'b')`.
_QUOTED_LIST = rf"^\s*([\[{{]({_QUOTED}|[^\[\]{{}}]|\[[^\[\]]*\])*[\]}}]|\(\s*({_QUOTED}){_IN_PARENTHESES}\))\s*$"
_R_WITH_NA = r"^\s*c\((.*,)?\s*NA\s*(,.*)?\)\s*$"
# A name in quotes as CSV has them, or in single ones.
_QUOTED_NAME = r'"(?:[^"]|"")*"|' + r"'[^']*'"
# How pandas and NumPy show an array to people. They leave out the middle of a long one.
_THREE_ELEMENTS = rf"(\s*({_QUOTED}|[-+.\de]+)){{3}}\s*"
_DISPLAYED = rf"^\s*(<\w+Array>\n|\[{_THREE_ELEMENTS}\s\.\.\.\s{_THREE_ELEMENTS}\]\s*$)"
_NULLS = "nan", "None", "null", "NULL"


def split_cells(cells: pa.Array, separator: str) -> pa.Array:
    """
    >>> split_cells(pa.array(["a,NULL", "{a,NULL}", "['a', 'b, c']"]), ",").to_pylist()
    [['a', 'NULL'], ['a', None], ['a', 'b, c']]
    """
    has_names = _has_quoted_names(cells, separator)
    if not has_names.any() and not pc.any(pc.match_substring_regex(cells, _MAY_BE_PRINTED)).as_py():
        return pc.split_pattern(cells, separator)
    for cell in cells.filter(pc.match_substring_regex(cells, _DISPLAYED))[:1].to_pylist():
        raise UsageError(
            f"the cell {excerpt(cell)} is an array as pandas or NumPy show it, which may leave items out. "
            "Make it a list before saving, or save as Parquet"
        )
    has_na = as_mask(pc.match_substring_regex(cells, _R_WITH_NA))
    cells = pc.replace_substring_regex(cells, f"{_WRAPPED}|{_EMPTY}", r"\1\2")
    is_bare = as_mask(pc.match_substring_regex(cells, _BARE_LIST)) & ~has_na
    is_list = (as_mask(pc.match_substring_regex(cells, _QUOTED_LIST)) & ~is_bare) | has_na
    is_quoted = is_list | has_names
    quoted = zip(cells.filter(is_quoted).to_pylist(), is_list[is_quoted].tolist(), strict=True)
    joined = pa.array(
        ["\0".join((_elements if kind else _names)(cell, separator)) for cell, kind in quoted], pa.string()
    )
    cells = pc.replace_substring(pc.replace_substring_regex(cells, _BARE_LIST, r"\1\2"), separator, "\0")
    lists = pc.split_pattern(pc.replace_with_mask(cells, is_quoted, joined), "\0")
    is_null = as_mask(pc.is_in(pc.ascii_trim_whitespace(lists.values), pa.array(_NULLS)))
    is_null = is_null & np.repeat(is_bare, np.diff(lists.offsets))
    return pa.ListArray.from_arrays(lists.offsets, pc.if_else(is_null, None, lists.values))


def _has_quoted_names(cells: pa.Array, separator: str) -> Array:
    data = spans_of(cells).data
    if not ((data == ord('"')) | (data == ord("'"))).any():
        return np.zeros(len(cells), bool)
    edge = "".join(rf"\x{{{ord(character):x}}}" for character in separator)
    return as_mask(pc.match_substring_regex(cells, rf"(^|{edge})\s*({_QUOTED_NAME})\s*({edge}|$)"))


@cache
def _patterns(separator: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For a name between separators, and for an element of a printed list, which Python may write as `u'tea'`."""
    edge = re.escape(separator)
    between = f",{re.escape(separator.strip())}"
    return (
        re.compile(rf"\s*({_QUOTED_NAME})\s*(?:{edge}|$)|(.*?)(?:{edge}|$)", re.DOTALL),
        re.compile(rf"(?:u|np\.str_\()?({_QUOTED})\)?(?![^{between}\s])|([^{between}\s][^,]*)"),
    )


def _names(cell: str, separator: str) -> list[str]:
    found = _patterns(separator)[0].findall(cell)
    return [quoted[1:-1].replace('""', '"') or bare for quoted, bare in found if quoted or bare]


def _elements(cell: str, separator: str) -> Iterator[str]:
    cell = cell.strip()
    for quoted, bare in _patterns(separator)[1].findall(cell[1:-1]):
        if bare:
            yield "" if bare.strip() in _NULLS or (cell[0] == "(" and bare.strip() == "NA") else bare
        elif "\\" not in quoted:
            yield quoted[1:-1]
        else:
            try:
                yield json.loads(quoted) if quoted[0] == '"' else ast.literal_eval(quoted)
            except (ValueError, SyntaxError):
                raise UsageError(f"the list {excerpt(cell)} is neither JSON nor Python. Write it as one") from None
