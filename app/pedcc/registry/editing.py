"""The one way a collection changes: under its row's lock, as a new version."""

import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypedDict

import sqlalchemy as sa

from pedcc.errors import NotFound
from pedcc.registry.database import Database, in_chunks
from pedcc.registry.features import Encoding
from pedcc.registry.tables import classes, collections, examples, held_at, images, outputs, versions
from pedcc.schemas.catalogue import CollectionSettings, TuningMode, VersionInfo

Row = Mapping[Any, Any]
Pin = dict[str, Any] | None  # an encoder, as it is stored

_BOOKKEEPING = ("position", "collection_id", "since", "until")
_OUTPUT = ("expert_id", "output", "class_id")


class Effect(TypedDict, total=False):
    """What a version did to whole classes, by id, or to whole folders. An earlier task has to respect that."""

    merged: tuple[str, str]  # the first into the second
    deleted: str
    replaced: list[str]
    synced: list[str]


def no_such_collection(name: str) -> NotFound:
    return NotFound(f"There is no collection {name!r}.")


def create_if_absent(
    database: Database,
    connection: sa.Connection,
    name: str,
    encoder: Pin,
    settings: CollectionSettings,
    keep: bool,
    tuning: TuningMode,
) -> bool:
    """Create the collection at version 0, unless it exists. Return whether it was created."""
    row = {
        "id": uuid.uuid4().hex,
        "name": name,
        "encoder": encoder,
        "keep_images": keep,
        "tuning": tuning,
        "version": 0,
    }
    insert = database.insert_if_absent(collections).values(**row, created_at=database.now)
    if created := connection.scalar(insert.returning(collections.c.id)):
        first = {"number": 0, "change": "Created the collection.", "settings": settings.model_dump()}
        first |= {"encoder": encoder, "collection_id": created}
        connection.execute(versions.insert().values(**first, created_at=database.now))
        if not keep:
            forget_files(connection, name)  # which a first task may have stored already
    return bool(created)


def forget_files(connection: sa.Connection, collection: str) -> set[str]:
    """Return the folders of the store that held them."""
    kept = (images.c.collection == collection) & images.c.folder.is_not(None)
    folders = set(connection.scalars(sa.select(images.c.folder).distinct().where(kept)))
    connection.execute(images.update().where(kept).values(folder=None))
    return folders


def present_examples(connection: sa.Connection, column: str, ids: Iterable[str]) -> list[Row]:
    """Those whose `column` has one of the ids, displaced or not."""
    query = sa.select(examples).where(examples.c.until.is_(None))
    chunks = (query.where(examples.c[column].in_(chunk)) for chunk in in_chunks(ids))
    return [row for chunk in chunks for row in connection.execute(chunk).mappings()]


def dormant_classes(connection: sa.Connection, collection_id: str, labels: Collection[str]) -> dict[str, str]:
    """By label, the ids of classes that went with their last image, and have displaced ones that may come back."""
    then, found = classes.alias(), dict[str, str]()
    later = sa.exists().where(then.c.id == classes.c.id, then.c.position > classes.c.position)
    awaited = sa.exists().where(examples.c.class_id == classes.c.id, examples.c.until.is_(None))
    query = sa.select(classes.c.label, classes.c.id).where(classes.c.collection_id == collection_id)
    query = query.where(classes.c.until.is_not(None), ~later, awaited).order_by(classes.c.until)
    for chunk in in_chunks(labels):
        found.update(connection.execute(query.where(classes.c.label.in_(chunk))).all())
    return found


class Edit:
    """Inside a write transaction. Editors of one collection take turns from here to the commit.

    They change examples. The outputs follow those, and a class goes with its last one.
    """

    def __init__(self, database: Database, connection: sa.Connection, name: str) -> None:
        locked = sa.select(collections).where(collections.c.name == name).with_for_update(key_share=True)
        collection = connection.execute(locked).one_or_none()
        if collection is None:
            raise no_such_collection(name)
        self.database, self.connection, self.name = database, connection, name
        self.collection_id: str = collection.id
        self.encoder: Pin = collection.encoder
        self.keep_images: bool = collection.keep_images
        self.purges: int = collection.purges
        self.version: int = collection.version + 1  # which `record` makes
        self.settings: dict[str, Any] = dict(self.earlier(collection.version)["settings"])
        self._gains: Counter[tuple[str, int, str]] = Counter()  # of images, by `_OUTPUT`
        self._touched: set[str] = set()  # classes that may be empty

    @property
    def encoding(self) -> Encoding:
        return Encoding.of(self.encoder, self.settings.get("pixel_range"), self.settings.get("region"))

    def earlier(self, version: int) -> Row:
        query = sa.select(versions).filter_by(collection_id=self.collection_id, number=version)
        return self.connection.execute(query).mappings().one()

    def rows(self, table: sa.Table, *which: sa.ColumnElement[bool], at: int | None = None) -> Sequence[Row]:
        present = (table.c.collection_id == self.collection_id) & table.c.until.is_(None)
        query = sa.select(table).where(present if at is None else held_at(table, self.collection_id, at), *which)
        return self.connection.execute(query.order_by(table.c.position)).mappings().all()

    def examples(self, column: str, ids: Iterable[str]) -> list[Row]:
        return sorted(present_examples(self.connection, column, ids), key=lambda row: row["position"])

    def unencoded(self) -> Sequence[Row]:
        """The examples that have no features in the present encoding."""
        return self.rows(examples, examples.c.image_id.is_not(None), ~self.encoding.covers(examples.c.image_id))

    def add(self, table: sa.Table, rows: Sequence[Row]) -> None:
        place = {"collection_id": self.collection_id, "since": self.version}
        for chunk in in_chunks(rows):
            self.connection.execute(table.insert(), [content(row) | place for row in chunk])
        self._note(table, rows, 1)

    def end(self, table: sa.Table, rows: Sequence[Row]) -> None:
        for chunk in in_chunks(row["position"] for row in rows):
            self.connection.execute(table.update().where(table.c.position.in_(chunk)).values(until=self.version))
        self._note(table, rows, -1)

    def change(self, table: sa.Table, rows: Sequence[Row], **changes: object) -> None:
        self.end(table, rows)
        self.add(table, [{**row, **changes} for row in rows])

    def follow_label(self, old: str, new: str) -> None:
        """The setting `normal` names a class, and stays with it."""
        if self.settings.get("normal") == old:
            self.settings["normal"] = new

    def wake(self, class_ids: Iterable[str]) -> dict[str, str]:
        """Bring back those of these classes that have gone. Return each one's id, or that of its label's new owner."""
        present = {row["label"]: row["id"] for row in self.rows(classes)}
        found = {class_id: class_id for class_id in class_ids}
        for class_id in sorted(found.keys() - set(present.values())):
            newest = sa.select(classes).filter_by(id=class_id).order_by(classes.c.position.desc()).limit(1)
            last = self.connection.execute(newest).mappings().one()
            found[class_id] = present.setdefault(last["label"], class_id)
            if found[class_id] == class_id:
                self.add(classes, [last])
        return found

    def record(self, change: str, effect: Effect | None = None, task_id: str | None = None) -> VersionInfo:
        self._follow_examples()
        advance = collections.update().where(collections.c.id == self.collection_id)
        self.connection.execute(advance.values(version=self.version, encoder=self.encoder))
        row = {"collection_id": self.collection_id, "number": self.version, "change": change, "settings": self.settings}
        row |= {"effect": effect or {}, "task_id": task_id, "encoder": self.encoder}
        insert = versions.insert().values(**row, created_at=self.database.now).returning(versions.c.created_at)
        return VersionInfo(version=self.version, change=change, created_at=self.connection.execute(insert).scalar_one())

    def _note(self, table: sa.Table, rows: Sequence[Row], sign: int) -> None:
        for row in rows:
            if table is classes:
                self._touched.add(row["id"])
            elif table is examples and row["displaced_by"] is None:
                self._gains[row["expert_id"], row["output"], row["class_id"]] += sign * row["images"]
                self._touched.add(row["class_id"])

    def _follow_examples(self) -> None:
        totals = Counter({key: gain for key, gain in self._gains.items() if gain})
        query = sa.select(outputs).where(outputs.c.until.is_(None))
        chunks = (query.where(outputs.c.class_id.in_(chunk)) for chunk in in_chunks(self._touched))
        outdated, taught = [], set[str]()
        for row in [row for chunk in chunks for row in self.connection.execute(chunk).mappings()]:
            if (key := (row["expert_id"], row["output"], row["class_id"])) in totals:
                totals[key] += row["images"]
                outdated.append(row)
            else:
                taught.add(row["class_id"])
        left = [dict(zip(_OUTPUT, key, strict=True), images=count) for key, count in totals.items() if count]
        self.end(outputs, outdated)
        self.add(outputs, left)
        if empty := self._touched - taught - {row["class_id"] for row in left}:
            self.end(classes, [row for row in self.rows(classes) if row["id"] in empty])


def content(row: Row) -> dict[str, Any]:
    """What a row says, apart from where and when it holds."""
    return {name: value for name, value in row.items() if name not in _BOOKKEEPING}


def identity(example: Row) -> tuple[str, str | int]:
    """What stays the same while an example is merged, displaced or rebuilt."""
    return example["task_id"], example["image_id"] or example["output"]
