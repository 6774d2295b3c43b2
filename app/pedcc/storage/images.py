"""Kept images: each file as it was sent, and its thumbnail, in a folder of the task that stored them."""

import hashlib
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from pedcc.errors import Damaged
from pedcc.storage.store import Store

IMAGES = "images"

_WRITERS = 8  # threads, which mostly wait for the disk or the network
_MOST_WAITING = 128

Write = Callable[[str, Callable[[], bytes]], None]


def file_key(folder: str, digest: str) -> str:
    return f"{IMAGES}/{folder}/{digest}"


def thumbnail_key(folder: str, digest: str) -> str:
    return f"{file_key(folder, digest)}.thumbnail.jpg"


def keys_of(folder: str, digest: str) -> tuple[str, str]:
    return file_key(folder, digest), thumbnail_key(folder, digest)


def load_image(store: Store, key: str) -> bytes:
    with store.reading(key) as file:
        return verified_image(key, file.read())


def verified_image(key: str, data: bytes) -> bytes:
    name = r"\w+\.thumbnail\.jpg" if key.endswith(".jpg") else hashlib.sha256(data).hexdigest()
    if not re.fullmatch(rf"{IMAGES}/\w+/{name}", key):
        raise Damaged(f"The stored file {key} is corrupt: its content does not match its hash.")
    return data


def erase_all_but(store: Store, folder: str, digests: Collection[str] = ()) -> None:
    if not digests:
        return store.delete_folder(f"{IMAGES}/{folder}")
    needed = {key for digest in digests for key in keys_of(folder, digest)}
    for key in [key for key, _ in store.listing(f"{IMAGES}/{folder}") if key not in needed]:
        store.delete(key)


@contextmanager
def writing_behind(store: Store) -> Iterator[Write]:
    """A function that stores a file while its caller goes on. All are durable once the block has ended."""
    waiting: deque[Future[None]] = deque()

    def store_file(key: str, content: Callable[[], bytes]) -> None:
        data = content()
        with store.writing(key) as file:
            file.write(data)

    def write(key: str, content: Callable[[], bytes]) -> None:
        waiting.append(threads.submit(store_file, key, content))
        if len(waiting) > _MOST_WAITING:
            waiting.popleft().result()

    threads = ThreadPoolExecutor(_WRITERS, "pedcc-write")
    try:
        yield write
        for written in waiting:
            written.result()
    finally:
        threads.shutdown(cancel_futures=True)
