"""A store in a local or shared folder."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pedcc.errors import Damaged, disk_failures


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def writing(self, key: str) -> Iterator[IO[bytes]]:
        path = self._root / key
        partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
        with disk_failures():
            _make_folder(path.parent)
            try:
                with partial.open("wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                partial.rename(path)
            finally:
                partial.unlink(missing_ok=True)
            _sync(path.parent)

    @contextmanager
    def reading(self, key: str, on_bytes: Callable[[int], None] = lambda _: None) -> Iterator[IO[bytes]]:
        with disk_failures():
            try:
                file = (self._root / key).open("rb")
            except FileNotFoundError:
                raise Damaged(f"The stored file {key} is missing.") from None
            with file:
                yield file

    def delete(self, key: str) -> None:
        with disk_failures():
            (self._root / key).unlink(missing_ok=True)

    def listing(self, folder: str) -> Iterator[tuple[str, float]]:
        with disk_failures():
            for path in (self._root / folder).glob("*"):
                with suppress(FileNotFoundError):
                    yield f"{folder}/{path.name}", path.stat().st_mtime

    def folders(self, folder: str) -> list[str]:
        with disk_failures():
            return [path.name for path in (self._root / folder).glob("*/")]

    def delete_folder(self, folder: str) -> None:
        for key, _ in list(self.listing(folder)):
            self.delete(key)
        with suppress(OSError):  # it is gone, or has been written to meanwhile
            (self._root / folder).rmdir()


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    """A new name survives a power cut only once its folder is on disk too."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
