"""Who is calling, and what they may do."""

import hashlib
import hmac
import os
import secrets
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pedcc import locations
from pedcc.errors import Forbidden, Misconfigured, Unauthenticated
from pedcc.registry.keys import Keys
from pedcc.schemas.common import Page, Paging
from pedcc.schemas.keys import ADMIN_KEY_ID, KeyInfo, KeyRequest, NewKey, Role
from pedcc.services.last_known import LastKnown
from pedcc.settings import Settings

Right = Role | Literal["admin"]

_RIGHTS: dict[Right, set[Right]] = {
    "predict": {"predict"},
    "teach": {"predict", "teach"},
    "monitor": {"monitor"},
    "admin": {"predict", "teach", "monitor", "admin"},
}


@dataclass(frozen=True)
class Caller:
    role: Right
    collection: str | None = None
    key_id: str = ADMIN_KEY_ID

    def may_open(self, collection: str) -> bool:
        return self.collection in (None, collection)


class Access:
    def __init__(self, settings: Settings, keys: Keys, lookups: LastKnown) -> None:
        self._keys = keys
        self._lookups = lookups
        self._admin_digest = _digest(admin_key(settings))

    async def authorise(self, key: str, right: Right | None) -> Caller:
        """With no `right`, any key will do."""
        digest = _digest(key)
        if hmac.compare_digest(digest, self._admin_digest):
            return Caller("admin")
        look_up = self._lookups.fresh_or_last if right in ("predict", "monitor") else self._lookups.fresh
        info = await look_up(("key", digest), lambda: self._keys.find(digest))
        if info is None:
            raise Unauthenticated("The key is wrong, or has been revoked.")
        if right and right not in _RIGHTS[info.role]:
            needed = "the admin key" if right == "admin" else f"a key with the role {right!r}"
            raise Forbidden(f"This key has the role {info.role!r}, and this needs {needed}.")
        return Caller(info.role, info.collection, info.id)

    def issue(self, request: KeyRequest) -> NewKey:
        key = _new_key()
        return NewKey(**self._keys.add(request, _digest(key)).model_dump(), key=key)

    def page(self, paging: Paging) -> Page[KeyInfo]:
        return self._keys.page(paging)

    def revoke(self, key_id: str) -> None:
        self.forget([self._keys.revoke(key_id)])

    def forget(self, digests: Iterable[str]) -> None:
        """Keys that have ended must not come back during an outage."""
        for digest in digests:
            self._lookups.forget(("key", digest))


def admin_key_file(settings: Settings) -> Path | None:
    return None if settings.admin_key else settings.data_dir / locations.KEY_FILE


def admin_key(settings: Settings) -> str:
    path = settings.data_dir / locations.KEY_FILE
    if settings.admin_key:
        source, key = "PEDCC_ADMIN_KEY", settings.admin_key.get_secret_value().strip()
    else:
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as file, suppress(FileExistsError):
                print(_new_key(), file=file, flush=True)  # in a file that only its owner can read
                os.fsync(file.fileno())
                path.hardlink_to(file.name)  # of several processes that start together, the first wins
        source, key = str(path), path.read_text(errors="replace").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise Misconfigured(f"{source} must hold one key of ASCII characters.")
    return key


def _new_key() -> str:
    return f"pedcc_{secrets.token_urlsafe(32)}"


def _digest(key: str) -> str:
    """Keys are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()
