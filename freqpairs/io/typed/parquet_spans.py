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
    """Say how to fetch each piece as one run of bytes.

    Return None unless each run fits half a task, and the wanted columns make up most of the runs' bytes.
    """
    if any(piece.file.compression or piece.columns.footer is None for piece in pieces):
        return None
    span_lengths = []
    wanted_bytes = 0
    for chunks in filter(None, map(_chunks, pieces)):
        starts, stops = zip(*chunks, strict=True)
        span_lengths.append(max(stops) - min(starts))
        wanted_bytes += sum(stops) - sum(starts)
    if max(span_lengths, default=0) > tuning.task_bytes // 2:
        return None
    if sum(span_lengths) > 2 * wanted_bytes + tuning.block_bytes:
        return None
    return ByteRanges(_span_of, _with_span)


def _chunks(piece: Piece) -> list[tuple[int, int]]:
    """Where each wanted column of each of its row groups starts and stops."""
    file = Parquet(pa.BufferReader(b""), piece.columns.footer)
    return file.chunks(piece.start, piece.stop, piece.columns.projection.stored.names)


def _span_of(piece: Piece, _: IO[bytes]) -> tuple[int, int]:
    starts, stops = zip(*_chunks(piece) or [(0, 0)], strict=True)
    return min(starts), min(max(stops) + PADDING, piece.file.size)


def _with_span(piece: Piece, start: int, blocks: Iterator[bytes]) -> Piece:
    """Give the piece a file of the true size, of which only the span from `start` can be read."""
    held = io.BytesIO()
    held.writelines(blocks)
    span = held.getbuffer()
    window = ranged_file(lambda position, size: span[position - start :][:size], piece.file.size, buffer_bytes=1)
    return piece._replace(file=replace(piece.file, content=pa.PythonFile(window, "r")))
