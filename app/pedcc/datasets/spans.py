"""Read a stretch of an open file as a file of its own. Many threads can share one descriptor."""

import io
import os
from typing import IO, Any

_SMALL = 2**20


def open_span(descriptor: int, offset: int, size: int) -> IO[bytes]:
    if size <= _SMALL:
        return io.BytesIO(os.pread(descriptor, size, offset))
    return io.BufferedReader(_Span(descriptor, offset, size), 2**16)


class _Span(io.RawIOBase):
    def __init__(self, descriptor: int, offset: int, size: int) -> None:
        self._descriptor = descriptor
        self._offset = offset
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        if wanted <= 0:
            return 0
        count = os.preadv(self._descriptor, [memoryview(buffer)[:wanted]], self._offset + self._position)
        self._position += count
        return count
