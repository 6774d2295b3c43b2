"""Copy a whole registry into an empty one, of either kind."""

import sqlalchemy as sa

from pedcc.errors import Conflict
from pedcc.registry.database import Database
from pedcc.registry.tables import collections, experts, installation, keys, metadata, tasks
from pedcc.schemas.tasks import ENDED


def artifacts_of(database: Database) -> list[str]:
    with database.read() as connection:
        return list(connection.scalars(sa.select(experts.c.artifact).where(experts.c.artifact.is_not(None))))


def require_empty(database: Database) -> None:
    with database.read() as connection:
        _require_empty(connection)


def copy_registry(source: Database, target: Database) -> None:
    """As of one moment. Uploads do not travel, so unfinished tasks arrive cancelled."""
    with source.frozen() as reading, target.write() as writing:
        _require_empty(writing)
        for table in metadata.sorted_tables:
            if table is installation:
                continue
            # Positions are left to the target, so that its own counter ends up past them.
            columns = [column for column in table.c if column.name != "position"]
            for rows in reading.execute(sa.select(*columns).order_by(*table.primary_key)).mappings().partitions(500):
                writing.execute(table.insert(), [dict(row) for row in rows])
        writing.execute(tasks.update().values(has_upload=False))
        stopped = {
            "status": "cancelled",
            "error": "The backup was made before this task ended.",
            "ended_at": target.now,
        }
        writing.execute(tasks.update().where(tasks.c.status.not_in(ENDED)).values(**stopped))


def _require_empty(connection: sa.Connection) -> None:
    if any(connection.scalar(sa.select(sa.func.count()).select_from(table)) for table in (collections, tasks, keys)):
        raise Conflict("This installation already holds data. Restore into a new data folder or an empty database.")
