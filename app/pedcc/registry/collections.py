"""Create, list, configure and delete collections."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa

from pedcc.errors import Conflict
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, Pin, create_if_absent, forget_files, no_such_collection
from pedcc.registry.features import gives_patches
from pedcc.registry.paging import read_page
from pedcc.registry.rebuilding import queue_rebuild
from pedcc.registry.tables import (
    COUNTING,
    classes,
    collections,
    encoders,
    examples,
    experts,
    images,
    keys,
    networks,
    outputs,
    reviews,
    summaries,
    tasks,
    versions,
)
from pedcc.registry.tuned_encoders import artifact_of
from pedcc.schemas.catalogue import CollectionInfo, CollectionSettings, ReviewMode, TuningMode
from pedcc.schemas.common import Page, Paging
from pedcc.schemas.keys import ADMIN_KEY_ID
from pedcc.schemas.tasks import RebuildRequest


def _count(table: sa.Table, column: sa.Column[str]) -> sa.ScalarSelect[int]:
    current = (table.c.collection_id == collections.c.id) & table.c.until.is_(None)
    return sa.select(sa.func.count(column.distinct())).where(current).scalar_subquery()


_LISTED = sa.select(
    collections,
    versions.c.settings,
    _count(classes, classes.c.id).label("classes"),
    _count(outputs, outputs.c.expert_id).label("experts"),
).join_from(
    collections, versions, (versions.c.collection_id == collections.c.id) & (versions.c.number == collections.c.version)
)


class Leftovers(NamedTuple):
    artifacts: list[str]
    task_ids: set[str]  # those with an upload
    folders: set[str]
    key_digests: list[str]


class Collections:
    def __init__(self, database: Database, name_of: Callable[[Pin], str]) -> None:
        self._database = database
        self._name_of = name_of

    def create(
        self,
        name: str,
        encoder: Pin,
        settings: CollectionSettings,
        keep_images: bool,
        tuning: TuningMode = "manual",
        review: ReviewMode = "off",
    ) -> CollectionInfo:
        with self._database.write() as connection:
            if not create_if_absent(self._database, connection, name, encoder, settings, keep_images, tuning):
                raise Conflict(f"The collection {name!r} already exists.")
            connection.execute(collections.update().filter_by(name=name).values(review=review))
            return self._get(connection, name)

    def get(self, name: str) -> CollectionInfo:
        with self._database.read() as connection:
            return self._get(connection, name)

    def page(self, paging: Paging) -> Page[CollectionInfo]:
        with self._database.read() as connection:
            rows, cursor = read_page(connection, _LISTED, paging)
        return Page(items=[self._info(row) for row in rows], next=cursor)

    def configure(self, name: str, changes: dict[str, Any], inspecting: Pin = None) -> tuple[CollectionInfo, set[str]]:
        """`changes` holds settings, `encoder`, `keep_images`, `tuning` or `review`. Also return the folders to erase.

        The collection moves to the encoder `inspecting`, at once or by a rebuild, unless its own gives patches.
        """
        with self._database.write() as connection:
            edit, settings = Edit(self._database, connection, name), dict(changes)
            encoder, keep = settings.pop("encoder", edit.encoder), settings.pop("keep_images", edit.keep_images)
            unversioned = {"keep_images": keep, "tuning": settings.pop("tuning", collections.c.tuning)}
            unversioned["review"] = settings.pop("review", collections.c.review)
            connection.execute(collections.update().filter_by(name=name).values(**unversioned))
            if changes.get("review") == "off":
                connection.execute(reviews.delete().filter_by(collection_id=edit.collection_id))
            folders = forget_files(connection, name) if edit.keep_images and not keep else set()
            encoding = edit.encoding
            edit.settings |= settings
            if inspecting and not gives_patches(encoder):
                if edit.rows(outputs):
                    _rebuild_for_inspection(edit, inspecting)
                else:
                    encoder = inspecting
            if self._name_of(encoder) != self._name_of(edit.encoder):
                if edit.rows(outputs):
                    raise Conflict("The encoder is fixed once there is an expert. Change it with a rebuild.")
                edit.encoder = encoder
                edit.end(examples, edit.rows(examples))  # the displaced, whose networks belong to the old one
            elif edit.encoding != encoding:
                if edit.encoding.plain != encoding.plain and edit.rows(
                    examples, examples.c.image_id.is_(None), COUNTING
                ):
                    raise Conflict("The collection holds images of release 0.1, which were taught with no region.")
                unencoded = edit.unencoded()
                if any(row["displaced_by"] is None for row in unencoded):
                    held = "deep images that were read with its present pixel_range"
                    if edit.encoding.plain != encoding.plain:
                        held = "images that were taught with its present region"
                    raise Conflict(
                        f"The collection holds {held}. Change it with a rebuild, or remove those images first."
                    )
                edit.end(examples, unencoded)
            if "encoder" in changes and edit.encoder and not artifact_of(edit.encoder):
                edit.encoder = edit.encoder | {"named": True}
            edit.record(f"Changed the settings: {', '.join(changes)}.")
            return self._get(connection, name), folders

    def delete(self, name: str) -> Leftovers:
        """Its history, its tasks and its keys go too. One whose first task never succeeded has only those."""
        with self._database.write() as connection:
            collection_id = connection.scalar(sa.select(collections.c.id).filter_by(name=name).with_for_update())
            digests = connection.scalars(keys.delete().filter_by(collection=name).returning(keys.c.digest)).all()
            own = tasks.c.collection == name
            uploads = connection.execute(sa.select(tasks.c.id, tasks.c.has_upload).where(own).with_for_update()).all()
            # Locking the tasks waited for any that was creating the collection.
            collection_id = collection_id or connection.scalar(sa.select(collections.c.id).filter_by(name=name))
            if not (collection_id or uploads):
                raise no_such_collection(name)
            stored = (sa.select(t.c.artifact).filter_by(collection_id=collection_id) for t in (networks, encoders))
            artifacts = connection.scalars(sa.union(*stored)).all()
            connection.execute(summaries.delete().where(summaries.c.task_id.in_(sa.select(tasks.c.id).where(own))))
            connection.execute(tasks.delete().where(own))
            for table in (reviews, outputs, examples, networks, classes, experts, encoders, versions):
                connection.execute(table.delete().where(table.c.collection_id == collection_id))
            gone = images.delete().filter_by(collection=name).returning(images.c.folder)
            folders = set(connection.scalars(gone)) - {None}
            connection.execute(collections.delete().where(collections.c.id == collection_id))
        unfinished = {task for task, kept in uploads if kept}
        return Leftovers([key for key in set(artifacts) if key], unfinished, folders | unfinished, list(digests))

    def _get(self, connection: sa.Connection, name: str) -> CollectionInfo:
        row = connection.execute(_LISTED.where(collections.c.name == name)).mappings().one_or_none()
        if row is None:
            raise no_such_collection(name)
        return self._info(row)

    def _info(self, row: sa.RowMapping) -> CollectionInfo:
        encoder = {"encoder": self._name_of(row["encoder"]), "tuned": bool(artifact_of(row["encoder"]))}
        return CollectionInfo.model_validate({**row, **row["settings"], **encoder})


def _rebuild_for_inspection(edit: Edit, encoder: Pin) -> None:
    try:
        queue_rebuild(edit, RebuildRequest(), encoder, ADMIN_KEY_ID)
    except Conflict as error:
        raise Conflict(f"Finding defects takes another encoder, and so a rebuild. {error}") from None
