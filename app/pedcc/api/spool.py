"""Where a request's files wait: in memory while small, then in one nameless file."""

import io
import tempfile
from pathlib import Path
from typing import IO

from pedcc.datasets.spans import open_span
from pedcc.errors import disk_failures

IN_MEMORY = 2**18


class Spool:
    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._folder = folder
        self._buffer = bytearray()
        self._file: IO[bytes] | None = None

    def write(self, data: bytes | memoryview) -> None:
        self._buffer += data
        self.size += len(data)

    def settle(self) -> None:
        """Move what was written to disk, unless all of it fits in memory. Call it before `open`."""
        if self.size > IN_MEMORY:
            with disk_failures():
                self._file = self._file or tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
                while self._buffer:
                    del self._buffer[: self._file.write(self._buffer)]

    def open(self, offset: int, size: int) -> IO[bytes]:
        if self._file:
            return open_span(self._file.fileno(), offset, size)
        return io.BytesIO(self._buffer[offset : offset + size])

    def close(self) -> None:
        if self._file:
            self._file.close()
