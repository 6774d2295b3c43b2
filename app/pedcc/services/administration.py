"""Changes that reach beyond the registry: choosing encoders, and erasing files."""

from contextlib import suppress
from typing import Any

from pedcc.errors import Invalid, Unavailable, some
from pedcc.ml.encoders.spec import ENCODERS, EncoderSpec, short_name, spec_from_json, spec_to_json
from pedcc.registry.changes import Changes
from pedcc.registry.collections import Collections
from pedcc.schemas.catalogue import CollectionChange, CollectionInfo, CollectionSettings, NewCollection, VersionInfo
from pedcc.services import pool_cache
from pedcc.services.access import Access
from pedcc.services.backend import Backend
from pedcc.services.serving import Serving
from pedcc.storage.files import erase_working_files


class Administration:
    """The registry changes first. A file that the store cannot erase now is an orphan, which the clean-up erases."""

    def __init__(self, backend: Backend, serving: Serving, access: Access, default_encoder: EncoderSpec | None) -> None:
        self._backend = backend
        self._serving = serving
        self._access = access
        self._default_encoder = default_encoder
        self.changes = Changes(backend.database)
        self.collections = Collections(backend.database, lambda pinned: short_name(spec_from_json(pinned)))

    def create_collection(self, new: NewCollection) -> CollectionInfo:
        encoder = ENCODERS[new.encoder] if new.encoder else self._default_encoder
        settings = CollectionSettings(**new.model_dump(exclude_none=True))
        return self.collections.create(new.name, spec_to_json(encoder), settings)

    def configure_collection(self, name: str, change: CollectionChange) -> CollectionInfo:
        changes: dict[str, Any] = change.model_dump(exclude_none=True)
        changes |= change.model_dump(include=change.model_fields_set & {"unknown_rate", "pixel_range"})  # null resets
        if change.encoder:
            changes["encoder"] = spec_to_json(ENCODERS[change.encoder])
        if not changes:
            raise Invalid(f"Give at least one of {some(CollectionChange.model_fields, 20)}.")
        return self.collections.configure(name, changes)

    def delete_collection(self, name: str) -> None:
        leftovers = self.collections.delete(name)
        self._serving.forget(name)
        self._access.forget(leftovers.key_digests)
        with suppress(Unavailable):
            erase_working_files(self._backend.store, leftovers.task_ids)
            for key in leftovers.artifacts:
                self._backend.store.delete(key)
            pool_cache.erase_stale(self._backend)

    def remove_expert(self, collection: str, expert_id: str, *, purge: bool) -> VersionInfo:
        version, artifact = self.changes.remove_expert(collection, expert_id, purge=purge)
        if artifact:
            with suppress(Unavailable):
                self._backend.store.delete(artifact)
                pool_cache.erase_stale(self._backend)
        return version
