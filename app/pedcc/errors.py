"""Failures that a user can act on. The message names the cause; `status` is its HTTP code."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class PedccError(Exception):
    status = 500


class Malformed(PedccError):
    """The request cannot be parsed, or did not arrive whole."""

    status = 400


class Unauthenticated(PedccError):
    status = 401


class Forbidden(PedccError):
    status = 403


class NotFound(PedccError):
    status = 404


class Stalled(PedccError):
    status = 408


class Conflict(PedccError):
    """The request is sound, but not in the present state of the task or collection."""

    status = 409


class TooLarge(PedccError):
    status = 413


class Unsupported(PedccError):
    status = 415


class Invalid(PedccError):
    """The input was read, and is wrong or ambiguous."""

    status = 422


class Unavailable(PedccError):
    """A later try may succeed."""

    status = 503


class Unreachable(Unavailable):
    """The client got no answer from the service."""


class Damaged(PedccError):
    """Something stored is missing, or is not what was written."""


class Misconfigured(PedccError):
    """The settings or the machine keep a process from doing its job."""


FILE_FAULTS = (Invalid, TooLarge, Unsupported)  # what one bad file raises. Any other error is not its fault


@contextmanager
def disk_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"The service cannot use its disk: {error.strerror or error}.") from error


@contextmanager
def whole_install(what: str) -> Iterator[None]:
    """Around what needs libraries that the small install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Misconfigured(
            f"{what} needs {error.name}, which is not installed. Install pedcc, not pedcc-client."
        ) from error


def some(names: Iterable[str], limit: int = 5) -> str:
    """Quote the first few distinct names for a message, and count the rest."""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(repr(name) for name in distinct[:limit])
    return shown if len(distinct) <= limit else f"{shown} and {len(distinct) - limit:,} more"
