"""Copy a whole registry into an empty one, of either kind."""

from collections.abc import Iterable

import sqlalchemy as sa

from pedcc.errors import Conflict
from pedcc.registry.database import Database, in_chunks
from pedcc.registry.retention import ARTIFACTS_IN_USE
from pedcc.registry.tables import (
    UNDER_WAY,
    collections,
    examples,
    experts,
    features,
    images,
    installation,
    keys,
    metadata,
    reviews,
    sweeps,
    tasks,
)


def artifacts_of(database: Database) -> list[str]:
    with database.read() as connection:
        return sorted(set(connection.scalars(ARTIFACTS_IN_USE)) - {None})


def kept_files(database: Database) -> list[tuple[str, str]]:
    """Each one's folder and digest."""
    kept = sa.select(images.c.folder, images.c.digest).where(images.c.folder.is_not(None))
    with database.read() as connection:
        return [(folder, digest) for folder, digest in connection.execute(kept)]


def count_experts(database: Database) -> int:
    with database.read() as connection:
        return connection.execute(sa.select(sa.func.count()).where(~experts.c.purged)).scalar_one()


def require_empty(database: Database) -> None:
    with database.read() as connection:
        _require_empty(connection)


def copy_registry(source: Database, target: Database, *, with_files: bool = True) -> None:
    """As of one moment, unless something is purged meanwhile. Uploads do not travel, so unfinished tasks arrive
    cancelled.
    """
    held = sa.exists().where(examples.c.image_id == images.c.id)
    with target.write() as writing:
        _require_empty(writing)
        with source.frozen() as reading:
            for table in metadata.sorted_tables:
                if table in (installation, features, reviews, sweeps):
                    continue
                # Positions are left to the target, so that its own counter ends up past them.
                query = sa.select(*(column for column in table.c if column.name != "position"))
                query = query.where(held if table is images else sa.true()).order_by(*table.primary_key)
                for rows in reading.execute(query).mappings().partitions(500):
                    _insert(writing, table, rows)
        # Features never change and are most of the bytes, so nothing has to wait while they are copied.
        for chunk in in_chunks(writing.scalars(sa.select(images.c.id)), 500):
            with source.read() as reading:
                rows = reading.execute(sa.select(features).where(features.c.image_id.in_(chunk))).mappings().all()
            _insert(writing, features, rows)
        if not with_files:
            writing.execute(images.update().values(folder=None))
        writing.execute(tasks.update().values(has_upload=False))
        stopped = {
            "status": "cancelled",
            "error": "The backup was made before this task ended.",
            "ended_at": target.now,
        }
        writing.execute(tasks.update().where(UNDER_WAY).values(**stopped))


def _insert(connection: sa.Connection, table: sa.Table, rows: Iterable[sa.RowMapping]) -> None:
    if listed := [dict(row) for row in rows]:
        connection.execute(table.insert(), listed)


def _require_empty(connection: sa.Connection) -> None:
    if any(connection.scalar(sa.select(sa.func.count()).select_from(table)) for table in (collections, tasks, keys)):
        raise Conflict("This installation already holds data. Restore into a new data folder or an empty database.")
