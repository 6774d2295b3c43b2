"""Send references in place of the files that a collection already has. The service still decides every label."""

import hashlib
import io
import os
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Protocol

from pedcc.client.folders import files_under, folder_as_tar, reading
from pedcc.client.parts import Part, Source, bytes_part
from pedcc.datasets.archives import archive_members
from pedcc.datasets.limits import Allowance
from pedcc.datasets.members import Member
from pedcc.datasets.references import reference_to
from pedcc.datasets.sources import may_hold_labels
from pedcc.errors import Invalid, PedccError
from pedcc.names import is_litter

_LARGEST_MEMBER = 2**27  # bytes; a member is read whole
_MOST_MEMBERS = 10**6
_LONGEST_NAME = 2**16 - 1  # bytes, in a ZIP archive


class _Sendable(Protocol):
    def digests(self) -> Iterator[str]: ...

    def without(self, known: Set[str]) -> Part: ...


def without_known(
    sources: Sequence[Source],
    parts: Sequence[Part],
    name_encoding: str,
    ask: Callable[[Set[str]], Set[str]],
    on_hashed: Callable[[int], None],
) -> list[Part]:
    """Each source has its part. `ask` tells which digests the collection knows."""
    sendables = [_sendable(source, part, name_encoding) for source, part in zip(sources, parts, strict=True)]
    digests = set()
    for done, digest in enumerate((digest for sendable in sendables for digest in sendable.digests()), start=1):
        digests.add(digest)
        on_hashed(done)
    known = ask(digests)
    return [sendable.without(known) for sendable in sendables]


def _sendable(source: Source, part: Part, name_encoding: str) -> _Sendable:
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.is_dir():
        return _Folder(part, path)
    if part.field == "archive":
        return _Archive(part, path, name_encoding)
    return _File(part, path) if path else _Bytes(part)


class _Hashed:
    """A file's digest, which holds for as long as the file is not touched."""

    __slots__ = ("_stamp", "digest")

    def __init__(self, path: Path) -> None:
        self._stamp = _stamp(path)
        with reading(path), path.open("rb", buffering=0) as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()

    def reference(self, path: Path, known: Set[str]) -> bytes | None:
        return reference_to(self.digest) if self.digest in known and _stamp(path) == self._stamp else None


def _stamp(path: Path) -> tuple[int, ...]:
    with reading(path):
        status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _Bytes:
    def __init__(self, part: Part) -> None:
        self._part = part

    def digests(self) -> Iterator[str]:
        self._digest = hashlib.sha256(b"".join(self._part.chunks())).hexdigest()
        yield self._digest

    def without(self, known: Set[str]) -> Part:
        part = self._part
        return bytes_part(part.field, part.name, reference_to(self._digest)) if self._digest in known else part


class _File:
    def __init__(self, part: Part, path: Path) -> None:
        self._part = part
        self._path = path

    def digests(self) -> Iterator[str]:
        self._hashed = _Hashed(self._path)
        yield self._hashed.digest

    def without(self, known: Set[str]) -> Part:
        def chunks() -> Iterator[bytes]:
            reference = self._hashed.reference(self._path, known)
            yield from [reference] if reference else self._part.chunks()

        if self._hashed.digest not in known:
            return self._part
        return self._part._replace(size=len(reference_to(self._hashed.digest)), chunks=chunks)


class _Folder:
    def __init__(self, part: Part, path: Path) -> None:
        self._part = part
        self._path = path
        self._files: dict[str, _Hashed] = {}

    def digests(self) -> Iterator[str]:
        for path in files_under(self._path):
            self._files[str(path)] = hashed = _Hashed(path)
            yield hashed.digest

    def without(self, known: Set[str]) -> Part:
        def stand_in(path: Path) -> bytes | None:
            hashed = self._files.get(str(path))
            return hashed.reference(path, known) if hashed else None

        return self._part._replace(chunks=partial(folder_as_tar, self._path, stand_in))


class _Archive:
    """It is packed anew as a ZIP archive, whose names are marked as UTF-8 whatever `name_encoding` says."""

    def __init__(self, part: Part, path: Path | None, name_encoding: str) -> None:
        self._part = part
        self._path = path
        self._name_encoding = name_encoding
        self._members: list[tuple[str, int]] = []  # digest and size

    def digests(self) -> Iterator[str]:
        if may_hold_labels(self._part.name):
            return
        try:
            for member in self._read():
                self._members.append((hashlib.sha256(member.read()).hexdigest(), member.size))
                yield self._members[-1][0]
        except PedccError:  # it is sent as it is, and the service says what is wrong with it
            self._members.clear()

    def without(self, known: Set[str]) -> Part:
        unknown = [size for digest, size in self._members if digest not in known]
        if len(unknown) == len(self._members) or sum(unknown) >= self._part.size:
            return self._part
        return self._part._replace(size=0, chunks=partial(self._repacked, known))

    def _repacked(self, known: Set[str]) -> Iterator[bytes]:
        """Each member is hashed again, so that an archive that was replaced meanwhile is sent as it now is."""
        pipe = _Pipe()
        with zipfile.ZipFile(pipe, "w") as archive:
            for member in self._read():
                data = member.read()
                digest = hashlib.sha256(data).hexdigest()
                archive.writestr(zipfile.ZipInfo(member.name), reference_to(digest) if digest in known else data)
                archive.NameToInfo.clear()  # or zipfile warns of a name that comes twice
                yield pipe.take()
        yield pipe.take()

    def _read(self) -> Iterator[Member]:
        allowance = Allowance(_MOST_MEMBERS, sys.maxsize, _LARGEST_MEMBER)
        with self._open() as file:
            for member in archive_members(file, self._part.size, self._name_encoding, allowance):
                if is_litter(member.name):
                    continue
                if member.size > _LARGEST_MEMBER or not self._fits_a_zip(member.name):
                    raise Invalid(f"{member.name!r} cannot be packed again.")
                yield member

    def _fits_a_zip(self, name: str) -> bool:
        raw = name.encode(errors="replace")
        # zipfile leaves an ASCII name unmarked, so that one is read by the code page.
        read_back = raw.decode(self._name_encoding if name.isascii() else "utf-8", errors="replace")
        return read_back == name and "\0" not in name and 0 < len(raw) <= _LONGEST_NAME

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if self._path is None:
            yield io.BytesIO(b"".join(self._part.chunks()))
        else:
            with reading(self._path), self._path.open("rb") as file:
                yield file


class _Pipe:
    """Holds what was written until it is taken."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: bytes, /) -> int:
        self._written.append(data)
        return len(data)

    def flush(self) -> None:
        """There is nowhere to flush to."""

    close = flush

    def take(self) -> bytes:
        data = b"".join(self._written)
        self._written.clear()
        return data
