"""A backup is one ZIP: a note of its format, the registry as SQLite, and every expert's file."""

import json
import lzma
import os
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from pedcc.errors import Conflict, Damaged, Invalid, Misconfigured
from pedcc.registry.copying import artifacts_of, copy_registry, require_empty
from pedcc.registry.database import Database
from pedcc.registry.migrate import migrate
from pedcc.services.backend import Backend
from pedcc.settings import Settings
from pedcc.storage.files import verified

FORMAT = 1

_NOTE = "pedcc-backup.json"
_REGISTRY = "registry.sqlite"
_DAMAGE = (
    OSError,
    KeyError,
    TypeError,
    ValueError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    sqlite3.Error,
)


def back_up(settings: Settings, path: Path) -> int:
    """Safe while the service runs. Return the number of experts."""
    if not (settings.database_url or settings.sqlite_file.exists()):
        raise Invalid(f"There is no installation in {settings.data_dir}. Give its --data-dir, or PEDCC_DATABASE_URL.")
    if path.exists():
        raise Conflict(f"{path} already exists. Choose another name.")
    backend = Backend(settings)
    with _writable(path), closing(backend.database), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, "partial")
        partial.touch(0o600)
        while (count := _write(backend, Path(folder, _REGISTRY), partial)) is None:
            pass
        partial.rename(path)
    return count


def _write(backend: Backend, registry: Path, path: Path) -> int | None:
    """Return the number of experts, or None if one was erased meanwhile, so that a later moment has to be saved."""
    registry.unlink(missing_ok=True)
    with closing(_migrated(registry)) as copy:
        copy_registry(backend.database, copy)
        artifacts = artifacts_of(copy)
    with path.open("wb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_NOTE, json.dumps({"format": FORMAT}))
            archive.write(registry, _REGISTRY, zipfile.ZIP_DEFLATED)
            for key in artifacts:
                try:
                    archive.writestr(key, backend.artifact(key))
                except Damaged:
                    if key in artifacts_of(backend.database):
                        raise
                    return None
        file.flush()
        os.fsync(file.fileno())
    return len(artifacts)


def restore(settings: Settings, path: Path) -> int:
    """Into an empty installation, embedded or distributed. Return the number of experts."""
    with opened(path) as backup:
        backend = Backend(settings)
        with closing(backend.database):
            require_empty(backend.database)
            artifacts = artifacts_of(backup.database)
            for key in artifacts:
                data = backup.artifact(key)
                with backend.store.writing(key) as file:
                    file.write(data)
            copy_registry(backup.database, backend.database)
    return len(artifacts)


class Backup:
    def __init__(self, archive: zipfile.ZipFile, database: Database) -> None:
        self._archive = archive
        self.database = database

    def artifact(self, key: str) -> bytes:
        with _readable(self._archive.filename):
            return verified(key, self._archive.read(key))


@contextmanager
def opened(path: Path) -> Iterator[Backup]:
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise Damaged(f"{path} cannot be read: {error.strerror}.") from error
    with file, tempfile.TemporaryDirectory() as folder:
        with _readable(path):
            archive = zipfile.ZipFile(file)
            if (found := json.loads(archive.read(_NOTE))["format"]) != FORMAT:
                raise Damaged(f"{path} has backup format {found}, which needs a newer pedcc.")
            registry = Path(archive.extract(_REGISTRY, folder))
            _check_registry(registry)
        with closing(_migrated(registry)) as database:
            yield Backup(archive, database)


def _migrated(registry: Path) -> Database:
    """An older backup is brought up to date by the same migrations as a live registry."""
    database = Database(f"sqlite:///{quote(str(registry))}")
    migrate(database)
    return database


def _check_registry(registry: Path) -> None:
    """Before it is migrated, which would turn an empty or foreign file into a registry that holds nothing."""
    with closing(sqlite3.connect(registry)) as connection:
        if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise ValueError("its registry is damaged")
        if not connection.execute("SELECT 1 FROM alembic_version, installation").fetchall():
            raise ValueError("its registry is empty")


@contextmanager
def _writable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Misconfigured(f"{path} cannot be written: {error.strerror or error}.") from error


@contextmanager
def _readable(path: object) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # what zipfile raises for a password, and for a compression method that it lacks
        raise Damaged(
            f"{path} is encrypted, or compressed in a way that pedcc does not read. "
            "Use the file that `pedcc backup` wrote, or pack its contents again as a plain ZIP."
        ) from error
    except _DAMAGE as error:
        raise Damaged(f"{path} is not a whole pedcc backup: {error}") from error
