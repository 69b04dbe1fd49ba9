"""Rewrite a JSON document, which is an array of objects or has objects that span lines, with an object a line."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from freqpairs import limits
from freqpairs.errors import UsageError
from freqpairs.io.typed import json_values

# These bytes give JSON its structure, unless they are inside a string.
_IS_MARK = np.isin(np.arange(256), list(b'"{}[],'))


def starts_document(sample: str) -> bool:
    """Whether the start of a file is that of a document, and not of JSON Lines."""
    if re.match(r"\s*(\[\s*(\{|$)|\{\s*\n)", sample):
        return True
    # Otherwise it is one if its first line is no whole object, though the lines together begin with one.
    faults: list[str] = []
    first_line = sample.lstrip().partition("\n")[0]
    next(json_values.objects(first_line, faults.append), None)
    return bool(faults) and any(json_values.objects(sample, faults.append))


def as_lines(blocks: Iterable[bytes], source: str) -> Iterator[bytes]:
    """Yield blocks of whole objects, one a line. What is not an object stays in its place, for the parser to report."""
    pending = b""
    open_arrays = 0
    next_search_at = 0
    for block in blocks:
        pending += block
        if len(pending) < next_search_at:
            continue
        lines, pending, opened = whole_objects(pending)
        open_arrays += opened
        # Waiting until the rest has doubled keeps a long object from being searched again for each block.
        next_search_at = 2 * len(pending)
        if len(pending) > limits.LINE_BYTES:
            raise UsageError(
                f"{source} has a JSON object of over {limits.LINE_BYTES >> 20} MB, which is the limit, or a stray "
                "quote. Write an object for each row"
            )
        if lines:
            yield lines
    lines, rest, opened = whole_objects(pending)
    if open_arrays + opened + rest.count(b"[") != rest.count(b"]"):
        raise UsageError(f"{source} ends in the middle of its JSON. Copy or write it again")
    lines += rest.strip(b"[], \t")
    if lines:
        yield lines


def whole_objects(text: bytes) -> tuple[bytes, bytes, int]:
    r"""The text up to the end of its last object as lines, the rest, and how many more arrays are open by then.

    >>> whole_objects(b'[{"a":\n"}"},{"a":[{}]},{"a"')
    (b' {"a": "}"}\n {"a":[{}]}\n', b',{"a"', 1)
    """
    text = text.replace(b"\n", b" ").replace(b"\r", b" ")
    unescaped = np.frombuffer(text.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    places = np.flatnonzero(_IS_MARK[unescaped])
    marks = unescaped[places]
    # A mark is outside the strings if an even number of quotes comes before it.
    is_outside = ~np.logical_xor.accumulate(marks == ord('"')) & (marks != ord('"'))
    places, marks = places[is_outside], marks[is_outside]
    # It is at the top level if, counting itself, as many braces have closed as have opened.
    is_top = np.cumsum((marks == ord("{")).astype(np.int8) - (marks == ord("}")), dtype=np.int32) == 0
    ends = places[is_top & (marks == ord("}"))] + 1
    stop = int(ends[-1]) if len(ends) else 0
    # The commas and brackets between the objects become spaces, and a line break follows each object.
    between = is_top & (marks != ord("}")) & (places < stop)
    lines = np.frombuffer(text, np.uint8, stop).copy()
    lines[places[between]] = ord(" ")
    opened = int((marks[between] == ord("[")).sum() - (marks[between] == ord("]")).sum())
    return np.insert(lines, ends, ord("\n")).tobytes(), text[stop:], opened
