"""Apply a task as if at the moment when it was accepted, whatever has been applied since.

So a short task never waits for a long one, and the outcome does not depend on which ends first.
"""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.editing import Effect
from pedcc.registry.leases import Lease
from pedcc.registry.tables import classes, tasks, versions


class Target(NamedTuple):
    """What a task's label stands for."""

    origin: str | None  # the id of the class that had this label for the task
    class_id: str | None  # that class today, after any merges. None if it has to be created
    label: str  # today
    superseded: bool = False  # a later change deleted or replaced the class, and so would have dropped these images


class Overtaking:
    """The changes that were accepted after a task, and applied before it."""

    def __init__(self, connection: sa.Connection, collection_id: str, lease: Lease) -> None:
        since = sa.select(versions.c.effect, versions.c.task_id, tasks.c.position).outerjoin_from(
            versions, tasks, tasks.c.id == versions.c.task_id
        )
        since = since.where(versions.c.collection_id == collection_id, versions.c.number > lease.base_version)
        applied = connection.execute(since.order_by(versions.c.number)).all()
        later = [row for row in applied if row.task_id is None or row.position > lease.position]
        self.task_ids: set[str] = {row.task_id for row in later if row.task_id}
        self._effects: list[Effect] = [row.effect for row in later if row.effect]
        named = sa.select(classes.c.id, classes.c.label, classes.c.until).where(
            classes.c.collection_id == collection_id, classes.c.until.is_(None) | (classes.c.until > lease.base_version)
        )
        rows = connection.execute(named.order_by(classes.c.since.desc())).all()
        self._first_named: dict[str, str] = {row.label: row.id for row in rows}
        self._labels: dict[str, str] = {row.id: row.label for row in rows if row.until is None}
        self._ids = {label: class_id for class_id, label in self._labels.items()}

    def targets(self, labels: Iterable[str]) -> dict[str, Target]:
        return {label: self._target(label) for label in labels}

    def _target(self, label: str) -> Target:
        origin = current = self._first_named.get(label)
        for effect in self._effects:
            gone = current not in self._labels  # a restore may have brought the class back
            if current in effect.get("replaced", ()) or (gone and current and current == effect.get("deleted")):
                return Target(origin, None, label, superseded=True)
            if gone and "merged" in effect and current == effect["merged"][0]:
                current = effect["merged"][1]
        if current in self._labels:
            return Target(origin, current, self._labels[current])
        return Target(origin, self._ids.get(label), label)
