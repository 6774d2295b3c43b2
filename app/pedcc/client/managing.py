"""The client's methods for classes, experts, versions, collections and keys. None that changes is retried."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pedcc.client.base import BaseClient, step
from pedcc.errors import NotFound
from pedcc.schemas.catalogue import ClassInfo, CollectionInfo, ExpertInfo, ListedVersion, VersionInfo
from pedcc.schemas.common import Page
from pedcc.schemas.keys import KeyInfo, NewKey, Role


class Managing(BaseClient):
    def classes(self) -> Iterator[ClassInfo]:
        return self._list(Page[ClassInfo], "/classes")

    def find_class(self, label: str) -> ClassInfo:
        for found in self._list(Page[ClassInfo], "/classes", label=label):
            return found
        raise NotFound(f"The collection {self.collection!r} has no class {label!r}.")

    def rename_class(self, label: str, new_label: str) -> ClassInfo:
        return self._call(ClassInfo, "PATCH", self._class_path(label), {"label": new_label})

    def set_metadata(self, label: str, metadata: dict[str, Any]) -> ClassInfo:
        return self._call(ClassInfo, "PATCH", self._class_path(label), {"metadata": metadata})

    def set_group(self, label: str, group: str | None) -> ClassInfo:
        return self._call(ClassInfo, "PATCH", self._class_path(label), {"group": group})

    def merge_class(self, label: str, into: str) -> ClassInfo:
        return self._call(ClassInfo, "POST", f"{self._class_path(label)}/merge", {"into": self.find_class(into).id})

    def delete_class(self, label: str) -> VersionInfo:
        return self._call(VersionInfo, "DELETE", self._class_path(label))

    def experts(self) -> Iterator[ExpertInfo]:
        return self._list(Page[ExpertInfo], "/admin/experts")

    def expert(self, expert_id: str) -> ExpertInfo:
        return self._call(ExpertInfo, "GET", f"/admin/experts/{step(expert_id)}")

    def remove_expert(self, expert_id: str, *, purge: bool = False) -> VersionInfo:
        return self._call(VersionInfo, "DELETE", f"/admin/experts/{step(expert_id)}", purge=purge)

    def versions(self) -> Iterator[ListedVersion]:
        return self._list(Page[ListedVersion], "/admin/versions")

    def restore_version(self, version: int) -> VersionInfo:
        return self._call(VersionInfo, "POST", f"/admin/versions/{version:d}/restore")

    def collections(self) -> Iterator[CollectionInfo]:
        return self._list(Page[CollectionInfo], "/admin/collections", collection=None)

    def create_collection(self, name: str, **settings: object) -> CollectionInfo:
        """`settings` are those of `POST /admin/collections`, such as `encoder`."""
        return self._call(CollectionInfo, "POST", "/admin/collections", {"name": name, **settings}, collection=None)

    def configure_collection(self, name: str, **settings: object) -> CollectionInfo:
        return self._call(CollectionInfo, "PATCH", f"/admin/collections/{step(name)}", settings, collection=None)

    def delete_collection(self, name: str) -> None:
        self._send("DELETE", f"/admin/collections/{step(name)}", collection=None)

    def export(self, file: str | os.PathLike[str]) -> None:
        """Write the present version as one ONNX file. A program that has the old file open keeps it whole."""
        path = Path(file)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pedcc-") as folder:
            (unfinished := Path(folder, path.name)).write_bytes(self._send("GET", "/export"))
            unfinished.replace(path)

    def keys(self) -> Iterator[KeyInfo]:
        return self._list(Page[KeyInfo], "/admin/keys", collection=None)

    def create_key(self, role: Role, *, name: str | None = None, collection: str | None = None) -> NewKey:
        body = {"role": role, "name": name, "collection": collection}
        return self._call(NewKey, "POST", "/admin/keys", body, collection=None)

    def revoke_key(self, key_id: str) -> None:
        self._send("DELETE", f"/admin/keys/{step(key_id)}", collection=None)

    def metrics(self) -> str:
        return self._send("GET", "/metrics", collection=None).decode()

    def _class_path(self, label: str) -> str:
        return f"/admin/classes/{self.find_class(label).id}"
