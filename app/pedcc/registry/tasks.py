"""Tasks as users see them: add, read, cancel and retry."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from pedcc.errors import Conflict, Invalid, NotFound, Unauthenticated
from pedcc.registry.database import Database
from pedcc.registry.paging import read_page
from pedcc.registry.tables import UNDER_WAY, collections, examples, keys, summaries, tasks
from pedcc.schemas.catalogue import TuningMode
from pedcc.schemas.common import ListQuery, Page
from pedcc.schemas.keys import ADMIN_KEY_ID
from pedcc.schemas.reports import Report
from pedcc.schemas.tasks import ENDED, EvaluationQuery, Kind, RebuildRequest, Task, TaskOptions, TuningRequest

WAITING = {"status": "queued", "owner": None}

_IN_EFFECT = sa.or_(
    *(
        sa.exists().where(column == task, examples.c.until.is_(None))
        for column, task in (
            (examples.c.task_id, tasks.c.id),
            (examples.c.displaced_by, tasks.c.id),
            (examples.c.expert_id, tasks.c.expert_id),
        )
    )
).label("in_effect")
_WITH_SUMMARY = sa.select(tasks, _IN_EFFECT, *(c for c in summaries.c if c.name != "report")).join_from(
    tasks, summaries
)


@dataclass(frozen=True)
class TaskSummary:
    """What became of a task's files."""

    accepted: int
    classes: list[str]
    skipped: list[tuple[str, str]]  # name, reason
    warnings: list[str]
    report: dict[str, Any] | None = None
    already_taught: int = 0
    relabelled: int = 0
    removed: int = 0


@dataclass(frozen=True)
class NewTask:
    id: str
    collection: str
    options: TaskOptions
    evaluation: EvaluationQuery | None
    encoder: dict[str, Any] | None
    fingerprint: str
    idempotency_key: str | None
    key_id: str | None = ADMIN_KEY_ID  # None: the service itself
    keep_images: bool = False
    tuning: TuningMode = "manual"
    kind: Kind = "learn"
    rebuild: RebuildRequest | None = None
    tune: TuningRequest | None = None


class Tasks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, task: NewTask, summary: TaskSummary) -> Task:
        """Queue the task, or return the earlier one that has its idempotency key."""
        with self._database.write() as connection:
            if add_task(self._database, connection, task, summary):
                return _get(connection, task.id)
            same_key = (tasks.c.collection == task.collection) & (tasks.c.idempotency_key == task.idempotency_key)
            earlier = connection.execute(_WITH_SUMMARY.where(same_key)).mappings().one()
        if earlier["fingerprint"] != task.fingerprint:
            raise Invalid(f"This Idempotency-Key was used for task {earlier['id']}, with other files or options.")
        return _task(earlier)

    def get(self, task_id: str) -> Task:
        with self._database.read() as connection:
            return _get(connection, task_id)

    def report(self, task_id: str) -> Report:
        with self._database.read() as connection:
            report = connection.scalar(sa.select(summaries.c.report).where(summaries.c.task_id == task_id))
            if report is not None:
                return Report(**report)
            task = _get(connection, task_id)
        if task.kind not in ("learn", "evaluate", "tuning"):
            raise Conflict("Only tasks that learn, evaluate or tune have a report.")
        if task.status == "succeeded":
            raise Conflict("The task's report has expired (PEDCC_REPORT_SECONDS).")
        raise Conflict("A task has a report once it has succeeded.")

    def unfinished(self, task_ids: Collection[str]) -> set[str]:
        waiting = sa.select(tasks.c.id).where(tasks.c.id.in_(task_ids), UNDER_WAY)
        with self._database.read() as connection:
            return set(connection.scalars(waiting))

    def page(self, query: ListQuery) -> Page[Task]:
        with self._database.read() as connection:
            listed = _WITH_SUMMARY.where(tasks.c.collection == query.collection)
            rows, cursor = read_page(connection, listed, query, newest_first=True)
        return Page(items=[_task(row) for row in rows], next=cursor)

    def counts(self, collection: str | None = None) -> dict[str, int]:
        by_status = sa.select(tasks.c.status, sa.func.count()).group_by(tasks.c.status)
        with self._database.read() as connection:
            return dict(
                connection.execute(by_status.filter_by(collection=collection) if collection else by_status).all()
            )

    def cancel(self, task_id: str) -> Task:
        task = self._change(task_id, UNDER_WAY, status="cancelled", ended_at=self._database.now)
        if task.status != "cancelled":
            raise Conflict(f"The task has already {task.status}, so it cannot be cancelled.")
        return task

    def retry(self, task_id: str) -> Task:
        stopped = tasks.c.status.in_(("failed", "cancelled")) & tasks.c.has_upload
        task = self._change(task_id, stopped, **WAITING, failures=0, held_until=0, error=None, ended_at=None)
        if task.status == "succeeded":
            raise Conflict("The task has already succeeded.")
        if task.status in ENDED:
            raise Conflict("The task's upload is no longer kept. Send the images again.")
        return task

    def _change(self, task_id: str, allowed: sa.ColumnElement[bool], **values: object) -> Task:
        with self._database.write() as connection:
            connection.execute(tasks.update().where(tasks.c.id == task_id, allowed).values(**values))
            return _get(connection, task_id)


def add_task(
    database: Database, connection: sa.Connection, task: NewTask, summary: TaskSummary, **state: object
) -> bool:
    """Queued, unless `state` says otherwise. Return False if an earlier task has its idempotency key."""
    asked = {name: value.model_dump() for name, value in vars(task).items() if isinstance(value, BaseModel)}
    current = sa.select(collections.c.version).where(collections.c.name == task.collection)
    values = vars(task) | asked | WAITING | {"attempt": 0, "failures": 0, "held_until": 0, "has_upload": True}
    values["base_version"] = connection.scalar(current.with_for_update(read=True)) or 0
    values["key_name"] = _key_name(connection, task.key_id)
    insert = database.insert_if_absent(tasks).values(**values | state, progress={}, created_at=database.now)
    if added := connection.scalar(insert.returning(tasks.c.id)):
        connection.execute(summaries.insert().values(task_id=task.id, **vars(summary)))
    return bool(added)


def _key_name(connection: sa.Connection, key_id: str | None) -> str | None:
    """A key that ended with its collection during the upload must not bring that collection back."""
    if key_id in (ADMIN_KEY_ID, None):
        return None
    key = connection.execute(sa.select(keys.c.name).filter_by(id=key_id).with_for_update(read=True)).one_or_none()
    if key is None:
        raise Unauthenticated("The key was revoked during the upload.")
    name: str | None = key.name
    return name


def no_such_task(task_id: str) -> NotFound:
    return NotFound(f"There is no task {task_id!r}.")


def _get(connection: sa.Connection, task_id: str) -> Task:
    row = connection.execute(_WITH_SUMMARY.where(tasks.c.id == task_id)).mappings().one_or_none()
    if row is None:
        raise no_such_task(task_id)
    return _task(row)


def _task(row: sa.RowMapping) -> Task:
    skipped = [{"name": name, "reason": reason} for name, reason in row["skipped"]]
    still = {"stage": row["status"], "done": row["accepted"] * (row["status"] == "succeeded"), "total": row["accepted"]}
    derived = {
        "progress": row["progress"] if row["status"] == "running" else still,
        "attempts": row["attempt"],
    }
    return Task.model_validate({**row, **derived, "skipped": skipped})
