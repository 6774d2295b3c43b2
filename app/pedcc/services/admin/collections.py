"""Create, list, configure and delete collections."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pedcc.errors import Invalid, Unavailable, some
from pedcc.ml.encoders.spec import (
    INSPECTION,
    EncoderSpec,
    short_name,
    spec_from_json,
    spec_named,
    spec_to_json,
    with_patches,
)
from pedcc.registry.collections import Collections
from pedcc.schemas.catalogue import CollectionChange, CollectionInfo, CollectionSettings, NewCollection
from pedcc.schemas.common import WHOLE_IMAGE, Page, Paging
from pedcc.services.auth.access import Access, Caller
from pedcc.services.backend import Backend
from pedcc.services.erasing import erase_folders, erase_local_copies, erase_unlisted_reviews
from pedcc.services.versions import sums_cache
from pedcc.storage.files import erase_working_files

_RESET_BY_NULL = {"unknown_rate", "pixel_range", "normal", "region", "accept_above"}


class CollectionAdmin:
    """The registry changes first. A file that the store cannot erase now is an orphan, which the clean-up erases."""

    def __init__(
        self, backend: Backend, access: Access, default_encoder: EncoderSpec | None, dispatch: Callable[[], None]
    ) -> None:
        self._backend = backend
        self._access = access
        self._dispatch = dispatch
        self._default_encoder = default_encoder
        self._collections = Collections(backend.database, lambda pinned: short_name(spec_from_json(pinned)))

    def page(self, paging: Paging) -> Page[CollectionInfo]:
        return self._collections.page(paging)

    def open_to(self, caller: Caller) -> list[str]:
        return (
            sorted(filter(caller.may_open, self._backend.catalogue.every_latest())) if caller.role != "monitor" else []
        )

    def get(self, name: str) -> CollectionInfo:
        return self._collections.get(name)

    def create(self, new: NewCollection) -> CollectionInfo:
        encoder = INSPECTION if new.normal else self._default_encoder
        if new.encoder:
            encoder = self._named(new.encoder, new.normal)
        settings = CollectionSettings(**new.model_dump(exclude_none=True))
        keep = self._backend.settings.keep_images if new.keep_images is None else new.keep_images
        tuning = new.tuning or self._backend.settings.tuning
        return self._collections.create(new.name, spec_to_json(encoder), settings, keep, tuning, new.review or "off")

    def configure(self, name: str, change: CollectionChange) -> CollectionInfo:
        changes: dict[str, Any] = change.model_dump(exclude_none=True)
        changes |= change.model_dump(include=change.model_fields_set & _RESET_BY_NULL)
        if change.region == WHOLE_IMAGE:
            changes["region"] = None
        if change.encoder:
            changes["encoder"] = spec_to_json(self._named(change.encoder, changes.get("normal", self.get(name).normal)))
        if not changes:
            raise Invalid(f"Give at least one of {some(CollectionChange.model_fields, 20)}.")
        info, folders = self._collections.configure(name, changes, spec_to_json(INSPECTION) if change.normal else None)
        if change.normal:
            self._dispatch()
        with suppress(Unavailable):
            erase_folders(self._backend, folders)
            if change.review == "off":
                erase_unlisted_reviews(self._backend)
        return info

    def delete(self, name: str) -> None:
        leftovers = self._collections.delete(name)
        self._access.forget(leftovers.key_digests)
        with suppress(Unavailable):
            erase_working_files(self._backend.store, leftovers.task_ids)
            for key in leftovers.artifacts:
                self._backend.store.delete(key)
            erase_folders(self._backend, leftovers.folders)
            sums_cache.erase_stale(self._backend)
            erase_local_copies(self._backend)
            erase_unlisted_reviews(self._backend)

    def _named(self, encoder: str, normal: str | None) -> EncoderSpec | None:
        spec = spec_named(encoder, self._backend.settings.encoder_dir)
        return with_patches(spec) if normal else spec
