"""List and find the images that a collection holds now."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.database import Database
from pedcc.registry.paging import read_page
from pedcc.registry.relabelling import no_such_image
from pedcc.registry.tables import COUNTING, classes, collections, examples, experts, images, tasks
from pedcc.schemas.common import Page
from pedcc.schemas.images import ImageInfo, ImageQuery

_PRESENT = sa.select(*examples.c["position", "image_id", "name", "class_id", "expert_id"]).where(
    examples.c.until.is_(None), COUNTING
)


class HeldImage(NamedTuple):
    info: ImageInfo
    folder: str | None


class Library:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, query: ImageQuery) -> Page[ImageInfo]:
        with self._database.frozen() as connection:
            rows, cursor = read_page(connection, _chosen(connection, query), query)
            return Page(items=[held.info for held in _described(connection, rows)], next=cursor)

    def among(self, query: ImageQuery, image_ids: Sequence[str]) -> list[ImageInfo]:
        """Those of these that the query asks for, in the same order."""
        found = {held.info.id: held.info for held in self._find(query.collection, image_ids)}
        wanted = (found[image] for image in image_ids if image in found)
        return [info for info in wanted if query.label in (None, info.label) and query.task in (None, info.task_id)]

    def get(self, collection: str, image_id: str) -> HeldImage:
        for held in self._find(collection, [image_id]):
            return held
        raise no_such_image(collection, [image_id])

    def _find(self, collection: str, image_ids: Sequence[str]) -> list[HeldImage]:
        query = _PRESENT.add_columns(examples.c.collection_id).where(examples.c.image_id.in_(image_ids))
        with self._database.frozen() as connection:
            own, rows = _id_of(connection, collection), connection.execute(query).mappings().all()
            return _described(connection, [row for row in rows if row["collection_id"] == own])


def _id_of(connection: sa.Connection, collection: str) -> str | None:
    found: str | None = connection.scalar(sa.select(collections.c.id).filter_by(name=collection))
    return found


def _chosen(connection: sa.Connection, query: ImageQuery) -> sa.Select[*tuple[object, ...]]:
    own, listed = {"collection_id": _id_of(connection, query.collection)}, _PRESENT.where(examples.c.name.is_not(None))
    if query.label:
        class_id = connection.scalar(sa.select(classes.c.id).filter_by(**own, label=query.label, until=None))
        listed = listed.where(examples.c.class_id == class_id)
    if query.task:
        expert_id = connection.scalar(sa.select(experts.c.id).filter_by(**own, task_id=query.task))
        listed = listed.where(examples.c.expert_id == expert_id)
    return listed if query.label or query.task else listed.filter_by(**own)


def _described(connection: sa.Connection, rows: Sequence[sa.RowMapping]) -> list[HeldImage]:
    """Joined here, page by page, so that no planner can make the cost depend on the collection's size."""

    def by_id(query: sa.Select[*tuple[object, ...]], column: str) -> dict[str, sa.RowMapping]:
        chosen = query.where(query.selected_columns.id.in_({row[column] for row in rows}))
        return {row["id"]: row for row in connection.execute(chosen).mappings()}

    files = by_id(sa.select(*images.c["id", "digest", "folder"]), "image_id")
    labels = by_id(sa.select(*classes.c["id", "label"]).filter_by(until=None), "class_id")
    sent = sa.select(*experts.c["id", "task_id"], *tasks.c["key_id", "key_name", "created_at"])
    senders = by_id(sent.join_from(experts, tasks, tasks.c.id == experts.c.task_id), "expert_id")
    found = []
    for row in rows:
        file = files[row["image_id"]]
        facts = {**senders[row["expert_id"]], **labels[row["class_id"]], **file}
        found.append(HeldImage(ImageInfo(**facts, name=row["name"], kept=bool(file["folder"])), file["folder"]))
    return found
