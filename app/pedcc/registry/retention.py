"""Which stored files, records and reports are still needed."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.database import Database, in_chunks
from pedcc.registry.features import Encoding, drop_features
from pedcc.registry.tables import collections, encoders, examples, images, networks, summaries, sweeps, tasks, versions

ARTIFACTS_IN_USE = sa.union(sa.select(networks.c.artifact), sa.select(encoders.c.artifact))


class Sweep(NamedTuple):
    position: int
    task_id: str


def expire_uploads(database: Database, kept_seconds: float) -> None:
    """Give up the uploads of tasks that ended long ago. From here on they cannot be retried."""
    expired = tasks.c.has_upload & (tasks.c.ended_at < database.now - kept_seconds)
    with database.write() as connection:
        connection.execute(tasks.update().where(expired).values(has_upload=False))


def expire_reports(database: Database, kept_seconds: float) -> None:
    old = summaries.c.task_id.in_(sa.select(tasks.c.id).where(tasks.c.ended_at < database.now - kept_seconds))
    with database.write() as connection:
        connection.execute(summaries.update().where(old, summaries.c.report.is_not(None)).values(report=sa.null()))


def tasks_with_uploads(database: Database) -> set[str]:
    with database.read() as connection:
        return set(connection.scalars(sa.select(tasks.c.id).where(tasks.c.has_upload)))


def running_tasks_and_artifacts(database: Database) -> tuple[set[str], set[str]]:
    """In that order: a task that publishes between the two reads then shows in both, never in neither."""
    with database.read() as connection:
        running = set(connection.scalars(sa.select(tasks.c.id).where(tasks.c.status == "running")))
        return running, set(connection.scalars(ARTIFACTS_IN_USE))


def purges(database: Database) -> dict[str, int]:
    """How often something has been purged, by collection id."""
    with database.read() as connection:
        return dict(connection.execute(sa.select(collections.c.id, collections.c.purges)).all())


def unused_folders(database: Database, folders: Collection[str]) -> list[str]:
    """Those of the store's folders of images that hold no kept file, and whose task will write no more."""
    writing = tasks_with_uploads(database)  # first, as above
    with database.read() as connection:
        return [
            folder
            for folder in set(folders) - writing
            if not connection.scalar(sa.select(sa.exists().where(images.c.folder == folder)))
        ]


def due_sweeps(database: Database, task_id: str | None = None) -> list[Sweep]:
    writing = sa.exists().where(tasks.c.id == sweeps.c.task_id, tasks.c.has_upload)
    due = sa.select(sweeps).where(~writing, sweeps.c.task_id == task_id if task_id else sa.true())
    with database.read() as connection:
        return [Sweep(*row) for row in connection.execute(due)]


def sweep_records(database: Database, task_id: str) -> set[str]:
    """Erase what the task wrote and no version holds. Return the digests of the files that its folder has to keep."""
    unheld = ~sa.exists().where(examples.c.image_id == images.c.id)
    with database.write() as connection:
        gone = images.delete().where(images.c.task_id == task_id, unheld).returning(images.c.folder)
        for other in set(connection.scalars(gone)) - {None, task_id}:
            connection.execute(sweeps.insert().values(task_id=other))
        _drop_abandoned_encoding(connection, task_id)
        return set(connection.scalars(sa.select(images.c.digest).filter_by(folder=task_id)))


def end_sweeps(database: Database, positions: Collection[int]) -> None:
    for chunk in in_chunks(positions):
        with database.write() as connection:
            connection.execute(sweeps.delete().where(sweeps.c.position.in_(chunk)))


def _drop_abandoned_encoding(connection: sa.Connection, task_id: str) -> None:
    """The features that a rebuild computed for an encoder that the collection never came to."""
    task = connection.execute(sa.select(tasks).filter_by(id=task_id, kind="rebuild")).one_or_none()
    if task is None or task.status == "succeeded":
        return
    used = sa.select(versions.c.encoder).join(collections).where(collections.c.name == task.collection)
    awaited = sa.select(tasks.c.encoder).filter_by(collection=task.collection, has_upload=True)
    key = Encoding.of(task.encoder, None).plain
    if all(Encoding.of(pin, None).plain != key for query in (used, awaited) for pin in connection.scalars(query)):
        drop_features(connection, task.collection, key)
