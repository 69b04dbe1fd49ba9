"""The size and CRC-32 of each part, which a summary records so that a damaged part is noticed."""

import io
import zlib
from typing import IO, Any, TypedDict

_CHUNK_BYTES = 1 << 20


class Checksum(TypedDict):
    bytes: int
    crc32: int


class ChecksumWriter(io.RawIOBase):
    """Pass bytes on to a file, and keep their checksum. Closing this leaves the file open."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.checksum = Checksum(bytes=0, crc32=0)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._file.write(data)
        return _update(self.checksum, data)


def require_checksum(file: IO[bytes], recorded: Checksum) -> None:
    """Read a file to its end, and raise a `ValueError` if it is not the one that was recorded."""
    actual = Checksum(bytes=0, crc32=0)
    while chunk := file.read(_CHUNK_BYTES):
        _update(actual, chunk)
    if actual["bytes"] != recorded["bytes"]:
        raise ValueError(f"it has {actual['bytes']:,} bytes, and the summary says {recorded['bytes']:,}")
    if actual["crc32"] != recorded["crc32"]:
        raise ValueError("its checksum is not the one in the summary")


def _update(checksum: Checksum, data: Any) -> int:
    """Add bytes to a checksum, and return their number."""
    size = memoryview(data).nbytes
    checksum["bytes"] += size
    checksum["crc32"] = zlib.crc32(data, checksum["crc32"])
    return size
