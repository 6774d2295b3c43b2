"""The snapshots that a gateway serves: kept up with the registry, and bounded in number."""

import asyncio
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from pedcc.errors import Damaged, Misconfigured, PedccError, Unavailable
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import EncoderSpec, spec_from_json
from pedcc.ml.experts.networks import LazyNetwork
from pedcc.registry.catalogue import Version
from pedcc.registry.leases import Outdated
from pedcc.services.backend import Backend
from pedcc.services.versions import sums_cache
from pedcc.services.versions.snapshots import Snapshot, Sums, moving_on, nothing_taught

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
_LOADERS = 16  # threads. A load may wait minutes for an encoder, and others must still get their turn
_WITH_SUMS = 4  # the collections loaded last keep their sums, three quarters of a small one's memory


class LoadedVersion(NamedTuple):
    snapshot: Snapshot
    encoder: Encoder


@dataclass
class _Entry:
    loaded: LoadedVersion
    used: float


class _Failure(NamedTuple):
    version: Version
    until: float
    error: PedccError


class ModelCache:
    """`get` belongs to one event loop. The other methods are for any thread."""

    def __init__(self, backend: Backend, encoders: Encoders) -> None:
        self._backend = backend
        self._encoders = encoders
        self._entries: dict[str, _Entry] = {}  # in the order of loading
        self._changing = threading.Lock()
        self._loaders = ThreadPoolExecutor(_LOADERS, "pedcc-load")
        self._loading: dict[str, asyncio.Future[LoadedVersion | PedccError]] = {}
        self._failures: dict[str, _Failure] = {}

    async def get(self, collection: str, version: Version) -> LoadedVersion:
        """This version or a later one. Requests share one load, and hold no thread while they wait for it."""
        while True:
            entry = self._entry(collection, version)
            if entry and entry.loaded.snapshot.version.number >= version.number:
                entry.used = time.monotonic()
                return entry.loaded
            if joined := self._loading.get(collection):
                await asyncio.shield(joined)  # it may have begun before this version was made
                continue
            loading = asyncio.get_running_loop().run_in_executor(self._loaders, self._attempt, collection, version)
            self._loading[collection] = loading
            loading.add_done_callback(lambda _: self._loading.pop(collection))
            if isinstance(loaded := await asyncio.shield(loading), PedccError):
                raise loaded
            return loaded

    def load(self, collection: str, version: Version) -> LoadedVersion:
        """While the store is down, this is the last one loaded. A damaged expert is always an error."""
        entry, failure = self._entry(collection, version), self._failures.get(collection)
        # Requests that queued behind a failure share it, and do not each wait for their own.
        if not (failure and failure.version == version and time.monotonic() < failure.until):
            try:
                loaded = self._load_latest(collection, entry.loaded.snapshot if entry else None)
            except (Unavailable, Damaged, Misconfigured) as error:
                log.error("Version %d of %s could not be loaded: %s", version.number, collection, error)
                failure = _Failure(version, time.monotonic() + _RETRY_SECONDS, type(error)(str(error)))
                self._failures[collection] = failure
            else:
                self._keep(collection, loaded)
                return loaded
        if entry and isinstance(failure.error, Unavailable):
            return entry.loaded
        raise type(failure.error)(str(failure.error))

    def _forget(self, collection: str) -> None:
        with self._changing:
            self._entries.pop(collection, None)
            self._failures.pop(collection, None)

    def evict(self) -> None:
        """Free the collections that were deleted, on any gateway, and those that nobody asks."""
        idle = time.monotonic() - self._backend.settings.idle_collection_seconds
        entries = self._entries.copy()
        # While the database is down this raises, so that nothing goes which could not be loaded again.
        existing = {version.collection_id for version in self._backend.catalogue.every_latest().values()}
        for name, entry in entries.items():
            if entry.used < idle or entry.loaded.snapshot.version.collection_id not in existing:
                self._forget(name)

    def encoders_in_use(self) -> set[EncoderSpec | None]:
        """Those of the loaded collections: as they were loaded, and as they are now."""
        entries = self._entries.copy()
        pins = [entry.loaded.snapshot.description.encoder for entry in entries.values()]
        pins += [pin for name, pin in self._backend.catalogue.every_encoder().items() if name in entries]
        return set(map(spec_from_json, pins))

    def __len__(self) -> int:
        return len(self._entries)

    def close(self) -> None:
        self._loaders.shutdown(wait=False, cancel_futures=True)

    def _entry(self, collection: str, version: Version) -> _Entry | None:
        """A name can pass to a new collection once the old one is deleted."""
        entry = self._entries.get(collection)
        return entry if entry and entry.loaded.snapshot.version.collection_id == version.collection_id else None

    def _attempt(self, collection: str, version: Version) -> LoadedVersion | PedccError:
        """One request's refusal is no error for those that waited beside it."""
        try:
            return self.load(collection, version)
        except PedccError as error:
            return error

    def _keep(self, collection: str, loaded: LoadedVersion) -> None:
        with self._changing:
            self._entries.pop(collection, None)
            self._entries[collection] = _Entry(loaded, time.monotonic())
            if len(self._entries) > self._backend.settings.max_loaded_collections:
                del self._entries[min(self._entries, key=lambda name: self._entries[name].used)]
            for entry in list(self._entries.values())[:-_WITH_SUMS]:
                entry.loaded = entry.loaded._replace(snapshot=replace(entry.loaded.snapshot, base=Sums()))

    def _load_latest(self, collection: str, before: Snapshot | None) -> LoadedVersion:
        """It may be newer than the version asked for, so that a burst of changes loads once."""
        catalogue = self._backend.catalogue
        while version := catalogue.latest(collection):
            with suppress(Outdated), moving_on(catalogue, collection, version):
                snapshot = sums_cache.load_snapshot(self._backend, version, catalogue.describe(version), before)
                return self._serve(sums_cache.keep(self._backend, snapshot))
        raise nothing_taught(collection)

    def _serve(self, snapshot: Snapshot) -> LoadedVersion:
        if snapshot.ensemble is None:
            return LoadedVersion(snapshot, self._encoders.get(None))
        if any(member.network.size for member in snapshot.ensemble.members):
            import torch

            torch.set_num_threads(1)  # requests already run side by side, one a core
        if len(unread := snapshot.unread()) > sums_cache.MOST_UNCACHED_EXPERTS:
            threading.Thread(target=_read_ahead, args=[unread], name="pedcc-read-ahead", daemon=True).start()
        else:
            for network in unread:
                network.read()
        return LoadedVersion(snapshot, self._encoders.get(spec_from_json(snapshot.description.encoder)))


def _read_ahead(networks: list[LazyNetwork]) -> None:
    """So that later answers wait for no file, and outlast an outage of the store."""
    for network in networks:
        try:
            network.read()
        except Damaged as error:
            log.error("%s", error)
        except Unavailable:
            return
