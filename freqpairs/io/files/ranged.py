"""A file object over any way to read a range of bytes."""

import io
from collections.abc import Callable
from typing import IO, Any

_Read = Callable[[int, int], bytes | memoryview]


def ranged_file(read: _Read, size: int, buffer_bytes: int, close: Callable[[], None] = lambda: None) -> IO[bytes]:
    """A file of `size` bytes, of which `read` gives so many from a position."""
    return io.BufferedReader(_Ranges(read, size, close), buffer_bytes)


class _Ranges(io.RawIOBase):
    def __init__(self, read: _Read, size: int, close: Callable[[], None]) -> None:
        self._read, self._size, self._close, self._position = read, size, close, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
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
