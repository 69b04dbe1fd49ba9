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
from freqpairs.spark.remote_files import changed

RECORD_BYTES = 1 << 14


class _Fetch(NamedTuple):
    piece: Piece
    start: int
    lead: bytes
    records: int
    checksum: int  # of the first record, by which a task sees that it reads the file that the driver read


def streamed_pieces(
    backend: SparkBackend, pieces: Sequence[Piece], spans: ByteRanges, block_bytes: int
) -> Data[Piece] | None:
    """A task for each piece. None if this release of Spark cannot be told what to read."""

    def plan(piece: Piece) -> _Fetch:
        with opened(piece.file, backend) as raw:
            if raw.seek(0, io.SEEK_END) != piece.file.size:
                raise changed()
            start, stop = spans.find(piece, raw)
            records, odd = divmod(stop - start, RECORD_BYTES)
            raw.seek(start)
            return _Fetch(piece, start, raw.read(odd), records, zlib.crc32(raw.read(RECORD_BYTES)))

    with ThreadPoolExecutor(REMOTE_THREADS) as threads:
        fetches = list(threads.map(plan, pieces))
    # Some filesystems refuse a seek to the very end, even if nothing is read there.
    wanted = [(each.piece.file.uri, each.records and each.start + len(each.lead), each.records) for each in fetches]
    if (records := backend.records_of(wanted, RECORD_BYTES)) is None:
        return None
    shared = backend.share(fetches)

    def filled(number: int, own: Iterator[bytes]) -> list[Piece]:
        fetch = shared.value[number]
        return [spans.fill(fetch.piece, fetch.start, _blocks(fetch, own, max(1, block_bytes // RECORD_BYTES)))]

    return records.map_numbered(filled)


def _blocks(fetch: _Fetch, records: Iterator[bytes], per_block: int) -> Iterator[bytes]:
    lead, seen = fetch.lead, 0
    while (block := list(itertools.islice(records, per_block))) or lead:
        if block and not seen and zlib.crc32(block[0]) != fetch.checksum:
            raise changed()
        yield b"".join([lead, *block])
        lead, seen = b"", seen + len(block)
    if seen != fetch.records:  # a cluster may be set to pass over files that it cannot read
        raise changed()
