"""A collection's classes, experts and versions: listing them, and the changes that need no image."""

from pedcc.registry.editor import Editor
from pedcc.registry.purging import purge_expert
from pedcc.schemas.catalogue import ClassChange, ClassInfo, ClassQuery, ExpertInfo, ListedVersion, VersionInfo
from pedcc.schemas.common import ListQuery, Page
from pedcc.services.backend import Backend
from pedcc.services.erasing import erase_purged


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
        if not purge:
            return self._editor.remove_expert(collection, expert_id)
        purged = purge_expert(self._backend.database, collection, expert_id)
        erase_purged(self._backend, collection, purged)
        return purged.version

    def undo(self, task_id: str) -> VersionInfo:
        return self._editor.undo(task_id)

    def versions(self, query: ListQuery) -> Page[ListedVersion]:
        return self._catalogue.versions(query)

    def restore(self, collection: str, version: int) -> VersionInfo:
        return self._editor.restore(collection, version)
