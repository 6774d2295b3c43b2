"""Read what collections hold, now or at an earlier version."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from pedcc.errors import NotFound
from pedcc.registry.database import Database
from pedcc.registry.editing import Pin
from pedcc.registry.editor import no_such_expert
from pedcc.registry.features import Encoding
from pedcc.registry.paging import read_page
from pedcc.registry.tables import (
    classes,
    collections,
    encoders,
    examples,
    experts,
    held_at,
    networks,
    outputs,
    spanning,
    versions,
)
from pedcc.registry.tuned_encoders import artifact_of
from pedcc.schemas.catalogue import (
    ClassInfo,
    ClassQuery,
    CollectionSettings,
    ExpertInfo,
    ListedVersion,
    ReviewMode,
)
from pedcc.schemas.common import Box, ListQuery, Page

_LATEST = sa.select(collections.c.id, collections.c.version).where(collections.c.name == sa.bindparam("name"))


class Version(NamedTuple):
    collection_id: str
    number: int


class Output(NamedTuple):
    """The images of one class that count through one output of an expert, or in place of one."""

    output: int
    label: str
    images: int


class StoredExpert(NamedTuple):
    artifact: str | None  # None for corrections alone, and once purged
    purged: bool
    architecture: str
    side: int | None  # of the pixels that a network of its own takes
    trained: list[int]  # images, by output
    outputs: list[Output]
    # Only for an artifact of release 0.1: the outputs that have images with no record, and see `tables.networks`.
    summed: frozenset[int] | None = None
    adopted: tuple[int, ...] = ()

    @property
    def labels(self) -> dict[int, str]:
        """By output. One whose images have all gone is missing."""
        return {output: label for output, label, _ in self.outputs if output >= 0}


class StoredClass(NamedTuple):
    id: str
    metadata: dict[str, Any]
    group: str | None = None


@dataclass(frozen=True)
class Description:
    encoder: Pin
    settings: CollectionSettings
    experts: dict[str, StoredExpert]  # oldest first
    classes: dict[str, StoredClass]  # by label
    purges: int = 0  # the collection's, so far
    review: ReviewMode = "off"  # the collection's, now

    @property
    def encoding(self) -> Encoding:
        return Encoding.of(self.encoder, self.settings.pixel_range, self.settings.region)

    @property
    def labels(self) -> dict[str, str]:
        """By class id."""
        return {stored.id: label for label, stored in self.classes.items()}

    def image_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for expert in self.experts.values():
            for _, label, images in expert.outputs:
                counts[label] += images
        return counts


class Setup(NamedTuple):
    """How a collection reads and keeps images."""

    encoder: Pin
    pixel_range: tuple[float, float] | None
    keep_images: bool
    finds_pixel_range: bool = True  # from its first task with deep images
    normal: str | None = None
    region: Box | None = None

    @property
    def encoding(self) -> Encoding:
        return Encoding.of(self.encoder, self.pixel_range, self.region)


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

    def every_encoder(self) -> dict[str, Pin]:
        with self._database.read() as connection:
            return dict(connection.execute(sa.select(collections.c.name, collections.c.encoder)).all())

    def setup(self, collection: str) -> Setup | None:
        query = sa.select(collections, versions.c.settings).join(versions).where(collections.c.name == collection)
        with self._database.read() as connection:
            row = connection.execute(query.where(versions.c.number == collections.c.version)).one_or_none()
        if row is None:
            return None
        settings = CollectionSettings(**row.settings)
        return Setup(
            row.encoder, settings.pixel_range, row.keep_images, row.finds_pixel_range, settings.normal, settings.region
        )

    def labels(self, collection: str) -> set[str]:
        with self._database.read() as connection:
            version = _latest(connection, collection)
            if version is None:
                return set()
            return set(connection.scalars(sa.select(classes.c.label).where(held_at(classes, *version))))

    def describe(self, version: Version) -> Description:
        pinned = sa.select(
            versions.c.encoder, versions.c.settings, collections.c.purges, collections.c.review
        ).join_from(collections, versions)
        named = sa.select(*classes.c["label", "id", "metadata", "group"]).where(held_at(classes, *version))
        with self._database.frozen() as connection:  # the collection may be deleted meanwhile
            row = connection.execute(pinned.filter_by(**version._asdict())).one_or_none()
            if row is None:
                raise NotFound(f"The collection has no version {version.number}.")
            return Description(
                row.encoder,
                CollectionSettings(**row.settings),
                _stored_experts(connection, version),
                {label: StoredClass(*stored) for label, *stored in connection.execute(named)},
                row.purges,
                row.review,
            )

    def versions(self, query: ListQuery) -> Page[ListedVersion]:
        listed = sa.select(versions, versions.c.number.label("position")).join_from(versions, collections)
        own = sa.select(collections.c.id).filter_by(name=query.collection).scalar_subquery()
        sound = sa.select(encoders.c.artifact).filter_by(collection_id=own, tainted=False)
        purged = (
            sa.select(outputs.c.since, outputs.c.until)
            .join(experts)
            .where(experts.c.collection_id == own, experts.c.purged)
        )
        with self._database.read() as connection:
            rows, cursor = read_page(connection, listed.where(collections.c.id == own), query, newest_first=True)
            usable, spans = {None, *connection.scalars(sound)}, set(connection.execute(purged))

        def info(row: sa.RowMapping) -> ListedVersion:
            lost = any(since <= row["number"] < (until or math.inf) for since, until in spans)
            return ListedVersion(
                **row, version=row["number"], restorable=artifact_of(row["encoder"]) in usable and not lost
            )

        return Page(items=list(map(info, rows)), next=cursor)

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
            listed = _experts_at(version).where(experts.c.id == only if only else sa.true())
            rows, cursor = read_page(connection, listed, query)
            held = _outputs(connection, version, outputs.c.expert_id.in_([row["id"] for row in rows]))
        labels = {expert_id: sorted({output.label for output in own}) for expert_id, own in held.items()}
        return Page(items=[ExpertInfo(**row, classes=labels[row["id"]]) for row in rows], next=cursor)

    def one_class(self, collection: str, class_id: str) -> ClassInfo:
        for found in self.classes(ClassQuery(collection=collection), only=class_id).items:
            return found
        raise NotFound(f"The collection {collection!r} has no class with the id {class_id!r}.")

    def expert(self, collection: str, expert_id: str) -> ExpertInfo:
        for expert in self.experts(ListQuery(collection=collection), only=expert_id).items:
            return expert
        raise no_such_expert(collection, expert_id)


def _latest(connection: sa.Connection, collection: str) -> Version | None:
    row = connection.execute(_LATEST, {"name": collection}).one_or_none()
    return Version(*row) if row else None


def _experts_at(version: Version) -> sa.Select[*tuple[Any, ...]]:
    network = networks.c["architecture", "artifact", "size", "side", "settings", "trained", "adopted"]
    serving = experts.c.id.in_(sa.select(outputs.c.expert_id).where(held_at(outputs, *version)))
    return sa.select(experts, *network).join(networks).where(serving, spanning(networks, version.number))


def _stored_experts(connection: sa.Connection, version: Version) -> dict[str, StoredExpert]:
    rows = connection.execute(_experts_at(version).order_by(experts.c.position)).all()
    held, summed = _outputs(connection, version, sa.true()), defaultdict[str, set[int]](set)
    if any(row.adopted is not None for row in rows):
        no_record = sa.select(examples.c.expert_id, examples.c.output).filter_by(copy_group=None, displaced_by=None)
        for expert_id, output in connection.execute(no_record.where(held_at(examples, *version))):
            summed[expert_id].add(output)

    def stored(row: sa.Row[*tuple[Any, ...]]) -> StoredExpert:
        expert = StoredExpert(row.artifact, row.purged, row.architecture, row.side, row.trained, held[row.id])
        old = row.adopted is not None
        return expert._replace(summed=frozenset(summed[row.id]), adopted=tuple(row.adopted)) if old else expert

    return {row.id: stored(row) for row in rows}


def _outputs(connection: sa.Connection, version: Version, which: sa.ColumnElement[bool]) -> dict[str, list[Output]]:
    # Joined here: without statistics, SQLite's planner would scan every class for each output.
    names = dict(connection.execute(sa.select(classes.c.id, classes.c.label).where(held_at(classes, *version))).all())
    query = sa.select(*outputs.c["expert_id", "output", "class_id", "images"]).where(held_at(outputs, *version), which)
    found: defaultdict[str, list[Output]] = defaultdict(list)
    for expert_id, output, class_id, images in sorted(map(tuple, connection.execute(query))):  # rows compare slowly
        found[expert_id].append(Output(output, names[class_id], images))
    return found
