"""Erase an image or an expert from every version. The caller then erases the files that this returns.

Each purge raises the collection's `purges`, so that sums which were cached before it are not used again.
If the serving encoder was tuned on a purged image, a tuning is queued to replace it.
"""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.database import Database, in_chunks
from pedcc.registry.editing import Edit
from pedcc.registry.editor import no_such_expert
from pedcc.registry.relabelling import no_such_image
from pedcc.registry.tables import collections, examples, experts, images, networks, sweeps, tasks
from pedcc.registry.tuned_encoders import taint
from pedcc.registry.tunings import queue_unless_under_way
from pedcc.registry.undoing import take_back
from pedcc.schemas.catalogue import VersionInfo
from pedcc.schemas.tasks import ENDED


class Purged(NamedTuple):
    version: VersionInfo
    files: list[tuple[str, str]]  # folder, digest
    sweeps: list[int]  # which find these files, should the caller not get to erase them
    stopped_tasks: Collection[str]  # that can no longer be retried, since their uploads may hold the same images
    retunes: bool  # the serving encoder learned a purged image
    artifacts: Collection[str] = ()
    summed_in: Collection[str] = ()  # experts of release 0.1, whose files still hold the image's features


def purge_image(database: Database, collection: str, image_id: str) -> Purged:
    """One that was removed earlier can still be purged."""
    with database.write() as connection:
        edit, own = Edit(database, connection, collection), examples.c.image_id == image_id
        if not connection.scalar(sa.select(images.c.id).filter_by(id=image_id, collection=collection)):
            raise no_such_image(collection, [image_id])
        edit.end(examples, edit.examples("image_id", [image_id]))
        senders = connection.scalars(examples.delete().where(own).returning(examples.c.expert_id)).all()
        old = sa.select(networks.c.expert_id).where(networks.c.adopted.is_not(None), networks.c.artifact.is_not(None))
        summed_in = set(connection.scalars(old.where(networks.c.expert_id.in_(senders))))
        return _erase(edit, [image_id], "Purged an image.")._replace(summed_in=summed_in)


def purge_expert(database: Database, collection: str, expert_id: str) -> Purged:
    """With the images that no other task sent. One that was removed earlier can still be purged."""
    with database.write() as connection:
        edit = Edit(database, connection, collection)
        this = experts.update().filter_by(id=expert_id, collection_id=edit.collection_id, purged=False)
        if not (task_id := connection.scalar(this.values(purged=True).returning(experts.c.task_id))):
            raise no_such_expert(collection, expert_id)
        take_back(edit, task_id)
        sent = connection.scalars(examples.delete().filter_by(expert_id=expert_id).returning(examples.c.image_id))
        artifacts = connection.scalars(sa.select(networks.c.artifact).filter_by(expert_id=expert_id)).all()
        connection.execute(networks.update().filter_by(expert_id=expert_id).values(artifact=None))
        purged = _erase(edit, set(sent) - {None}, f"Purged the expert {expert_id}.")
        return purged._replace(artifacts=set(artifacts) - {None})


def _erase(edit: Edit, image_ids: Collection[str], change: str) -> Purged:
    connection = edit.connection
    unheld = images.delete().where(~sa.exists().where(examples.c.image_id == images.c.id))
    chunks = (
        unheld.where(images.c.id.in_(chunk)).returning(*images.c["folder", "digest"]) for chunk in in_chunks(image_ids)
    )
    files = [(folder, digest) for chunk in chunks for folder, digest in connection.execute(chunk) if folder]
    notes = [
        connection.execute(sweeps.insert().values(task_id=folder).returning(sweeps.c.position)).scalar_one()
        for folder in {folder for folder, _ in files}
    ]
    connection.execute(collections.update().filter_by(id=edit.collection_id).values(purges=collections.c.purges + 1))
    if retunes := taint(edit, image_ids):
        queue_unless_under_way(edit)
    return Purged(edit.record(change), files, notes, _give_up_uploads(edit) if image_ids else (), retunes)


def _give_up_uploads(edit: Edit) -> Collection[str]:
    stopped = tasks.update().where(tasks.c.collection == edit.name, tasks.c.has_upload, tasks.c.status.in_(ENDED))
    return edit.connection.scalars(stopped.values(has_upload=False).returning(tasks.c.id)).all()
