"""Take the brackets off the lists inside a cell's list, as in `[bun, [ham, egg]]`. Their items are the basket's too."""

import re
from functools import cache
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import as_mask
from freqpairs.kernels.encoding import spans_of

QUOTED = r'"(?:[^"\\]|\\.)*"|' + r"'(?:[^'\\]|\\.)*'"
_CLOSING = {"[": "]", "{": "}", "(": ")"}
# These are an object's first key, and a name beside a number. Flattening them would make items of keys and quantities.
_RECORD = re.compile(rf"\{{\s*(?:{QUOTED})\s*:|[\[(]\s*(?:{QUOTED})\s*,\s*[-+.\d]+\s*[,\])]")


def flattened(cells: pa.Array, separator: str) -> pa.Array:
    """Return the cells with no list inside another.

    >>> flattened(pa.array(["[a, [b, c]]", "[[a] b, c [red]]", "a, [new]"]), ",").to_pylist()
    ['[a, b, c]', '[[a] b, c [red]]', 'a, [new]']
    """
    if not _has_inner_brackets(cells):
        return cells
    edge = "".join(rf"\x{{{ord(character):x}}}" for character in separator)
    may_be_nested = as_mask(pc.match_substring_regex(cells, rf"(^\s*[\[{{(]|,|{edge})\s*[\[{{(]"))
    if not may_be_nested.any():
        return cells
    nested = cells.filter(may_be_nested).dictionary_encode()
    flat = pa.array([_flattened_cell(cell, separator) for cell in nested.dictionary.to_pylist()], pa.string())
    return pc.replace_with_mask(cells, may_be_nested, flat.take(nested.indices))


def _has_inner_brackets(cells: pa.Array) -> bool:
    """Whether any bracket opens after the start of a cell. This spares most columns a slower search."""
    data, starts, ends = spans_of(cells)
    opens = (data == ord("[")) | (data == ord("{")) | (data == ord("("))
    return bool(np.count_nonzero(opens) > np.count_nonzero(opens[starts[starts < ends]]))


@cache
def _token_pattern(separator: str) -> re.Pattern[str]:
    """A token is a bracket, a separator, a whole element in quotes, or a run of other text."""
    edge = f",|{re.escape(separator.strip() or ',')}"
    quoted_element = rf"(?:u|np\.str_\()?(?:{QUOTED})(?=\s|{edge}|[\]}})]|$)"
    return re.compile(rf"\s+|{edge}|[\[\]{{}}()]|{quoted_element}|(?:(?!{edge})[^\[\]{{}}()\s])+", re.DOTALL)


def _flattened_cell(cell: str, separator: str) -> str:
    """Brackets make a list if they span a whole element. Any others, as in `tea [green]`, are part of a name."""
    tokens = _token_pattern(separator).findall(cell.strip())
    places = [place for place, token in enumerate(tokens) if not token.isspace()]
    words = [tokens[place] for place in places]
    closes_at = _matching_brackets(words)
    separators = {",", separator.strip()}
    separators_before = list(accumulate((word in separators for word in words), initial=0))
    spaces_separate = not separator.strip()
    is_printed = closes_at.get(0) == len(words) - 1
    opening, closing = ({0}, {len(words) - 1}) if is_printed else (set(), set())
    for start, stop in sorted(closes_at.items()):
        if start in opening:
            continue
        before = words[start - 1] if start else ","
        after = words[stop + 1] if stop + 1 < len(words) else ","
        starts_element = before in separators or start - 1 in opening or start - 1 in closing
        ends_element = after in separators or stop + 1 in closing or (is_printed and after == words[start])
        if spaces_separate and is_printed:
            starts_element = starts_element or places[start] - places[start - 1] > 1
            ends_element = ends_element or places[stop + 1] - places[stop] > 1
        has_several = separators_before[stop] > separators_before[start]
        # With one element, `(new)` is a name. So is `[new]`, unless it is in a list with the same brackets.
        is_list = has_several if words[start] == "(" or not is_printed else has_several or words[start] == words[0]
        if starts_element and ends_element and (is_list or words[start + 1][0] in "'\""):
            opening.add(start)
            closing.add(stop)
            _refuse_records(cell, tokens, places[start])
    inner = opening | closing
    if is_printed:
        inner -= {0, len(words) - 1}
    for index in inner:
        # Lists with nothing between them need a separator once their brackets are gone.
        follows_list = index in opening and index - 1 in closing and not spaces_separate
        tokens[places[index]] = separator if follows_list else ""
    return "".join(tokens)


def _matching_brackets(words: list[str]) -> dict[int, int]:
    """Map the place of each opening bracket to that of its closing one."""
    closes_at = {}
    open_places: list[int] = []
    for place, word in enumerate(words):
        if word in _CLOSING:
            open_places.append(place)
        elif open_places and word == _CLOSING[words[open_places[-1]]]:
            closes_at[open_places.pop()] = place
    return closes_at


def _refuse_records(cell: str, tokens: list[str], start: int) -> None:
    if _RECORD.match("".join(tokens[start : start + 40])):
        raise UsageError(
            f"the cell {excerpt(cell)} holds a list of records, not of items. Save it as JSON or Parquet with that "
            "column as a list of objects, and name the item's field, as in --item-col lines.sku"
        )
