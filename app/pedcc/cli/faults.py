"""Tell a fault of the user's files or folders from a bug, which keeps its traceback."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pedcc.errors import Damaged, Misconfigured

if TYPE_CHECKING:
    from pedcc.settings import Settings


@contextmanager
def file_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise Misconfigured(f"{error.filename} cannot be used: {cause}." if error.filename else f"{cause}.") from error


@contextmanager
def installation(data_dir: Path | None) -> Iterator[Settings]:
    """The settings, for a command that opens the registry itself."""
    from pedcc.settings import load_settings

    settings = load_settings(data_dir)
    try:
        yield settings
    except Exception as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, sqlite3.Error | Damaged):
            cause = cause.__cause__
        # SQLite's other errors are for wrong statements.
        if type(cause) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
            raise
        registry = "PEDCC_DATABASE_URL" if settings.database_url else settings.sqlite_file
        raise Misconfigured(f"The registry at {registry} cannot be used: {cause}.") from error
