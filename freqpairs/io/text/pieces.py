"""Cut text files for the tasks at line ends, and read the bytes of each piece."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import IO

from freqpairs.backends.base import Backend
from freqpairs.io.files.input_files import InputFile, Piece
from freqpairs.io.files.scan import ByteRanges, Fetch, piece_bytes
from freqpairs.io.files.unpacking import opened, unpacked
from freqpairs.stages.tuning import Tuning

SAMPLED_FILES = 8
_LINE_END = re.compile(rb"\r\n?|\n")


def cut_at_lines(
    files: Sequence[InputFile], encoding: str, tuning: Tuning, backend: Backend, *, may_cut: bool
) -> list[Piece]:
    """Cut large files into pieces of about equal size. A task moves each cut on to the start of the next line."""
    largest_piece = piece_bytes(sum(file.unpacked_size for file in files), backend, tuning)
    may_cut = may_cut and _has_ascii_line_ends(encoding)
    pieces = []
    for file in files:
        count = 1
        if may_cut and not file.compression:
            count = max(1, math.ceil(file.size / largest_piece))
        cuts = [file.size * number // count for number in range(count + 1)]
        pieces += [Piece(file, start, stop, file.unpacked_size // count) for start, stop in itertools.pairwise(cuts)]
    return pieces


def line_fetch(files: Sequence[InputFile], encoding: str) -> tuple[Fetch, ByteRanges | None]:
    """How Spark is to fetch the files that tasks cannot open.

    It can fetch lines only if they end as in ASCII, and if it has a codec for the compression.
    """
    by_lines = _has_ascii_line_ends(encoding) and not any(file.compression in ("zip", "zst") for file in files)
    is_plain = not any(file.compression or file.content is not None for file in files)
    ranges = ByteRanges(_span, _with_blocks) if is_plain else None
    return ("lines" if by_lines else "bytes"), ranges


def blocks_of(piece: Piece, size: int) -> Iterator[bytes]:
    """The unpacked bytes of a piece, in blocks of about `size`."""
    if piece.fetched:
        yield from piece.fetched
        return
    with opened(piece.file) as raw:
        if piece.file.compression:
            yield from unpacked(raw, piece.file, size)
        else:
            start, stop = _span(piece, raw)
            while start < stop:
                # A block ends with a line, if one ends soon. It then need not be copied to join the line's two parts.
                end = min(start + size, stop)
                end = min(_next_line(raw, end, min(end + size // 64, stop)), stop)
                raw.seek(start)
                yield raw.read(end - start)
                start = end


def _span(piece: Piece, raw: IO[bytes]) -> tuple[int, int]:
    """The byte range of the lines that begin in the piece."""
    return _next_line(raw, piece.start, piece.file.size), _next_line(raw, piece.stop, piece.file.size)


def _with_blocks(piece: Piece, _: int, blocks: Iterator[bytes]) -> Piece:
    return piece._replace(fetched=blocks)


def _has_ascii_line_ends(encoding: str) -> bool:
    """Whether the text can be cut after any newline byte."""
    return "\n".encode(encoding) == b"\n" and not encoding.startswith(("iso2022", "utf-7", "hz"))


def _next_line(raw: IO[bytes], position: int, size: int, step: int = 1 << 14) -> int:
    """Where the first line begins that does not begin before `position`."""
    if position in (0, size):
        return position
    for start in range(position - 1, size - 1, step):
        raw.seek(start)
        # One byte more is read, as it may be the second half of a Windows line end.
        line_end = _LINE_END.search(raw.read(step + 1))
        if line_end and line_end.start() < step:
            return start + line_end.end()
    return size
