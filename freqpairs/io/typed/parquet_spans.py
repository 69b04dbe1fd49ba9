"""Read some row groups of a Parquet file from its footer and only the bytes that hold them."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

import pyarrow as pa

from freqpairs.io.files.input_files import Piece
from freqpairs.io.files.ranged import ranged_file
from freqpairs.io.files.scan import ByteRanges
from freqpairs.io.typed.formats import Parquet
from freqpairs.stages.tuning import Tuning

# Arrow reads so far past a column that an old writer may have sized wrongly.
PADDING = 100


def parquet_spans(pieces: Sequence[Piece], tuning: Tuning) -> ByteRanges | None:
    """None unless each span fits half a task, and the wanted columns are most of their bytes."""
    if any(piece.file.compression or piece.columns.footer is None for piece in pieces):
        return None
    chunks = [own for piece in pieces if (own := _chunks(piece))]
    lengths = [max(stop for _, stop in own) - min(own)[0] for own in chunks]
    wanted = sum(stop - start for own in chunks for start, stop in own)
    if max(lengths, default=0) > tuning.task_bytes // 2 or sum(lengths) > 2 * wanted + tuning.block_bytes:
        return None
    return ByteRanges(_find, _fill)


def _chunks(piece: Piece) -> list[tuple[int, int]]:
    """Where each wanted column of each of its row groups starts and stops."""
    file = Parquet(pa.BufferReader(b""), piece.columns.footer)
    return file.chunks(piece.start, piece.stop, piece.columns.selection.stored.names)


def _find(piece: Piece, _: IO[bytes]) -> tuple[int, int]:
    starts, stops = zip(*_chunks(piece) or [(0, 0)], strict=True)
    return min(starts), min(max(stops) + PADDING, piece.file.size)


def _fill(piece: Piece, start: int, blocks: Iterator[bytes]) -> Piece:
    held = io.BytesIO()
    held.writelines(blocks)
    span = held.getbuffer()
    window = ranged_file(lambda position, size: span[position - start :][:size], piece.file.size, buffer_bytes=1)
    return piece._replace(file=replace(piece.file, content=pa.PythonFile(window, "r")))
