"""Queue tunings: when one is asked for, when a purge needs one, and when a collection has grown."""

import uuid
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.errors import Conflict
from pedcc.registry.catalogue import Version
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, Pin
from pedcc.registry.tables import COUNTING, UNDER_WAY, collections, examples, images, tasks, versions
from pedcc.registry.tasks import NewTask, TaskSummary, add_task
from pedcc.schemas.tasks import TaskOptions, TuningRequest

_IS_TUNING = tasks.c.kind == "tuning"


class Growth(NamedTuple):
    classes: int
    photos: int  # near copies count as one
    new_photos: int  # since the last tuning was queued, unless a rebuild followed it
    unkept: int  # images that another encoder would lose
    last_tuning: int | None  # its position among the tasks


def queue_asked(database: Database, collection: str, asked: TuningRequest, encoder: Pin, key_id: str) -> str:
    """Return the task's id. It takes the place of a tuning that started by itself."""
    with database.write() as connection:
        edit = Edit(database, connection, collection)
        own = _IS_TUNING & UNDER_WAY & (tasks.c.collection == collection)
        if other := connection.scalar(sa.select(tasks.c.id).where(own, tasks.c.key_id.is_not(None)).limit(1)):
            raise Conflict(f"The collection is being tuned already, by the task {other}. Wait, or cancel that.")
        reason = "A tuning that was asked for took its place."
        stopped = {"status": "cancelled", "error": reason, "ended_at": database.now, "has_upload": False}
        connection.execute(tasks.update().where(own).values(**stopped))
        return _add(edit, asked, encoder, key_id)


def queue_unless_under_way(edit: Edit) -> None:
    if not edit.connection.scalar(sa.select(sa.exists().where(_IS_TUNING, UNDER_WAY, tasks.c.collection == edit.name))):
        _add(edit, TuningRequest(), None, None)


def queue_grown(database: Database, collection: str, version: Version, growth: Growth) -> None:
    """Unless the collection has changed since its growth was measured, or another gateway was first."""
    with database.write() as connection:
        edit = Edit(database, connection, collection)
        unchanged = (edit.collection_id, edit.version - 1) == version
        if unchanged and _last(connection, collection, _IS_TUNING) == growth.last_tuning:
            queue_unless_under_way(edit)


def quiet_collections(database: Database, seconds: float) -> dict[str, Version]:
    """Those that may tune by themselves. None while a tuning waits, so that tunings never fill the queue."""
    busy = sa.exists().where(UNDER_WAY, (tasks.c.collection == collections.c.name))
    waiting = sa.exists().where(_IS_TUNING, tasks.c.status == "queued")
    query = sa.select(*collections.c["name", "id", "version", "encoder"]).join(versions)
    query = query.where(versions.c.number == collections.c.version, versions.c.created_at <= database.now - seconds)
    query = query.where(collections.c.tuning == "auto", collections.c.keep_images, ~busy, ~waiting)
    with database.read() as connection:
        return {row.name: Version(row.id, row.version) for row in connection.execute(query) if row.encoder}


def growth_of(database: Database, collection: str, version: Version) -> Growth:
    with database.read() as connection:
        tuned = _last(connection, collection, _IS_TUNING)
        rebuilt = _last(connection, collection, (tasks.c.kind == "rebuild") & (tasks.c.status == "succeeded"))
        is_new = tasks.c.position > (tuned if tuned and tuned > (rebuilt or 0) else 0)
        counts = sa.select(
            sa.func.count(examples.c.class_id.distinct()),
            sa.func.count(examples.c.copy_group.distinct()),
            sa.func.count(sa.case((is_new, examples.c.copy_group)).distinct()),
            sa.func.count() - sa.func.count(images.c.folder),
        ).select_from(examples.outerjoin(images).outerjoin(tasks, tasks.c.id == examples.c.task_id))
        present = examples.c.collection_id == version.collection_id, examples.c.until.is_(None), COUNTING
        return Growth(*connection.execute(counts.where(*present)).one(), tuned)


def _last(connection: sa.Connection, collection: str, which: sa.ColumnElement[bool]) -> int | None:
    newest = sa.select(sa.func.max(tasks.c.position)).where(tasks.c.collection == collection, which)
    position: int | None = connection.scalar(newest)
    return position


def _add(edit: Edit, asked: TuningRequest, encoder: Pin, key_id: str | None) -> str:
    task = NewTask(
        uuid.uuid4().hex, edit.name, TaskOptions(), None, encoder, "", None, key_id, kind="tuning", tune=asked
    )
    add_task(edit.database, edit.connection, task, TaskSummary(0, [], [], []))
    return task.id
