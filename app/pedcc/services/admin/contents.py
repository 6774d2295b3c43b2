"""A collection's classes, experts and versions: listing them, and the changes that need no image."""

from contextlib import suppress

from pedcc.errors import Unavailable
from pedcc.registry.editor import Editor
from pedcc.schemas.catalogue import ClassChange, ClassInfo, ClassQuery, ExpertInfo, VersionInfo
from pedcc.schemas.common import ListQuery, Page
from pedcc.services.backend import Backend
from pedcc.services.versions import sums_cache


class Contents:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._catalogue = backend.catalogue
        self._editor = Editor(backend.database)

    def classes(self, query: ClassQuery) -> Page[ClassInfo]:
        return self._catalogue.classes(query)

    def change_class(self, collection: str, class_id: str, change: ClassChange) -> ClassInfo:
        self._editor.change_class(collection, class_id, change)
        return self._catalogue.one_class(collection, class_id)

    def merge_class(self, collection: str, class_id: str, into: str) -> ClassInfo:
        self._editor.merge_class(collection, class_id, into)
        return self._catalogue.one_class(collection, into)

    def delete_class(self, collection: str, class_id: str) -> VersionInfo:
        return self._editor.delete_class(collection, class_id)

    def experts(self, query: ListQuery) -> Page[ExpertInfo]:
        return self._catalogue.experts(query)

    def expert(self, collection: str, expert_id: str) -> ExpertInfo:
        return self._catalogue.expert(collection, expert_id)

    def remove_expert(self, collection: str, expert_id: str, *, purge: bool) -> VersionInfo:
        version, artifact = self._editor.remove_expert(collection, expert_id, purge=purge)
        if artifact:
            with suppress(Unavailable):  # the file is an orphan now, which the clean-up erases
                self._backend.store.delete(artifact)
                sums_cache.erase_stale(self._backend)
        return version

    def versions(self, query: ListQuery) -> Page[VersionInfo]:
        return self._catalogue.versions(query)

    def restore(self, collection: str, version: int) -> VersionInfo:
        return self._editor.restore(collection, version)
