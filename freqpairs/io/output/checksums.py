"""The size and CRC-32 of each part, which a summary records so that a damaged part is noticed."""

import io
import zlib
from typing import IO, Any, TypedDict

_CHUNK_BYTES = 1 << 20


class Checksum(TypedDict):
    bytes: int
    crc32: int


class ChecksumWriter(io.RawIOBase):
    """Passes bytes on to a file, which it leaves open, and keeps their checksum."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.checksum = Checksum(bytes=0, crc32=0)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._file.write(data)
        return _add(self.checksum, data)


def require_checksum(file: IO[bytes], recorded: Checksum) -> None:
    """Read a file to its end, and raise a `ValueError` if it is not the one that was recorded."""
    found = Checksum(bytes=0, crc32=0)
    while chunk := file.read(_CHUNK_BYTES):
        _add(found, chunk)
    if found["bytes"] != recorded["bytes"]:
        raise ValueError(f"it has {found['bytes']:,} bytes, and the summary says {recorded['bytes']:,}")
    if found["crc32"] != recorded["crc32"]:
        raise ValueError("its checksum is not the one in the summary")


def _add(checksum: Checksum, data: Any) -> int:
    size = memoryview(data).nbytes
    checksum["bytes"] += size
    checksum["crc32"] = zlib.crc32(data, checksum["crc32"])
    return size
