"""Walk a folder, and stream it as a tar archive, so that the service reads it as it does any other."""

import os
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pedcc.errors import Invalid
from pedcc.names import is_litter

_CHUNK = 2**20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """In order of name. Links are followed, but not in circles. Hidden files stay on this machine."""
    with reading(folder):
        real = folder.resolve()
        if real in above:
            return
        with os.scandir(folder) as listing:
            entries = sorted((entry for entry in listing if not is_litter(entry.name)), key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir():
            yield from files_under(folder / entry.name, above | {real})
        elif entry.is_file() or entry.is_symlink():  # a broken link is an error when it is read
            yield folder / entry.name


def file_chunks(path: Path) -> Iterator[bytes]:
    with reading(path), path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk


def folder_as_tar(folder: Path, stand_in: Callable[[Path], bytes | None] = lambda path: None) -> Iterator[bytes]:
    """`stand_in` may give other content to send under a file's name."""
    top = Path(os.path.normpath(folder.absolute())).name.lstrip(".")  # it was asked for by name, even if hidden
    for path in files_under(folder):
        header = tarfile.TarInfo(f"{top}/{path.relative_to(folder).as_posix()}")
        content = stand_in(path)
        with reading(path):
            header.size = len(content) if content else path.stat().st_size
        yield header.tobuf(tarfile.GNU_FORMAT)
        sent = 0
        for chunk in [content] if content else file_chunks(path):
            sent += len(chunk)
            yield chunk
        if sent != header.size:
            raise Invalid(f"{path} changed while it was being sent.")
        yield bytes(-sent % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)
