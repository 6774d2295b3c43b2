"""The records of images. A task writes them before its version, so that the commit stays short."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.database import Database, in_chunks
from pedcc.registry.features import Encoding, Features
from pedcc.registry.leases import Lease, Outdated, require_lease
from pedcc.registry.tables import collections, features, images, sweeps

_AT_ONCE = 500  # records in one transaction, which SQLite's readers wait for


class Record(NamedTuple):
    id: str
    digest: str
    copy_group: str
    folder: str | None
    encoded: bool  # in the encoding that was asked about


class NewRecord(NamedTuple):
    id: str
    digest: str
    sketch: bytes
    copy_group: str


def image_id(collection: str, digest: str) -> str:
    """It starts with the digest, so the lowest ids are a fair sample, and the same one in every collection."""
    return digest[:24] + hashlib.sha256(collection.encode()).hexdigest()[:16]


def copy_groups(connection: sa.Connection, image_ids: Collection[str], encoding: Encoding) -> dict[str, str]:
    """By image id, for a version that is about to hold them. Raises `Outdated` if one was erased meanwhile."""
    query = sa.select(images.c.id, images.c.copy_group).where(encoding.covers(images.c.id)).with_for_update(read=True)
    chunks = (query.where(images.c.id.in_(chunk)) for chunk in in_chunks(image_ids))
    found = {image: group for chunk in chunks for image, group in connection.execute(chunk)}
    if len(found) < len(image_ids):
        raise Outdated
    return found


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, image_ids: Iterable[str], encoding: Encoding) -> dict[str, Record]:
        query = sa.select(*images.c["id", "digest", "copy_group", "folder"], encoding.covers(images.c.id))
        chunks = (query.where(images.c.id.in_(chunk)) for chunk in in_chunks(image_ids))
        with self._database.read() as connection:
            return {row.id: Record._make(row) for chunk in chunks for row in connection.execute(chunk)}

    def first_copies(self, collection: str) -> list[tuple[str, bytes, str]]:
        """The id, sketch and group of the oldest image in each group of near copies."""
        query = sa.select(*images.c["id", "sketch", "copy_group"]).filter_by(collection=collection)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(images.c.position.desc())).all()
        return list({group: (image, sketch, group) for image, sketch, group in rows}.values())

    def expect(self, lease: Lease) -> None:
        """Before the task stores anything, so that whatever it leaves is found."""
        with self._database.write() as connection:
            require_lease(connection, lease)
            connection.execute(sweeps.insert().values(task_id=lease.task_id))

    def add(self, lease: Lease, records: Sequence[NewRecord]) -> None:
        place = {"collection": lease.collection, "task_id": lease.task_id}
        for chunk in in_chunks(records, _AT_ONCE):
            with self._database.write() as connection:
                require_lease(connection, lease)
                connection.execute(self._database.insert_if_absent(images), [r._asdict() | place for r in chunk])

    def add_features(self, lease: Lease, found: Sequence[Features]) -> None:
        for chunk in in_chunks(found, _AT_ONCE):
            existing = sa.select(images.c.id).where(images.c.id.in_([row.image_id for row in chunk]))
            with self._database.write() as connection:
                require_lease(connection, lease)
                unpurged = set(connection.scalars(existing.with_for_update(read=True)))
                if rows := [row._asdict() for row in chunk if row.image_id in unpurged]:
                    connection.execute(self._database.insert_if_absent(features), rows)

    def mark_kept(self, lease: Lease, image_ids: Sequence[str]) -> None:
        """Their files are in the task's folder. They count only if the collection still keeps images."""
        keeps = sa.select(collections.c.keep_images).filter_by(name=lease.collection).with_for_update(read=True)
        for chunk in in_chunks(image_ids):
            with self._database.write() as connection:
                if connection.scalar(keeps) is not False:
                    require_lease(connection, lease)
                    # An expression, or SQLite would go through every image that has no folder.
                    without = images.update().where(images.c.id.in_(chunk), sa.func.coalesce(images.c.folder, "") == "")
                    connection.execute(without.values(folder=lease.task_id))
