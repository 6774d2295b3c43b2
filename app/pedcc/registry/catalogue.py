"""Read what collections hold, now or at an earlier version."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from pedcc.errors import NotFound
from pedcc.registry.database import Database
from pedcc.registry.paging import read_page
from pedcc.registry.tables import classes, collections, experts, held_at, outputs, versions
from pedcc.schemas.catalogue import ClassInfo, ClassQuery, CollectionSettings, ExpertInfo, VersionInfo
from pedcc.schemas.common import ListQuery, Page

_LATEST = sa.select(collections.c.id, collections.c.version).where(collections.c.name == sa.bindparam("name"))


class Version(NamedTuple):
    collection_id: str
    number: int


class StoredExpert(NamedTuple):
    artifact: str | None  # None once purged
    labels: dict[int, str]  # by position among the labels in its file; a deleted class is missing


class StoredClass(NamedTuple):
    id: str
    metadata: dict[str, Any]


@dataclass(frozen=True)
class Description:
    encoder: dict[str, Any] | None
    settings: CollectionSettings
    experts: dict[str, StoredExpert]  # oldest first
    classes: dict[str, StoredClass]  # by label

    def without(self, labels: Collection[str]) -> "Description":
        experts = {
            expert_id: StoredExpert(stored.artifact, kept)
            for expert_id, stored in self.experts.items()
            if (kept := {position: label for position, label in stored.labels.items() if label not in labels})
        }
        return replace(self, experts=experts)


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, collection: str) -> Version | None:
        with self._database.read() as connection:
            return _latest(connection, collection)

    def every_latest(self) -> dict[str, Version]:
        query = sa.select(collections.c.name, collections.c.id, collections.c.version)
        with self._database.read() as connection:
            return {name: Version(*version) for name, *version in connection.execute(query)}

    def finds_pixel_range(self, collection: str) -> bool:
        with self._database.read() as connection:
            return connection.scalar(sa.select(collections.c.finds_pixel_range).filter_by(name=collection)) is not False

    def encoder(self, collection: str, default: dict[str, Any] | None) -> dict[str, Any] | None:
        with self._database.read() as connection:
            row = connection.execute(sa.select(collections.c.encoder).filter_by(name=collection)).one_or_none()
        return row.encoder if row else default

    def labels(self, collection: str) -> set[str]:
        with self._database.read() as connection:
            version = _latest(connection, collection)
            if version is None:
                return set()
            return set(connection.scalars(sa.select(classes.c.label).where(held_at(classes, *version))))

    def describe(self, version: Version) -> Description:
        pinned = sa.select(collections.c.encoder, versions.c.settings).join_from(collections, versions)
        artifacts = sa.select(experts.c.id, experts.c.artifact).where(_experts_at(version)).order_by(experts.c.position)
        named = sa.select(classes.c.label, classes.c.id, classes.c.metadata).where(held_at(classes, *version))
        with self._database.frozen() as connection:  # the collection may be deleted meanwhile
            row = connection.execute(pinned.filter_by(**version._asdict())).one_or_none()
            if row is None:
                raise NotFound(f"The collection has no version {version.number}.")
            labels = _output_labels(connection, version, sa.true())
            return Description(
                row.encoder,
                CollectionSettings(**row.settings),
                {expert_id: StoredExpert(key, labels[expert_id]) for expert_id, key in connection.execute(artifacts)},
                {label: StoredClass(class_id, notes) for label, class_id, notes in connection.execute(named)},
            )

    def versions(self, query: ListQuery) -> Page[VersionInfo]:
        listed = sa.select(versions, versions.c.number.label("position")).join_from(versions, collections)
        with self._database.read() as connection:
            rows, cursor = read_page(
                connection, listed.where(collections.c.name == query.collection), query, newest_first=True
            )
        return Page(items=[VersionInfo(**row, version=row["number"]) for row in rows], next=cursor)

    def classes(self, query: ClassQuery, only: str | None = None) -> Page[ClassInfo]:
        with self._database.frozen() as connection:
            version = _latest(connection, query.collection)
            if version is None:
                return Page(items=[], next=None)
            wanted = {name: value for name, value in {"label": query.label, "id": only}.items() if value}
            listed = sa.select(classes).where(held_at(classes, *version)).filter_by(**wanted)
            rows, cursor = read_page(connection, listed, query)
            taught = held_at(outputs, *version) & outputs.c.class_id.in_([row["id"] for row in rows])
            sums = sa.select(outputs.c.class_id, sa.func.sum(outputs.c.images)).where(taught)
            images = dict(connection.execute(sums.group_by(outputs.c.class_id)).all())
        return Page(items=[ClassInfo(**row, images=images[row["id"]]) for row in rows], next=cursor)

    def experts(self, query: ListQuery, only: str | None = None) -> Page[ExpertInfo]:
        with self._database.frozen() as connection:
            version = _latest(connection, query.collection)
            if version is None:
                return Page(items=[], next=None)
            listed = sa.select(experts).where(_experts_at(version), experts.c.id == only if only else sa.true())
            rows, cursor = read_page(connection, listed, query)
            labels = _output_labels(connection, version, outputs.c.expert_id.in_([row["id"] for row in rows]))
        return Page(
            items=[ExpertInfo(**row, classes=sorted(set(labels[row["id"]].values()))) for row in rows], next=cursor
        )

    def one_class(self, collection: str, class_id: str) -> ClassInfo:
        for found in self.classes(ClassQuery(collection=collection), only=class_id).items:
            return found
        raise NotFound(f"The collection {collection!r} has no class with the id {class_id!r}.")

    def expert(self, collection: str, expert_id: str) -> ExpertInfo:
        for expert in self.experts(ListQuery(collection=collection), only=expert_id).items:
            return expert
        raise NotFound(f"The collection {collection!r} has no expert {expert_id!r}.")


def _latest(connection: sa.Connection, collection: str) -> Version | None:
    row = connection.execute(_LATEST, {"name": collection}).one_or_none()
    return Version(*row) if row else None


def _experts_at(version: Version) -> sa.ColumnElement[bool]:
    return experts.c.id.in_(sa.select(outputs.c.expert_id).where(held_at(outputs, *version)))


def _output_labels(
    connection: sa.Connection, version: Version, which: sa.ColumnElement[bool]
) -> dict[str, dict[int, str]]:
    # Joined here: without statistics, SQLite's planner would scan every class for each output.
    names = dict(connection.execute(sa.select(classes.c.id, classes.c.label).where(held_at(classes, *version))).all())
    query = sa.select(outputs.c.expert_id, outputs.c.output, outputs.c.class_id).where(
        held_at(outputs, *version), which
    )
    labels: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for expert_id, output, class_id in connection.execute(query):
        labels[expert_id][output] = names[class_id]
    return labels
