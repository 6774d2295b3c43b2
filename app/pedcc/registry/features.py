"""Stored features, and what they depend on."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from pedcc.registry.database import Database, in_chunks
from pedcc.registry.tables import features, images

_PROVENANCE = ("name", "revision", "tolerance", "named")  # of an encoder; these do not shape its features


class Encoding(NamedTuple):
    """The keys under which a version finds features. A pixel range changes only those of deep images."""

    plain: str
    deep: str

    @classmethod
    def of(
        cls,
        encoder: Mapping[str, Any] | None,
        pixel_range: Iterable[float] | None,
        region: Iterable[float] | None = None,
    ) -> Encoding:
        identity = {name: value for name, value in (encoder or {}).items() if name not in _PROVENANCE}
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
        key += f"@{_listed(region)}" if region else ""
        return cls(key, f"{key}:{_listed(pixel_range or ())}")

    @property
    def encoder(self) -> str:
        """What all of one encoder's keys start with."""
        return self.plain.partition("@")[0]

    def covers(self, image_id: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        return sa.exists().where(features.c.image_id == image_id, features.c.encoding.in_(self))


def _listed(numbers: Iterable[float]) -> str:
    return ",".join(repr(float(number)) for number in numbers)


def gives_patches(encoder: Mapping[str, Any] | None) -> bool:
    return bool(encoder and encoder.get("pooling") == "patches")


class Features(NamedTuple):
    image_id: str
    encoding: str
    vector: bytes
    patches: bytes | None = None


def read_features(
    database: Database, image_ids: Collection[str], encoding: Encoding, part: Literal["vector", "patches"] = "vector"
) -> dict[str, bytes]:
    """Of those that have them."""
    found: dict[str, bytes] = {}
    wanted = sa.select(features.c.image_id, features.c[part]).where(features.c.encoding.in_(encoding))
    for chunk in in_chunks(image_ids):
        with database.read() as connection:
            found.update(connection.execute(wanted.where(features.c.image_id.in_(chunk))).all())
    return found


def drop_features(connection: sa.Connection, collection: str, plain: str) -> None:
    """All that one encoder gave, at any pixel range and in any region."""
    own = features.c.image_id.in_(sa.select(images.c.id).filter_by(collection=collection))
    connection.execute(features.delete().where(own, features.c.encoding.startswith(plain)))
