"""The review queue's rows. An item is a prediction, together with the later ones that were its near copies."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from pedcc.registry.database import Database, in_chunks
from pedcc.registry.tables import collections, keys, reviews

_FIRST = reviews.c.copy_of == reviews.c.id
_COPIES_AN_ITEM = 20  # on average. Older copies are forgotten, so that a stuck camera cannot fill the table


class NewReview(NamedTuple):
    id: str
    copy_of: str
    answer: dict[str, Any]
    key_id: str
    encoding: str
    sketch: bytes
    vector: bytes


class Reviews:
    def __init__(self, database: Database, most: int, seconds: float) -> None:
        """A collection keeps its `most` newest items, for so many `seconds`."""
        self._database, self._most, self._seconds = database, most, seconds

    def items(self, collection_id: str) -> Sequence[sa.RowMapping]:
        """Oldest first."""
        others = reviews.alias()
        copies = sa.select(sa.func.count()).where(others.c.copy_of == reviews.c.id).scalar_subquery()
        query = sa.select(reviews, copies.label("copies"), keys.c.name.label("key_name"))
        query = query.outerjoin_from(reviews, keys, keys.c.id == reviews.c.key_id).where(
            self._held(collection_id), _FIRST
        )
        with self._database.read() as connection:
            return connection.execute(query.order_by(reviews.c.position)).mappings().all()

    def item_ids(self, collection_id: str, prediction_ids: Collection[str]) -> dict[str, str]:
        """By prediction id, for those that are in the queue."""
        asked, found = reviews.alias(), dict[str, str]()
        query = sa.select(asked.c.id, reviews.c.id).where(self._held(collection_id), asked.c.copy_of == reviews.c.id)
        with self._database.read() as connection:
            for chunk in in_chunks(prediction_ids):
                found.update(connection.execute(query.where(asked.c.id.in_(chunk))).all())
        return found

    def add(self, collection_id: str, new: Sequence[NewReview]) -> list[str]:
        """Nothing is added once review is off. Return the items that have had to make room."""
        mode = sa.select(collections.c.review).filter_by(id=collection_id).with_for_update(read=True)
        own = sa.select(reviews.c.id).filter_by(collection_id=collection_id).order_by(reviews.c.position.desc())
        with self._database.write() as connection:
            if connection.scalar(mode) in (None, "off"):
                return []
            place = {"collection_id": collection_id, "created_at": self._database.now}
            connection.execute(reviews.insert().values(**place), [review._asdict() for review in new])
            forgotten = own.where(~_FIRST).offset(_COPIES_AN_ITEM * self._most).correlate(None)
            connection.execute(reviews.delete().where(reviews.c.id.in_(forgotten)))
            oldest = list(connection.scalars(own.where(_FIRST).offset(self._most)))
            _remove(connection, oldest)
        return oldest

    def remove(self, item_ids: Collection[str]) -> None:
        with self._database.write() as connection:
            _remove(connection, item_ids)

    def expire(self) -> None:
        old = sa.select(reviews.c.id).where(reviews.c.created_at <= self._database.now - self._seconds)
        with self._database.write() as connection:
            connection.execute(reviews.delete().where(reviews.c.id.in_(old) | reviews.c.copy_of.in_(old)))

    def every_item(self) -> set[str]:
        with self._database.read() as connection:
            return set(connection.scalars(sa.select(reviews.c.id).where(_FIRST)))

    def _held(self, collection_id: str) -> sa.ColumnElement[bool]:
        return (reviews.c.collection_id == collection_id) & (reviews.c.created_at > self._database.now - self._seconds)


def _remove(connection: sa.Connection, item_ids: Collection[str]) -> None:
    for chunk in in_chunks(item_ids):
        connection.execute(reviews.delete().where(reviews.c.copy_of.in_(chunk)))
