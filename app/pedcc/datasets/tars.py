"""The members of a tar archive, plain or compressed, read in one pass."""

import bz2
import gzip
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from pedcc.datasets.limits import Allowance
from pedcc.datasets.members import Member, decode_name
from pedcc.errors import Invalid, TooLarge

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_CHUNK = 2**20
_DAMAGE = (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError, ValueError, OverflowError, RecursionError)


def looks_like_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar" or start.startswith(tuple(_COMPRESSIONS))


def tar_members(file: IO[bytes], size: int, encoding: str, allowance: Allowance) -> Iterator[Member]:
    start = file.read(tarfile.BLOCKSIZE)
    file.seek(0)
    unpack = next((opener for magic, opener in _COMPRESSIONS.items() if start.startswith(magic)), None)
    stream = _Stream(unpack(file) if unpack and start[257:262] != b"ustar" else file, size, allowance)
    with _readable():
        archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")  # type: ignore[arg-type]
        entries = 0
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            entries, stream.header_bytes = entries + 1, 0
            allowance.check_entries(entries)
            allowance.check_unpacking(size, info.offset_data + info.size)
            if not info.isdir():
                name = decode_name(info.name.encode(errors="surrogateescape"), encoding)
                yield Member(name, info.size, partial(_read, stream, info))
        # tarfile takes a missing or garbled header for the end of the archive.
        if not stream.at_end_marker:
            raise tarfile.ReadError("it stops before its end marker")
        while stream.content(_CHUNK):  # the compression's checksum comes last
            pass
    allowance.unpacked += stream.tell()


def _read(stream: _Stream, info: tarfile.TarInfo) -> bytes:
    if not info.isreg() or info.issparse():
        raise Invalid("It is a link or another special file. Pack the file itself: tar -h --hard-dereference.")
    # Damage ends the whole archive, since nothing after it can be trusted. `next` reports it.
    try:
        return b"".join(stream.content(min(_CHUNK, info.size - done)) for done in range(0, info.size, _CHUNK))
    except _DAMAGE as error:
        stream.damage = error
        raise Invalid("The file is damaged inside the archive.") from error


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Invalid(f"The tar archive is cut short or damaged: {error}.") from error


class _Stream:
    """The unpacked bytes, within the allowance."""

    def __init__(self, file: IO[bytes], packed: int, allowance: Allowance) -> None:
        self.tell = file.tell
        self.damage: Exception | None = None
        self.at_end_marker = False
        self.header_bytes = 0  # of the present member
        self._file = file
        self._packed = packed
        self._allowance = allowance

    def read(self, size: int) -> bytes:
        """For tarfile, which reads only headers, and gathers a long one in memory piece by piece."""
        self.header_bytes += size
        if size < 0 or self.header_bytes > _CHUNK:
            raise TooLarge(f"A header in the tar archive claims more than {_CHUNK:,} bytes.")
        return self.content(size)

    def content(self, size: int) -> bytes:
        self._check(self.tell())
        data = self._file.read(size)
        self.at_end_marker = data == tarfile.NUL * tarfile.BLOCKSIZE
        return data

    def seek(self, position: int) -> None:
        self._check(position)
        if position < self.tell() - 1:
            raise tarfile.ReadError("a member has a negative size")
        self._file.seek(position)

    def _check(self, position: int) -> None:
        if self.damage:
            raise self.damage
        self._allowance.check_unpacking(self._packed, position)
