"""A store in an S3 bucket. Credentials, region and endpoint come from the usual AWS_* variables."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO

import obstore.store
from obstore.exceptions import BaseError

from pedcc.errors import Damaged, Misconfigured, Unavailable, disk_failures

log = logging.getLogger(__name__)

_PIECE = 16 * 2**20  # the client's timeout covers a whole request, so large files move in pieces


class S3Store:
    def __init__(self, url: str, scratch: Path) -> None:
        self._scratch = scratch
        try:
            # Few retries here: a task is tried again as a whole, and a gateway should answer soon.
            self._bucket = obstore.store.S3Store.from_url(
                url,
                client_options={"allow_http": True, "timeout": timedelta(seconds=60)},
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
            )
        except (BaseError, ValueError) as error:
            raise Misconfigured(f"PEDCC_STORAGE_URL or an AWS_* variable is wrong: {error}") from error

    @contextmanager
    def writing(self, key: str) -> Iterator[IO[bytes]]:
        with disk_failures(), tempfile.TemporaryFile(dir=self._scratch) as file:
            yield file
            file.seek(0)
            with _outages():
                self._bucket.put(key, file, chunk_size=_PIECE, max_concurrency=2)

    @contextmanager
    def reading(self, key: str, on_bytes: Callable[[int], None] = lambda _: None) -> Iterator[IO[bytes]]:
        with disk_failures(), tempfile.TemporaryFile(dir=self._scratch) as file:
            for piece in self._pieces(key):
                file.write(piece)
                on_bytes(file.tell())
            file.seek(0)
            yield file

    def delete(self, key: str) -> None:
        with _outages(), suppress(FileNotFoundError):
            self._bucket.delete(key)

    def listing(self, folder: str) -> Iterator[tuple[str, float]]:
        with _outages():
            for page in self._bucket.list(folder):
                yield from ((item["path"], item["last_modified"].timestamp()) for item in page)

    def folders(self, folder: str) -> list[str]:
        with _outages():
            return [path.rpartition("/")[2] for path in self._bucket.list_with_delimiter(folder)["common_prefixes"]]

    def delete_folder(self, folder: str) -> None:
        with _outages(), suppress(FileNotFoundError):
            self._bucket.delete([key for key, _ in self.listing(folder)])

    def _pieces(self, key: str) -> Iterator[memoryview]:
        with _outages():
            try:
                size = self._bucket.head(key)["size"]
                for start in range(0, size, _PIECE):
                    yield memoryview(self._bucket.get_range(key, start=start, end=min(start + _PIECE, size)))
            except FileNotFoundError:
                raise Damaged(f"The stored file {key} is missing.") from None


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        log.warning("S3 failed: %s", str(error).partition("\n")[0])
        raise Unavailable("The S3 store is unavailable; the service's log has the cause.") from error
