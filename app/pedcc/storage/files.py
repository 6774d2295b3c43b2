"""The kinds of stored file: uploads, checkpoints, artifacts, cached pools and images for review."""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress

from pedcc.errors import Damaged, Unavailable
from pedcc.storage.store import Store

UPLOADS = "uploads"
ARTIFACTS = "artifacts"
CHECKPOINTS = "checkpoints"
POOLS = "pools"
REVIEWS = "reviews"


def upload_key(task_id: str) -> str:
    return f"{UPLOADS}/{task_id}"


def review_keys(prediction_id: str) -> tuple[str, str]:
    """Of the image and its thumbnail."""
    return f"{REVIEWS}/{prediction_id}", f"{REVIEWS}/{prediction_id}.thumbnail.jpg"


def task_of(key: str) -> str:
    return key.rpartition("/")[2].partition(".")[0]


def save_artifact(store: Store, task_id: str, attempt: int, data: bytes) -> str:
    """Store under the content's hash. The attempt is in the name too, so that an orphan stays one."""
    key = f"{ARTIFACTS}/{task_id}.{attempt}.{hashlib.sha256(data).hexdigest()}.safetensors"
    with store.writing(key) as file:
        file.write(data)
    return key


def load_artifact(store: Store, key: str) -> bytes:
    with store.reading(key) as file:
        return verified(key, file.read())


def verified(key: str, data: bytes) -> bytes:
    if not re.fullmatch(rf"{ARTIFACTS}/\w+\.\d+\.{hashlib.sha256(data).hexdigest()}\.safetensors", key):
        raise Damaged(f"The stored file {key} is corrupt: its content does not match its hash.")
    return data


def erase_working_files(store: Store, task_ids: Collection[str]) -> None:
    """The uploads and checkpoints of these tasks."""
    for task_id in task_ids:
        store.delete(upload_key(task_id))
    for key in [key for key, _ in store.listing(CHECKPOINTS) if task_of(key) in task_ids]:
        store.delete(key)


class StoredCheckpoints:
    def __init__(self, store: Store, task_id: str, identity: str, seconds: float) -> None:
        """`identity` tells apart the networks that different attempts at one task might train."""
        self.seconds = seconds
        self._store = store
        self._task_id = task_id
        self._identity = identity

    def load(self, phase: str) -> bytes | None:
        with suppress(Damaged), self._store.reading(self._key(phase)) as file:
            return file.read()
        return None

    def save(self, phase: str, data: bytes) -> None:
        with suppress(Unavailable), self._store.writing(self._key(phase)) as file:  # training can go on without
            file.write(data)

    def _key(self, phase: str) -> str:
        return f"{CHECKPOINTS}/{self._task_id}.{hashlib.sha256((phase + self._identity).encode()).hexdigest()[:16]}"
