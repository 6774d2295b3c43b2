"""Tell an archive by its content, and hand it to the reader for its kind."""

from collections.abc import Iterator
from typing import IO

from pedcc.datasets.limits import Allowance
from pedcc.datasets.members import Member
from pedcc.datasets.tars import looks_like_tar, tar_members
from pedcc.datasets.zips import zip_members
from pedcc.errors import Invalid, Unsupported

SIGNATURE_BYTES = 512


def is_archive(start: bytes) -> bool:
    return looks_like_tar(start) or start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def archive_members(file: IO[bytes], size: int, encoding: str, allowance: Allowance) -> Iterator[Member]:
    start = file.read(SIGNATURE_BYTES)
    file.seek(0)
    if not start.strip(b"\0"):
        raise Invalid("The archive is empty.")
    if not is_archive(start):
        raise Unsupported("This is not a ZIP or tar archive. Send single images as `files`, with a label.")
    return (tar_members if looks_like_tar(start) else zip_members)(file, size, encoding, allowance)
