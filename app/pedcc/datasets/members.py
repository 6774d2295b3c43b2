"""A file of an upload, wherever it came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, NamedTuple

from pedcc.errors import Invalid
from pedcc.names import is_litter, tidy_name


class SentFile(NamedTuple):
    """A part of a request."""

    name: bytes  # as sent: its encoding is an option of the task
    size: int
    open: Callable[[], IO[bytes]]


@dataclass(frozen=True, slots=True)
class Member:
    name: str  # tidy
    size: int
    read: Callable[[], bytes]  # valid until the next member is asked for; raises Invalid if damaged


def decode_name(raw: bytes, encoding: str) -> str:
    try:
        return tidy_name(raw.decode(encoding))
    except UnicodeError:
        shown = tidy_name(raw.decode(errors="backslashreplace").replace("\\x", "%"))
        if is_litter(shown):
            return shown
        raise Invalid(
            f"The file name {shown!r} is not {encoding}. Set the option name_encoding to the code page of the "
            "computer that named it: cp437 or cp850 (Western Windows), cp866, cp932, gbk, big5, cp949…"
        ) from None
