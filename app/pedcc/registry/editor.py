"""Changes to a collection's classes and experts. Each makes a version, and needs no image."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from pedcc.errors import Conflict, Invalid, NotFound, some
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, Row, content
from pedcc.registry.tables import classes, examples, experts, held_at, networks, outputs, tasks, versions
from pedcc.registry.tasks import no_such_task
from pedcc.registry.tuned_encoders import switch_to
from pedcc.registry.undoing import take_back
from pedcc.schemas.catalogue import ClassChange, VersionInfo


class Editor:
    def __init__(self, database: Database) -> None:
        self._database = database

    def change_class(self, collection: str, class_id: str, change: ClassChange) -> VersionInfo:
        changes = change.model_dump(exclude_none=True) | change.model_dump(include=change.model_fields_set & {"group"})
        if not changes:
            raise Invalid("Give a new `label`, `metadata` or `group`.")
        with self._editing(collection) as edit:
            old = _class(edit, class_id)
            label = change.label or old["label"]
            if edit.rows(classes, classes.c.label == label, classes.c.id != class_id):
                raise Conflict(f"The label {label!r} belongs to another class. Merge the two to make them one.")
            edit.change(classes, [old], **changes)
            edit.follow_label(old["label"], label)
            renamed = f"Renamed {old['label']!r} to {label!r}."
            return edit.record(
                renamed if label != old["label"] else f"Changed the {' and '.join(changes)} of {label!r}."
            )

    def merge_class(self, collection: str, class_id: str, into: str) -> VersionInfo:
        if class_id == into:
            raise Invalid("A class cannot be merged into itself.")
        with self._editing(collection) as edit:
            source, target = _class(edit, class_id), _class(edit, into)
            edit.change(examples, edit.examples("class_id", [class_id]), class_id=into)
            edit.follow_label(source["label"], target["label"])
            return edit.record(f"Merged {source['label']!r} into {target['label']!r}.", {"merged": (class_id, into)})

    def delete_class(self, collection: str, class_id: str) -> VersionInfo:
        with self._editing(collection) as edit:
            old = _class(edit, class_id)
            edit.end(examples, edit.examples("class_id", [class_id]))
            return edit.record(f"Deleted the class {old['label']!r}.", {"deleted": class_id})

    def remove_expert(self, collection: str, expert_id: str) -> VersionInfo:
        with self._editing(collection) as edit:
            if not edit.rows(outputs, outputs.c.expert_id == expert_id):
                raise no_such_expert(collection, expert_id)
            made = sa.select(experts.c.task_id).filter_by(id=expert_id)
            take_back(edit, edit.connection.execute(made).scalar_one())
            return edit.record(f"Removed the expert {expert_id}.")

    def undo(self, task_id: str) -> VersionInfo:
        with self._database.read() as connection:
            task = connection.execute(sa.select(tasks).filter_by(id=task_id)).one_or_none()
            published = task and connection.scalar(sa.select(sa.exists().where(versions.c.task_id == task_id)))
        if task is None:
            raise no_such_task(task_id)
        if task.status != "succeeded":
            raise Conflict(f"The task is {task.status}, so it has changed nothing.")
        if task.kind in ("rebuild", "tuning") and published:
            raise Conflict(
                f"A {task.kind} is not undone alone. Rebuild on the earlier encoder, or restore version "
                f"{task.version - 1}, which takes back the changes since as well."
            )
        with self._editing(task.collection) as edit:
            if not take_back(edit, task_id):
                raise Conflict("Nothing of this task is in effect: it changed nothing, or was taken back already.")
            return edit.record(f"Undid the task {task_id}.")

    def restore(self, collection: str, version: int) -> VersionInfo:
        with self._editing(collection) as edit:
            if not 0 <= version < edit.version:
                raise NotFound(f"The collection {collection!r} has no version {version}.")
            needed = sa.select(outputs.c.expert_id).where(held_at(outputs, edit.collection_id, version))
            purged = sa.select(experts.c.id).where(experts.c.id.in_(needed), experts.c.purged)
            if lost := edit.connection.scalars(purged).all():
                raise Conflict(f"Version {version} cannot be restored: it needs the purged expert {some(lost)}.")
            for table in (classes, networks, examples):
                then = _by_content(edit.rows(table, table.c.until > version, at=version))
                now = _by_content(edit.rows(table, table.c.since > version))
                edit.end(table, [row for key, row in now.items() if key not in then])
                edit.add(table, [row for key, row in then.items() if key not in now])
            earlier = edit.earlier(version)
            edit.settings = earlier["settings"]
            switch_to(edit, earlier["encoder"])
            return edit.record(f"Restored version {version}.")

    @contextmanager
    def _editing(self, collection: str) -> Iterator[Edit]:
        with self._database.write() as connection:
            yield Edit(self._database, connection, collection)


def no_such_expert(collection: str, expert_id: str) -> NotFound:
    return NotFound(f"The collection {collection!r} has no expert {expert_id!r}.")


def _by_content(rows: Iterable[Row]) -> dict[str, Row]:
    return {json.dumps(content(row)): row for row in rows}


def _class(edit: Edit, class_id: str) -> Row:
    for row in edit.rows(classes, classes.c.id == class_id):
        return row
    raise NotFound(f"The collection has no class with the id {class_id!r}.")
