"""The members of a ZIP archive."""

import copy
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from pedcc.datasets.limits import Allowance
from pedcc.datasets.members import Member, decode_name
from pedcc.errors import Invalid
from pedcc.names import is_litter

_ENCRYPTED = 0x1
_UTF8 = 0x800
_DEFLATE64 = 9  # Windows Explorer packs large archives with it
_DEFLATE64_STEP = 512  # packed bytes at a time, which unpack to 15 MB at most
_UNICODE_PATH = 0x7075
_LONGEST_ENTRY = 256  # bytes of directory that an entry may take, on average
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OverflowError, NotImplementedError)


def zip_members(file: IO[bytes], size: int, encoding: str, allowance: Allowance) -> Iterator[Member]:
    guard = _DirectoryGuard(file, allowance)
    try:
        archive = zipfile.ZipFile(guard)
    except _DAMAGE as error:
        raise Invalid(f"The ZIP archive is cut short or damaged: {error}.") from error
    guard.read = file.read  # type: ignore[method-assign]

    named = (_named(info, encoding) for info in archive.infolist())
    entries = [(name, info) for name, info in named if name and not is_litter(name)]
    # zipfile never returns more than the declared size, so the directory alone exposes a bomb.
    unpacked = sum(info.file_size for _, info in entries)
    allowance.check_files(len(entries))
    allowance.check_unpacking(size, unpacked)
    allowance.unpacked += unpacked
    for name, info in entries:
        if info.flag_bits & _ENCRYPTED:
            raise Invalid(f"The archive is encrypted ({name!r}). Pack it again without a password.")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _DEFLATE64):
            method = zipfile.compressor_names.get(info.compress_type, info.compress_type)  # type: ignore[attr-defined]
            raise Invalid(
                f"{name!r} is compressed with the method {method}. Pack it with plain Deflate or as tar, "
                "or unpack it and send the folder with `pedcc learn`."
            )
    for name, info in entries:
        yield Member(name, info.file_size, partial(_read, archive, info))


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if stat.S_ISLNK(info.external_attr >> 16):
        raise Invalid("It is a link, and the archive does not hold the file itself. Pack it again without zip -y.")
    try:
        if info.compress_type == _DEFLATE64:
            return _read_deflate64(archive, info)
        with archive.open(info) as member:
            return member.read(info.file_size + 1)
    except _DAMAGE as error:
        raise Invalid(f"The file is damaged inside the archive: {error}.") from error


def _read_deflate64(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """zipfile hands over the packed bytes as those of a stored file. The library has no limit on its output."""
    import inflate64

    packed = copy.copy(info)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
    del packed.CRC  # it is that of the unpacked bytes
    inflater, data = inflate64.Inflater(), bytearray()
    with archive.open(packed) as member:
        while not inflater.eof and len(data) <= info.file_size and (step := member.read(_DEFLATE64_STEP)):
            data += inflater.inflate(step)
    if len(data) != info.file_size or zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile("its size or checksum is wrong")
    return bytes(data)


def _named(info: zipfile.ZipInfo, encoding: str) -> tuple[str, zipfile.ZipInfo]:
    """The entry with its tidy name, which is empty for a folder."""
    if info.flag_bits & _UTF8:
        raw, encoding = info.orig_filename.encode(), "utf-8"
    else:
        raw = info.orig_filename.encode("cp437")  # undoes zipfile's guess: macOS writes UTF-8 unmarked
        if unicode_path := _unicode_path(info.extra, raw):
            raw, encoding = unicode_path, "utf-8"
    is_folder = not info.file_size and raw.endswith((b"/", b"\\"))
    return "" if is_folder else decode_name(raw, encoding), info


def _unicode_path(extra: bytes, raw: bytes) -> bytes | None:
    """WinRAR and 7-Zip put a UTF-8 name beside the one in the local code page."""
    while len(extra) >= 4:
        kind, length = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH and extra[4:9] == struct.pack("<BI", 1, zlib.crc32(raw)):
            return extra[9 : 4 + length]
        extra = extra[4 + length :]
    return None


class _DirectoryGuard:
    """zipfile reads the whole directory at once and builds an object for each entry. Count them first."""

    def __init__(self, file: IO[bytes], allowance: Allowance) -> None:
        self._file = file
        self._allowance = allowance

    def read(self, size: int = -1, /) -> bytes:
        self._allowance.check_entries((size - 2**17) // _LONGEST_ENTRY)
        data = self._file.read(size)
        self._allowance.check_entries(data.count(b"PK\x01\x02"))
        return data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
