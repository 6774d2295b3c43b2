"""Tuned encoders: what each was trained on, and when it is erased."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from pedcc.errors import Conflict
from pedcc.registry.database import Database, in_chunks
from pedcc.registry.editing import Edit, Pin
from pedcc.registry.features import Encoding, drop_features
from pedcc.registry.leases import Lease, Outdated, require_lease
from pedcc.registry.tables import collections, encoders, networks, tasks, versions

KEPT_ENCODERS = 3  # of a collection's published ones, beside the one that serves


class Lineage(NamedTuple):
    origin: dict[str, Any]
    tainted: bool


def artifact_of(encoder: Pin) -> str | None:
    """None unless it is tuned."""
    return encoder["tuned"][0] if encoder and "tuned" in encoder else None


def lineage(database: Database, encoder: Pin) -> Lineage | None:
    """None if it is not tuned, or has been erased."""
    query = sa.select(encoders.c.origin, encoders.c.tainted).filter_by(artifact=artifact_of(encoder))
    with database.read() as connection:
        row = connection.execute(query).one_or_none()
    return Lineage(*row) if row else None


def stored_artifacts(database: Database) -> set[str]:
    with database.read() as connection:
        return set(connection.scalars(sa.select(encoders.c.artifact)))


def add_encoder(
    database: Database, lease: Lease, encoder: Pin, origin: Pin, trained_on: Collection[str], purges: int
) -> None:
    """`purges` is the collection's count from before the images were chosen."""
    with database.write() as connection:
        edit = Edit(database, connection, lease.collection)
        require_lease(connection, lease)
        if edit.purges != purges:
            raise Outdated
        row = {"collection_id": edit.collection_id, "task_id": lease.task_id, "artifact": artifact_of(encoder)}
        row |= {"encoding": Encoding.of(encoder, None).plain}
        connection.execute(encoders.insert().values(**row, origin=origin, trained_on=list(trained_on)))


def switch_to(edit: Edit, encoder: Pin) -> None:
    if (artifact := artifact_of(encoder)) and artifact != artifact_of(edit.encoder):
        usable = encoders.update().filter_by(artifact=artifact, tainted=False)
        if not edit.connection.execute(usable.values(published=True)).rowcount:
            raise erased()
    edit.encoder = encoder


def erased() -> Conflict:
    return Conflict(
        "That version's tuned encoder has been erased: it had learned a purged image, "
        f"or was not among the last {KEPT_ENCODERS} tunings. Choose a later version, or one that was not tuned."
    )


def taint(edit: Edit, image_ids: Collection[str]) -> bool:
    """Mark the encoders that learned these images. Return whether the one that serves has to be replaced."""
    own = sa.select(*encoders.c["artifact", "trained_on", "tainted"]).filter_by(collection_id=edit.collection_id)
    purged = set(image_ids)
    found = [row.artifact for row in edit.connection.execute(own) if row.tainted or purged.intersection(row.trained_on)]
    edit.connection.execute(encoders.update().where(encoders.c.artifact.in_(found)).values(tainted=True, trained_on=[]))
    return artifact_of(edit.encoder) in found


def retire(database: Database, collection: str | None = None) -> set[str]:
    """Give up the encoders that are tainted, old or never came to serve. Return the artifacts to erase."""
    owners = sa.select(collections.c.name).distinct().join(encoders)
    with database.read() as connection:
        names = connection.scalars(owners.where(collections.c.name == collection) if collection else owners).all()
    artifacts = set[str]()
    for name in names:
        with database.write() as connection:
            locked = sa.select(collections).filter_by(name=name).with_for_update(key_share=True)
            if owner := connection.execute(locked).one_or_none():
                artifacts |= _retire(connection, owner.id, name, artifact_of(owner.encoder))
    return artifacts


def _retire(connection: sa.Connection, collection_id: str, name: str, serving: str | None) -> set[str]:
    awaited = sa.exists().where(tasks.c.id == encoders.c.task_id, tasks.c.has_upload).label("awaited")
    own = sa.select(*encoders.c["artifact", "encoding", "published", "tainted"], awaited)
    rows = connection.execute(own.where(encoders.c.collection_id == collection_id).order_by(encoders.c.position)).all()
    sound = [row for row in rows if not row.tainted]
    newest = [row.artifact for row in sound if row.published][-KEPT_ENCODERS:]
    kept = {serving, *newest, *(row.artifact for row in sound if row.awaited)}
    if not (gone := {row.artifact: row.encoding for row in rows if row.artifact not in kept}):
        return set()
    for encoding in gone.values():
        drop_features(connection, name, encoding)
    connection.execute(encoders.delete().where(encoders.c.artifact.in_(gone)))

    # A head fits only the encoder of the version that brought it in.
    pins = connection.execute(sa.select(versions.c.number, versions.c.encoder).filter_by(collection_id=collection_id))
    numbers = {number for number, pin in pins if artifact_of(pin) in gone}
    heads = sa.select(*networks.c["position", "since", "artifact"]).filter_by(collection_id=collection_id, side=None)
    useless = [row for row in connection.execute(heads) if row.since in numbers and row.artifact]
    for chunk in in_chunks(row.position for row in useless):
        connection.execute(networks.update().where(networks.c.position.in_(chunk)).values(artifact=None))
    return {*gone, *(row.artifact for row in useless)}
