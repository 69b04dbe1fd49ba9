"""Have classic Spark stream to each task just the bytes of its piece, from any filesystem and a file of any size.

Spark's one reader of plain bytes takes records of equal size. So the driver reads the odd bytes at the start of each
piece, and sends them along.
"""

import io
import itertools
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from freqpairs.backends.base import Data
from freqpairs.io.files.input_files import Piece
from freqpairs.io.files.scan import ByteRanges
from freqpairs.io.files.unpacking import REMOTE_THREADS, opened
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.remote_files import file_changed

RECORD_BYTES = 1 << 14


class _Span(NamedTuple):
    """The bytes of one piece: `lead`, which the driver has read from `start`, and then whole records."""

    piece: Piece
    start: int
    lead: bytes
    records: int
    checksum: int  # It is of the first record, and shows a task that the file is still what the driver read.


def streamed_pieces(
    backend: SparkBackend, pieces: Sequence[Piece], spans: ByteRanges, block_bytes: int
) -> Data[Piece] | None:
    """The pieces with their bytes, in a task for each. None if this release of Spark cannot be told what to read."""

    def plan(piece: Piece) -> _Span:
        with opened(piece.file, backend) as raw:
            if raw.seek(0, io.SEEK_END) != piece.file.size:
                raise file_changed()
            start, stop = spans.find(piece, raw)
            records, odd = divmod(stop - start, RECORD_BYTES)
            raw.seek(start)
            return _Span(piece, start, raw.read(odd), records, zlib.crc32(raw.read(RECORD_BYTES)))

    with ThreadPoolExecutor(REMOTE_THREADS) as threads:
        planned = list(threads.map(plan, pieces))
    runs = []
    for span in planned:
        # Some filesystems refuse a seek to the very end, even if nothing is read there.
        position = span.start + len(span.lead) if span.records else 0
        runs.append((span.piece.file.uri, position, span.records))
    records = backend.records_of(runs, RECORD_BYTES)
    if records is None:
        return None
    shared = backend.share(planned)

    def filled(number: int, arriving: Iterator[bytes]) -> list[Piece]:
        span = shared.value[number]
        return [spans.fill(span.piece, span.start, _blocks(span, arriving, max(1, block_bytes // RECORD_BYTES)))]

    return records.map_numbered(filled)


def _blocks(span: _Span, records: Iterator[bytes], per_block: int) -> Iterator[bytes]:
    """Join the lead and the records into blocks, and check that they are those that the driver planned for."""
    lead, seen = span.lead, 0
    while True:
        block = list(itertools.islice(records, per_block))
        if not block and not lead:
            break
        if block and seen == 0 and zlib.crc32(block[0]) != span.checksum:
            raise file_changed()
        yield b"".join([lead, *block])
        lead, seen = b"", seen + len(block)
    if seen != span.records:  # A cluster may be set to pass over files that it cannot read.
        raise file_changed()
