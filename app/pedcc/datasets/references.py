"""A reference stands in an upload for a file that the collection already has, under that file's name."""

import hashlib
import re

_MARK = b"pedcc-sha256:"
_REFERENCE = re.compile(_MARK + rb"([0-9a-f]{64})\s?")


def reference_to(digest: str) -> bytes:
    return _MARK + digest.encode()


def referenced(data: bytes) -> str | None:
    """The digest, if the data is a reference."""
    found = _REFERENCE.fullmatch(data)
    return found[1].decode() if found else None


def digest_of(data: bytes) -> str:
    """Of a file, or of the one that it stands for."""
    return referenced(data) or hashlib.sha256(data).hexdigest()
