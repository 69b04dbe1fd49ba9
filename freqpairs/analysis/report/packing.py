"""Packs the page's content for its file, with long names cut short. data.js unpacks it."""

import base64
import json
import zlib
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays import python_values
from freqpairs.errors import printable
from freqpairs.kernels.jit import Array
from freqpairs.options import values

LONGEST_NAME = 120

# The NumPy arrays among its values travel as floats, and the rest as JSON.
PageContent = dict[str, Any]


class PackedContent(NamedTuple):
    # It is Base64, so that no item's name can end the script element that holds it.
    text: str
    # The larger of the text and the JSON in it. Names that compress well still count, as the browser unpacks them.
    size: int


def pack(content: PageContent) -> PackedContent:
    """Compress the JSON and the floats, and join the two with a space."""
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    rest = {name: value for name, value in content.items() if name not in arrays}
    rest["lengths"] = {name: len(array) for name, array in arrays.items()}
    json_bytes = json.dumps(rest, ensure_ascii=False, separators=(",", ":")).encode()
    float_bytes = b"".join(array.astype("<f8").tobytes() for array in arrays.values())
    text = " ".join(base64.b64encode(zlib.compress(part, 3)).decode() for part in (json_bytes, float_bytes))
    return PackedContent(text, max(len(text), len(json_bytes)))


class NameTable:
    """Holds each name of an item or segment once, so that the content can refer to it by its position."""

    def __init__(self) -> None:
        self._positions: dict[str | None, int] = {}

    def positions(self, column: pa.ChunkedArray) -> Array:
        """Add the column's values, and return the position of each."""
        positions = []
        for value in python_values(column):
            name = None if value is None else clip(values.item(value), LONGEST_NAME)
            positions.append(self._positions.setdefault(name, len(self._positions)))
        return np.array(positions)

    def content(self) -> PageContent:
        """The page shows control characters spelled out, but its download has them as they are, so it gets both."""
        spelled = {
            position: printable(name) for name, position in self._positions.items() if name and printable(name) != name
        }
        return {"names": list(self._positions), "spelled": spelled, "longestName": LONGEST_NAME}


def cut_long_text(table: pa.Table) -> pa.Table:
    """Shorten text before it goes to the driver. It keeps one character too many, which tells `clip` of the cut."""

    def cut(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.type in (pa.string(), pa.large_string()):
            return pc.utf8_slice_codeunits(column, 0, LONGEST_NAME + 1)
        if column.type in (pa.binary(), pa.large_binary()):
            return pc.binary_slice(column, 0, LONGEST_NAME + 1)
        return column

    return pa.table([cut(column) for column in table.columns], table.column_names)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
