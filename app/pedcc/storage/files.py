"""How stored files are named, and how an artifact is checked against its name."""

import hashlib

from pedcc.errors import Damaged
from pedcc.storage.store import Store

UPLOADS = "uploads"
ARTIFACTS = "artifacts"


def upload_key(task_id: str) -> str:
    return f"{UPLOADS}/{task_id}"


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
        data = file.read()
    if hashlib.sha256(data).hexdigest() != key.split(".")[-2]:
        raise Damaged(f"The stored file {key} is corrupt: its content does not match its hash.")
    return data
