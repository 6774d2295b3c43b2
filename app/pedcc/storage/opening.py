"""Choose the store from its URL."""

from pathlib import Path
from urllib.parse import unquote

from pedcc.errors import Misconfigured
from pedcc.storage.folder import FolderStore
from pedcc.storage.store import Store


def open_store(url: str, installation: str, scratch: Path) -> Store:
    if url.startswith("file:///"):
        return FolderStore(Path(unquote(url.removeprefix("file://"))) / installation)
    if url.startswith("s3://"):
        from pedcc.storage.s3 import S3Store

        return S3Store(f"{url.rstrip('/')}/{installation}", scratch)
    raise Misconfigured("PEDCC_STORAGE_URL must be file:///FOLDER or s3://BUCKET/PREFIX.")
