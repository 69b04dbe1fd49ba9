"""Cut lines of unquoted text into items."""

import numpy as np
import pyarrow as pa

from freqpairs.kernels.encoding import Spans, encode_spans
from freqpairs.kernels.jit import ONE, Array, kernel, offsets_of, u64

NEWLINE = ord("\n")


def split_lines(text: bytes, separators: bytes) -> tuple[Array, Array, pa.Array]:
    r"""Split lines that each end in a newline at any of the separator bytes, leaving out empty items.

    Returns where each line's items start, the items' codes, and the items that the codes stand for.

    >>> offsets, codes, items = split_lines(b"a b\n\nb  c\n", b" ")
    >>> offsets.tolist(), codes.tolist(), items.to_pylist()
    ([0, 2, 2, 4], [0, 1, 1, 2], ['a', 'b', 'c'])
    """
    data = np.frombuffer(text, np.uint8)
    is_boundary = np.zeros(256, np.uint8)
    is_boundary[[NEWLINE, *separators]] = 1
    boundaries = np.empty(len(data) + 1, np.int32)
    boundaries = boundaries[: _find_boundaries(data, is_boundary, boundaries)]
    starts, offsets = np.empty(len(boundaries) + 1, np.int32), np.zeros(len(boundaries) + 2, np.int32)
    tokens, lines = _find_tokens(data, boundaries, starts, offsets)
    starts, ends = starts[:tokens], boundaries[:tokens]
    starts.flags.writeable = ends.flags.writeable = False

    codes, firsts = encode_spans(Spans(data, starts, ends))
    item_offsets = offsets_of(ends[firsts] - starts[firsts], np.int32)
    item_bytes = _copy_spans(data, starts[firsts], item_offsets)
    items = pa.StringArray.from_buffers(len(firsts), pa.py_buffer(item_offsets), pa.py_buffer(item_bytes))
    return offsets[: lines + 1], codes, items


# Both passes always store and only sometimes advance, as a branch on the text would often be mispredicted.
@kernel
def _find_boundaries(data: Array, is_boundary: Array, boundaries: Array) -> int:
    found = u64(0)
    for position in range(len(data)):
        boundaries[found] = position
        found += u64(is_boundary[data[position]])
    return int(found)


@kernel
def _find_tokens(data: Array, boundaries: Array, starts: Array, offsets: Array) -> tuple[int, int]:
    """Fill `starts` and `offsets`, and overwrite `boundaries` with the tokens' ends."""
    tokens = lines = start = u64(0)
    for i in range(len(boundaries)):
        end = u64(boundaries[i])
        starts[tokens], boundaries[tokens] = start, end
        tokens += u64(end > start)
        offsets[lines + ONE] = tokens
        lines += u64(data[end] == NEWLINE)
        start = end + ONE
    return int(tokens), int(lines)


@kernel
def _copy_spans(data: Array, starts: Array, offsets: Array) -> Array:
    copied = np.empty(offsets[-1], np.uint8)
    for i in range(len(starts)):
        source, target = u64(starts[i]), u64(offsets[i])
        for step in range(u64(offsets[i + 1] - offsets[i])):
            copied[target + step] = data[source + step]
    return copied
