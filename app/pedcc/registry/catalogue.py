"""Read collections. Rows are chosen by version, so several reads agree without a transaction."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from pedcc.errors import NotFound
from pedcc.registry.database import Database
from pedcc.registry.paging import read_page
from pedcc.registry.tables import classes, collections, experts, held_at, outputs, versions
from pedcc.schemas.catalogue import ClassInfo, ExpertInfo
from pedcc.schemas.common import ListQuery, Page

_LATEST = sa.select(collections.c.id, collections.c.version).where(collections.c.name == sa.bindparam("name"))


class Version(NamedTuple):
    collection_id: str
    number: int


class StoredExpert(NamedTuple):
    artifact: str
    labels: tuple[str, ...]  # by output


@dataclass(frozen=True)
class Description:
    encoder: dict[str, Any]
    settings: dict[str, Any]
    experts: dict[str, StoredExpert]
    metadata: dict[str, dict[str, Any]]  # by label


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, collection: str) -> Version | None:
        with self._database.read() as connection:
            return _latest(connection, collection)

    def latest_numbers(self) -> dict[str, int]:
        with self._database.read() as connection:
            return dict(connection.execute(sa.select(collections.c.name, collections.c.version)).all())

    def encoder(self, collection: str) -> dict[str, Any] | None:
        with self._database.read() as connection:
            pinned: dict[str, Any] | None = connection.scalar(
                sa.select(collections.c.encoder).filter_by(name=collection)
            )
            return pinned

    def labels(self, collection: str) -> set[str]:
        with self._database.read() as connection:
            version = _latest(connection, collection)
            if version is None:
                return set()
            return set(connection.scalars(sa.select(classes.c.label).where(held_at(classes, *version))))

    def describe(self, version: Version) -> Description:
        pinned = sa.select(collections.c.encoder, versions.c.settings).join_from(collections, versions)
        artifacts = sa.select(experts.c.id, experts.c.artifact).where(_experts_at(version))
        notes = sa.select(classes.c.label, classes.c.metadata).where(held_at(classes, *version))
        with self._database.read() as connection:
            encoder, settings = connection.execute(pinned.filter_by(**version._asdict())).one()
            labels = _output_labels(connection, version, sa.true())
            stored = {id: StoredExpert(key, tuple(labels[id])) for id, key in connection.execute(artifacts)}
            return Description(encoder, settings, stored, dict(connection.execute(notes).all()))

    def classes(self, query: ListQuery) -> Page[ClassInfo]:
        with self._database.read() as connection:
            version = _latest(connection, query.collection)
            if version is None:
                return Page(items=[], next=None)
            rows, cursor = read_page(connection, sa.select(classes).where(held_at(classes, *version)), query)
            taught = held_at(outputs, *version) & outputs.c.class_id.in_([row["id"] for row in rows])
            sums = sa.select(outputs.c.class_id, sa.func.sum(outputs.c.images)).where(taught)
            images = dict(connection.execute(sums.group_by(outputs.c.class_id)).all())
        return Page(items=[ClassInfo(**row, images=images[row["id"]]) for row in rows], next=cursor)

    def experts(self, query: ListQuery, only: str | None = None) -> Page[ExpertInfo]:
        with self._database.read() as connection:
            version = _latest(connection, query.collection)
            if version is None:
                return Page(items=[], next=None)
            listed = sa.select(experts).where(_experts_at(version), experts.c.id == only if only else sa.true())
            rows, cursor = read_page(connection, listed, query)
            labels = _output_labels(connection, version, outputs.c.expert_id.in_([row["id"] for row in rows]))
        return Page(items=[ExpertInfo(**row, classes=labels[row["id"]]) for row in rows], next=cursor)

    def expert(self, collection: str, expert_id: str) -> ExpertInfo:
        for expert in self.experts(ListQuery(collection=collection), only=expert_id).items:
            return expert
        raise NotFound(f"The collection {collection!r} has no expert {expert_id!r}.")


def _latest(connection: sa.Connection, collection: str) -> Version | None:
    row = connection.execute(_LATEST, {"name": collection}).one_or_none()
    return Version(*row) if row else None


def _experts_at(version: Version) -> sa.ColumnElement[bool]:
    return experts.c.id.in_(sa.select(outputs.c.expert_id).where(held_at(outputs, *version)))


def _output_labels(connection: sa.Connection, version: Version, which: sa.ColumnElement[bool]) -> dict[str, list[str]]:
    # Joined here: without statistics, SQLite's planner would scan every class for each output.
    names = dict(connection.execute(sa.select(classes.c.id, classes.c.label).where(held_at(classes, *version))).all())
    query = sa.select(outputs.c.expert_id, outputs.c.class_id).where(held_at(outputs, *version), which)
    labels = defaultdict(list)
    for expert_id, class_id in connection.execute(query.order_by(outputs.c.output)):
        labels[expert_id].append(names[class_id])
    return labels
