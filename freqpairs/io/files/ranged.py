"""A file object over any way to read a range of bytes."""

import io
from collections.abc import Callable
from typing import IO, Any

_Read = Callable[[int, int], bytes | memoryview]


def ranged_file(read: _Read, size: int, buffer_bytes: int, close: Callable[[], None] = lambda: None) -> IO[bytes]:
    """A seekable file of `size` bytes, which gets them by calling `read(position, count)`."""
    return io.BufferedReader(_Ranges(read, size, close), buffer_bytes)


class _Ranges(io.RawIOBase):
    def __init__(self, read: _Read, size: int, close: Callable[[], None]) -> None:
        self._read = read
        self._size = size
        self._close = close
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(self._position, len(buffer)) if self._position < self._size else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._close()
