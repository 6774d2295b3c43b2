"""Changes to a collection's classes and experts. Each makes a version, and needs no image."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from pedcc.errors import Conflict, Invalid, NotFound, some
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, content
from pedcc.registry.tables import classes, experts, held_at, outputs
from pedcc.schemas.catalogue import ClassChange, VersionInfo


class Editor:
    def __init__(self, database: Database) -> None:
        self._database = database

    def change_class(self, collection: str, class_id: str, change: ClassChange) -> VersionInfo:
        if change.label is None and change.metadata is None:
            raise Invalid("Give a new `label`, new `metadata`, or both.")
        with self._editing(collection) as edit:
            old = _class(edit, class_id)
            label = change.label or old["label"]
            if edit.rows(classes, classes.c.label == label, classes.c.id != class_id):
                raise Conflict(f"The label {label!r} belongs to another class. Merge the two to make them one.")
            edit.end(classes, [old])
            edit.add(classes, [dict(old) | {name: value for name, value in change if value is not None}])
            renamed = f"Renamed {old['label']!r} to {label!r}."
            return edit.record(renamed if label != old["label"] else f"Changed the metadata of {label!r}.")

    def merge_class(self, collection: str, class_id: str, into: str) -> VersionInfo:
        if class_id == into:
            raise Invalid("A class cannot be merged into itself.")
        with self._editing(collection) as edit:
            source, target = _class(edit, class_id), _class(edit, into)
            moved = edit.rows(outputs, outputs.c.class_id == class_id)
            edit.end(classes, [source])
            edit.end(outputs, moved)
            edit.add(outputs, [dict(row) | {"class_id": into} for row in moved])
            return edit.record(f"Merged {source['label']!r} into {target['label']!r}.", {"merged": (class_id, into)})

    def delete_class(self, collection: str, class_id: str) -> VersionInfo:
        with self._editing(collection) as edit:
            old = _class(edit, class_id)
            edit.end(classes, [old])
            edit.end(outputs, edit.rows(outputs, outputs.c.class_id == class_id))
            return edit.record(f"Deleted the class {old['label']!r}.", {"deleted": class_id})

    def remove_expert(self, collection: str, expert_id: str, *, purge: bool) -> tuple[VersionInfo, str | None]:
        """Return the version, and the artifact to erase. One that was removed earlier can still be purged."""
        with self._editing(collection) as edit:
            this = (experts.c.id == expert_id) & (experts.c.collection_id == edit.collection_id)
            artifact = edit.connection.scalar(sa.select(experts.c.artifact).where(this))
            serving = edit.rows(outputs, outputs.c.expert_id == expert_id)
            if not (serving or (purge and artifact)):
                raise NotFound(f"The collection {collection!r} has no expert {expert_id!r}.")
            edit.end(outputs, serving)
            edit.end_empty_classes()
            if purge:
                edit.connection.execute(experts.update().where(this).values(artifact=None))
            return edit.record(
                f"{'Purged' if purge else 'Removed'} the expert {expert_id}."
            ), artifact if purge else None

    def restore(self, collection: str, version: int) -> VersionInfo:
        with self._editing(collection) as edit:
            if not 0 <= version < edit.version:
                raise NotFound(f"The collection {collection!r} has no version {version}.")
            needed = sa.select(outputs.c.expert_id).where(held_at(outputs, edit.collection_id, version))
            purged = sa.select(experts.c.id).where(experts.c.id.in_(needed), experts.c.artifact.is_(None))
            if lost := edit.connection.scalars(purged).all():
                raise Conflict(f"Version {version} cannot be restored: it needs the purged expert {some(lost)}.")
            for table in (classes, outputs):
                then, now = (
                    {json.dumps(content(row)): row for row in edit.rows(table, at=at)} for at in (version, None)
                )
                edit.end(table, [row for key, row in now.items() if key not in then])
                edit.add(table, [row for key, row in then.items() if key not in now])
            edit.settings = edit.settings_at(version)
            return edit.record(f"Restored version {version}.")

    @contextmanager
    def _editing(self, collection: str) -> Iterator[Edit]:
        with self._database.write() as connection:
            yield Edit(self._database, connection, collection)


def _class(edit: Edit, class_id: str) -> sa.RowMapping:
    for row in edit.rows(classes, classes.c.id == class_id):
        return row
    raise NotFound(f"The collection has no class with the id {class_id!r}.")
