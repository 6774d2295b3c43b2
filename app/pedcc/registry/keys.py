"""API keys, stored as digests."""

import uuid

import sqlalchemy as sa

from pedcc.errors import NotFound
from pedcc.registry.database import Database
from pedcc.registry.paging import read_page
from pedcc.registry.tables import keys
from pedcc.schemas.common import Page, Paging
from pedcc.schemas.keys import KeyInfo, KeyRequest

_BY_DIGEST = sa.select(keys).where(keys.c.digest == sa.bindparam("digest"))


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, request: KeyRequest, digest: str) -> KeyInfo:
        values = request.model_dump() | {"id": uuid.uuid4().hex, "digest": digest, "created_at": self._database.now}
        with self._database.write() as connection:
            return KeyInfo(**connection.execute(keys.insert().values(**values).returning(keys)).mappings().one())

    def find(self, digest: str) -> KeyInfo | None:
        with self._database.read() as connection:
            row = connection.execute(_BY_DIGEST, {"digest": digest}).mappings().one_or_none()
        return KeyInfo(**row) if row else None

    def page(self, paging: Paging) -> Page[KeyInfo]:
        with self._database.read() as connection:
            rows, cursor = read_page(connection, sa.select(keys), paging)
        return Page(items=[KeyInfo(**row) for row in rows], next=cursor)

    def revoke(self, key_id: str) -> str:
        """Return the key's digest."""
        with self._database.write() as connection:
            digest = connection.scalar(keys.delete().where(keys.c.id == key_id).returning(keys.c.digest))
        if digest is None:
            raise NotFound("There is no key with that id.")
        return str(digest)
