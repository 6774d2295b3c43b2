"""Apply a task as if at the moment when it was accepted, whatever has been applied since.

So a short task never waits for a long one, and the outcome does not depend on which ends first.
"""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.editing import Effect, dormant_classes
from pedcc.registry.tables import classes, examples, tasks, versions


class Turn(NamedTuple):
    """When a task was accepted."""

    position: float  # among tasks
    base_version: int  # of its collection


class Target(NamedTuple):
    """What a task's label stands for."""

    origin: str | None  # the id of the class that had this label for the task
    class_id: str | None  # that class today, after any merges. None if it has to be created
    label: str  # today
    deleted: bool = False  # by a later change, which would have dropped these images
    replaced_by: str | None = None  # a later task, which would have displaced them


def in_effect(task_id: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """For a task that taught something: it has not been taken back."""
    return sa.exists().where(examples.c.task_id == task_id, examples.c.until.is_(None))


class Overtaking:
    """The changes that were accepted after a task, and applied before it."""

    def __init__(self, connection: sa.Connection, collection_id: str, turn: Turn) -> None:
        self._connection, self._collection_id = connection, collection_id
        since = sa.select(
            versions.c.effect, versions.c.task_id, tasks.c.position, in_effect(versions.c.task_id).label("holds")
        ).outerjoin_from(versions, tasks, tasks.c.id == versions.c.task_id)
        since = since.where(versions.c.collection_id == collection_id, versions.c.number > turn.base_version)
        applied = connection.execute(since.order_by(versions.c.number)).all()
        later = [row for row in applied if row.task_id is None or row.position > turn.position]
        self.tasks: dict[str, int] = {row.task_id: row.position for row in later if row.task_id}
        self._effects: list[tuple[str | None, Effect]] = [
            (row.task_id, row.effect) for row in later if row.effect and (row.holds or not row.task_id)
        ]
        named = sa.select(classes.c.id, classes.c.label, classes.c.until).where(
            classes.c.collection_id == collection_id, classes.c.until.is_(None) | (classes.c.until > turn.base_version)
        )
        rows = connection.execute(named.order_by(classes.c.since.desc())).all()
        self._first_named: dict[str, str] = {row.label: row.id for row in rows}
        self.labels: dict[str, str] = {row.id: row.label for row in rows if row.until is None}
        self._ids = {label: class_id for class_id, label in self.labels.items()}

    def targets(self, labels: Collection[str]) -> dict[str, Target]:
        unknown = [label for label in labels if label not in self._ids]
        self._ids |= dormant_classes(self._connection, self._collection_id, unknown)
        return {label: self._target(label) for label in labels}

    def merged_away(self) -> set[str]:
        return {effect["merged"][0] for _, effect in self._effects if "merged" in effect}

    def syncs_of(self, name: str) -> list[str | None]:
        """The later tasks that synced the folder of this file."""
        return [task for task, effect in self._effects if name.startswith(tuple(effect.get("synced", ())))]

    def _target(self, label: str) -> Target:
        origin = current = self._first_named.get(label)
        replaced_by = None
        for task_id, effect in self._effects:
            gone = current not in self.labels  # a restore may have brought the class back
            if gone and current and current == effect.get("deleted"):
                return Target(origin, None, label, deleted=True)
            if current in effect.get("replaced", ()):
                replaced_by = replaced_by or task_id
            if gone and "merged" in effect and current == effect["merged"][0]:
                current = effect["merged"][1]
        if current in self.labels:
            return Target(origin, current, self.labels[current], replaced_by=replaced_by)
        return Target(origin, self._ids.get(label), label, replaced_by=replaced_by)
