"""The one way a collection changes: under its row's lock, as a new version."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import sqlalchemy as sa

from pedcc.errors import NotFound
from pedcc.registry.database import Database
from pedcc.registry.tables import classes, collections, held_at, outputs, versions
from pedcc.schemas.catalogue import CollectionSettings, VersionInfo

_BOOKKEEPING = ("position", "collection_id", "since", "until")


class Effect(TypedDict, total=False):
    """What a version did to whole classes, by id. A task that it overtook has to respect that."""

    merged: tuple[str, str]  # the first into the second
    deleted: str
    replaced: list[str]


def no_such_collection(name: str) -> NotFound:
    return NotFound(f"There is no collection {name!r}.")


def create_if_absent(
    database: Database, connection: sa.Connection, name: str, encoder: object, settings: CollectionSettings
) -> bool:
    """Create the collection at version 0, unless it exists. Return whether it was created."""
    row = {"id": uuid.uuid4().hex, "name": name, "encoder": encoder, "version": 0, "created_at": database.now}
    created = connection.scalar(database.insert_if_absent(collections).values(**row).returning(collections.c.id))
    if created:
        first = {"number": 0, "change": "Created the collection.", "settings": settings.model_dump()}
        connection.execute(versions.insert().values(collection_id=created, **first, created_at=database.now))
    return bool(created)


class Edit:
    """Inside a write transaction. Editors of one collection take turns from here to the commit."""

    def __init__(self, database: Database, connection: sa.Connection, name: str) -> None:
        advance = collections.update().where(collections.c.name == name).values(version=collections.c.version + 1)
        collection = connection.execute(advance.returning(collections)).one_or_none()
        if collection is None:
            raise no_such_collection(name)
        self.connection = connection
        self.collection_id: str = collection.id
        self.encoder: dict[str, Any] | None = collection.encoder
        self.version: int = collection.version
        self.settings = self.settings_at(self.version - 1)
        self._now = database.now

    def settings_at(self, version: int) -> dict[str, Any]:
        query = sa.select(versions.c.settings).filter_by(collection_id=self.collection_id, number=version)
        return dict(self.connection.execute(query).scalar_one())

    def rows(self, table: sa.Table, *which: sa.ColumnElement[bool], at: int | None = None) -> Sequence[sa.RowMapping]:
        query = sa.select(table).where(held_at(table, self.collection_id, self.version if at is None else at), *which)
        return self.connection.execute(query.order_by(table.c.position)).mappings().all()

    def add(self, table: sa.Table, rows: Sequence[Mapping[Any, Any]]) -> None:
        if rows:
            insert = table.insert().values(collection_id=self.collection_id, since=self.version)
            self.connection.execute(insert, [content(row) for row in rows])

    def end(self, table: sa.Table, rows: Sequence[sa.RowMapping]) -> None:
        if rows:
            ending = table.update().where(table.c.position == sa.bindparam("row")).values(until=self.version)
            self.connection.execute(ending, [{"row": row["position"]} for row in rows])

    def end_empty_classes(self) -> None:
        taught = {row["class_id"] for row in self.rows(outputs)}
        self.end(classes, [row for row in self.rows(classes) if row["id"] not in taught])

    def record(self, change: str, effect: Effect | None = None, task_id: str | None = None) -> VersionInfo:
        row = {"collection_id": self.collection_id, "number": self.version, "change": change, "settings": self.settings}
        row |= {"effect": effect or {}, "task_id": task_id}
        insert = versions.insert().values(**row, created_at=self._now).returning(versions.c.created_at)
        return VersionInfo(version=self.version, change=change, created_at=self.connection.execute(insert).scalar_one())


def content(row: Mapping[Any, Any]) -> dict[str, Any]:
    """What a row says, apart from where and when it holds."""
    return {name: value for name, value in row.items() if name not in _BOOKKEEPING}
