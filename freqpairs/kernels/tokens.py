"""Cut lines of text into items."""

import numpy as np
import pyarrow as pa

from freqpairs.kernels.baskets import take_runs
from freqpairs.kernels.instructions import LINE, count_ones, equal_in_line, trailing_zeros
from freqpairs.kernels.jit import ONE, Array, Out, inlined, kernel, offsets_of, u64
from freqpairs.kernels.texts import Spans, TextTable

NEWLINE = ord("\n")
QUOTE = ord('"')
SPACE = ord(" ")
# The text is read in stretches of this many bytes. A word describes a stretch, with one bit for each byte.
STRETCH = LINE
# `_list_bits` writes this many positions before it tests whether it is done.
BITS_AT_ONCE = 12


def split_lines(text: bytes, separators: bytes) -> tuple[Array, Array, pa.Array]:
    r"""Split lines that each end in a newline at any of the separator bytes, leaving out empty items.

    Returns where each line's items start, the items' codes, and the items that the codes stand for.

    >>> offsets, codes, items = split_lines(b"a b\n\nb  c\n", b" ")
    >>> offsets.tolist(), codes.tolist(), items.to_pylist()
    ([0, 2, 2, 4], [0, 1, 1, 2], ['a', 'b', 'c'])
    """
    data = np.frombuffer(text, np.uint8)
    if len(data) >= (1 << 31) - STRETCH:
        raise ValueError(f"the text must be under 2 GiB, but got {len(data):,} bytes")
    stretches = len(data) // STRETCH + 1
    # The last stretch is padded with newlines. The empty lines that this adds are cut off below.
    last_stretch = np.full(STRETCH, NEWLINE, np.uint8)
    last_stretch[: len(data) % STRETCH] = data[(stretches - 1) * STRETCH :]
    gaps, newlines = np.empty(stretches, u64), np.empty(stretches, u64)
    tokens, lines = _mark_gaps(data, last_stretch, np.frombuffer(separators, np.uint8), gaps, newlines)

    starts, ends = np.empty(tokens + STRETCH, np.int32), np.empty(tokens + STRETCH, np.int32)
    offsets = np.zeros(lines + 1, np.int32)
    _list_tokens(gaps, newlines, starts, ends, offsets)
    padding = STRETCH - len(data) % STRETCH
    offsets = offsets[:-padding]

    table = TextTable(Spans(data, starts[: offsets[-1]], ends[: offsets[-1]]))
    _, item_starts, item_ends = table.distinct
    item_offsets = offsets_of(item_ends - item_starts, np.int32)
    item_bytes = take_runs(data, item_starts, item_offsets)
    items = pa.StringArray.from_buffers(len(item_starts), pa.py_buffer(item_offsets), pa.py_buffer(item_bytes))
    return offsets, table.encoded.codes, items


def without_first_cells(text: bytes, separators: bytes, count: int, *, quoted: bool) -> bytes:
    r"""Overwrite the first cells of each line with separators. An empty cell counts, except between white space.

    >>> without_first_cells(b'"a,b",c\n,d,e\n', b",", 1, quoted=True)
    b',,,,,,c\n,d,e\n'
    """
    data = np.frombuffer(text, np.uint8).copy()
    is_separator = np.zeros(256, np.uint8)
    is_separator[list(separators)] = 1
    _overwrite_cells(data, is_separator, separators[0], count, quoted)
    return data.tobytes()


@kernel
def _overwrite_cells(data: Out, is_separator: Array, filler: int, count: int, quoted: bool) -> None:
    cells_left = count
    at_cell_start = True
    in_quotes = False
    just_closed = False  # A quote right after a closing quote is a doubled one, so the quoted cell goes on.
    for i in range(len(data)):
        byte = data[i]
        if not (cells_left or quoted) and byte != NEWLINE:
            continue
        if byte == NEWLINE and not in_quotes:
            cells_left, at_cell_start, just_closed = count, True, False
            continue
        if cells_left:
            data[i] = filler
        if in_quotes:
            just_closed = byte == QUOTE
            in_quotes = not just_closed
        elif is_separator[byte]:
            if cells_left and not (at_cell_start and filler == SPACE):
                cells_left -= 1
            at_cell_start, just_closed = True, False
        else:
            in_quotes = quoted != 0 and byte == QUOTE and (at_cell_start or just_closed)
            at_cell_start, just_closed = False, False


@kernel
def _mark_gaps(data: Array, last_stretch: Array, separators: Array, gaps: Out, newlines: Out) -> tuple[int, int]:
    """Set a bit in `gaps` for each byte outside the tokens. Returns the number of tokens and of lines."""
    tokens, lines, gap_before = u64(0), u64(0), ONE
    for stretch in range(len(gaps)):
        if stretch + 1 < len(gaps):
            source, position = data, stretch * STRETCH
        else:
            source, position = last_stretch, 0
        gap = equal_in_line(source, position, NEWLINE)
        newlines[stretch] = gap
        lines += count_ones(gap)
        separator = 0
        while separator < len(separators):
            gap |= equal_in_line(source, position, separators[separator])
            separator += 1
        gaps[stretch] = gap
        # A token starts at each byte that follows a gap and is not a gap itself.
        after_gap = gap << ONE | gap_before
        tokens += count_ones(~gap & after_gap)
        gap_before = gap >> u64(63)
    return int(tokens), int(lines)


@kernel
def _list_tokens(gaps: Array, newlines: Array, starts: Out, ends: Out, offsets: Out) -> None:
    """List where each token starts and ends, and in `offsets` how many tokens come before each line."""
    start_count = end_count = u64(0)
    line = ONE
    gap_before = ONE
    for stretch in range(len(gaps)):
        gap, newline_bits, position = gaps[stretch], newlines[stretch], u64(stretch * STRETCH)
        after_gap = gap << ONE | gap_before
        start_bits, end_bits = ~gap & after_gap, gap & ~after_gap
        while newline_bits:
            up_to_newline = newline_bits ^ (newline_bits - ONE)
            offsets[line] = start_count + count_ones(start_bits & up_to_newline)
            line += ONE
            newline_bits &= newline_bits - ONE  # This clears the lowest set bit.
        start_count = _list_bits(start_bits, position, starts, start_count)
        end_count = _list_bits(end_bits, position, ends, end_count)
        gap_before = gap >> u64(63)


@inlined
def _list_bits(bits: np.uint64, position: np.uint64, listed: Array, size: np.uint64) -> np.uint64:
    """Append the positions of the set bits, and return the new size.

    Writing a few positions too many is cheaper than a mispredicted branch, so `listed` needs room to spare.
    """
    stop = size + count_ones(bits)
    while size < stop:
        for step in range(u64(BITS_AT_ONCE)):
            listed[size + step] = position + trailing_zeros(bits)
            bits &= bits - ONE
        size += u64(BITS_AT_ONCE)
    return stop
