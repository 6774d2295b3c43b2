"""Which stored files are still needed."""

import sqlalchemy as sa

from pedcc.registry.database import Database
from pedcc.registry.tables import collections, experts, tasks


def expire_uploads(database: Database, kept_seconds: float) -> None:
    """Give up the uploads of tasks that ended long ago. From here on they cannot be retried."""
    expired = tasks.c.has_upload & (tasks.c.ended_at < database.now - kept_seconds)
    with database.write() as connection:
        connection.execute(tasks.update().where(expired).values(has_upload=False))


def tasks_with_uploads(database: Database) -> set[str]:
    with database.read() as connection:
        return set(connection.scalars(sa.select(tasks.c.id).where(tasks.c.has_upload)))


def running_tasks_and_artifacts(database: Database) -> tuple[set[str], set[str]]:
    """In that order: a task that publishes between the two reads then shows in both, never in neither."""
    with database.read() as connection:
        running = set(connection.scalars(sa.select(tasks.c.id).where(tasks.c.status == "running")))
        return running, set(connection.scalars(sa.select(experts.c.artifact)))


def purges(database: Database) -> dict[str, int]:
    """How many experts have been purged, by collection id."""
    purged = (experts.c.collection_id == collections.c.id) & experts.c.artifact.is_(None)
    counts = sa.select(collections.c.id, sa.func.count(experts.c.id)).outerjoin_from(collections, experts, purged)
    with database.read() as connection:
        return dict(connection.execute(counts.group_by(collections.c.id)).all())
