"""A task announces the encoder that it is about to publish, and waits while any gateway is loading it."""

from typing import Any

import sqlalchemy as sa

from pedcc.registry.database import Database
from pedcc.registry.editing import Pin
from pedcc.registry.leases import Lease, require_lease
from pedcc.registry.tables import UNDER_WAY, tasks

LOOK_SECONDS = 1  # between a gateway's looks
_PATIENCE = 3 * LOOK_SECONDS  # a gateway that stays silent for so long has the encoder, or is gone


def announce(database: Database, lease: Lease, encoder: Pin) -> None:
    with database.write() as connection:
        require_lease(connection, lease)
        this = tasks.c.id == lease.task_id
        if connection.scalar(sa.select(tasks.c.announced).where(this)) != encoder:
            connection.execute(tasks.update().where(this).values(announced=encoder, loading_until=_soon(database)))


def announced(database: Database) -> dict[str, dict[str, Any]]:
    """By task id."""
    under_way = UNDER_WAY & tasks.c.announced.is_not(None)
    with database.read() as connection:
        return dict(connection.execute(sa.select(tasks.c.id, tasks.c.announced).where(under_way)).all())


def still_loading(database: Database, task_id: str) -> None:
    with database.write() as connection:
        connection.execute(tasks.update().filter_by(id=task_id).values(loading_until=_soon(database)))


def is_awaited(database: Database, lease: Lease) -> bool:
    with database.read() as connection:
        return bool(
            connection.scalar(sa.select(tasks.c.loading_until > database.now).where(tasks.c.id == lease.task_id))
        )


def _soon(database: Database) -> sa.ColumnElement[float]:
    return database.now + _PATIENCE
