"""A backup is one ZIP: a note of its format, the registry as SQLite, every expert's file and the kept images."""

import json
import lzma
import os
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

from pedcc.errors import Conflict, Damaged, Invalid, Misconfigured
from pedcc.registry.copying import artifacts_of, copy_registry, count_experts, kept_files, require_empty
from pedcc.registry.database import Database
from pedcc.registry.migrate import migrate
from pedcc.registry.retention import purges
from pedcc.services.backend import Backend
from pedcc.settings import Settings
from pedcc.storage.files import verified
from pedcc.storage.images import IMAGES, keys_of, verified_image, writing_behind

FORMAT = 2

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


def back_up(settings: Settings, path: Path, *, images: bool = True) -> int:
    """Safe while the service runs. Return the number of experts."""
    if not (settings.database_url or settings.sqlite_file.exists()):
        raise Invalid(f"There is no installation in {settings.data_dir}. Give its --data-dir, or PEDCC_DATABASE_URL.")
    if path.exists():
        raise Conflict(f"{path} already exists. Choose another name.")
    backend = Backend(settings)
    with _writable(path), closing(backend.database), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        unfinished = Path(folder, "partial")
        unfinished.touch(0o600)
        while (count := _write(backend, Path(folder, _REGISTRY), unfinished, images)) is None:
            pass
        unfinished.rename(path)
    return count


def _write(backend: Backend, registry: Path, path: Path, images: bool) -> int | None:
    """Return the number of experts, or None if something was erased meanwhile: a later moment has to be saved."""
    registry.unlink(missing_ok=True)
    with closing(_migrated(registry)) as copy:
        copy_registry(backend.database, copy, with_files=images)
        if purges(copy).items() - purges(backend.database).items():
            return None
        keys, count = _stored_keys(copy), count_experts(copy)
    with path.open("wb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_NOTE, json.dumps({"format": FORMAT}))
            archive.write(registry, _REGISTRY, zipfile.ZIP_DEFLATED, compresslevel=1)
            for key in keys:
                try:
                    with backend.store.reading(key) as stored:
                        archive.writestr(key, _verified(key, stored.read()))
                except Damaged as error:
                    if key not in _stored_keys(backend.database):
                        return None
                    hint = " To save the rest, leave the images out." if key.startswith(IMAGES) else ""
                    raise Damaged(f"{error}{hint}") from None
        file.flush()
        os.fsync(file.fileno())
    return count


def restore(settings: Settings, path: Path) -> int:
    """Into an empty installation, embedded or distributed. Return the number of experts."""
    with opened(path) as backup:
        backend = Backend(settings)
        with closing(backend.database):
            require_empty(backend.database)
            with writing_behind(backend.store) as write:
                for key in _stored_keys(backup.database):
                    write(key, partial(backup.artifact, key))
            copy_registry(backup.database, backend.database)
        return count_experts(backup.database)


def _stored_keys(database: Database) -> list[str]:
    return artifacts_of(database) + [key for file in kept_files(database) for key in keys_of(*file)]


def _verified(key: str, data: bytes) -> bytes:
    """A backup may come from anywhere, so its keys must not be able to name any other place."""
    return verified_image(key, data) if key.startswith(IMAGES) else verified(key, data)


class Backup:
    def __init__(self, archive: zipfile.ZipFile, database: Database) -> None:
        self._archive = archive
        self.database = database

    def artifact(self, key: str) -> bytes:
        with _readable(self._archive.filename):
            return _verified(key, self._archive.read(key))


@contextmanager
def opened(path: Path) -> Iterator[Backup]:
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise Damaged(f"{path} cannot be read: {error.strerror}.") from error
    with file, tempfile.TemporaryDirectory() as folder:
        with _readable(path):
            archive = zipfile.ZipFile(file)
            if (found := json.loads(archive.read(_NOTE))["format"]) not in range(1, FORMAT + 1):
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
