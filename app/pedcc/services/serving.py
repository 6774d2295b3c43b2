"""The snapshots that a gateway serves, kept up with the registry."""

import logging
import threading
import time
from collections import defaultdict
from typing import NamedTuple

from pedcc.errors import Damaged, PedccError, Unavailable
from pedcc.ml.encoders.engine import Engine
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import spec_from_json
from pedcc.ml.networks import Deferred
from pedcc.registry.catalogue import Version
from pedcc.services import pool_cache
from pedcc.services.backend import Backend
from pedcc.services.snapshots import Snapshot, nothing_taught

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0


class Served(NamedTuple):
    snapshot: Snapshot
    engine: Engine


class _Failure(NamedTuple):
    version: Version
    until: float
    error: PedccError


class Serving:
    def __init__(self, backend: Backend, encoders: Encoders) -> None:
        self._backend = backend
        self._encoders = encoders
        self._held: dict[str, Served] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._failures: dict[str, _Failure] = {}

    def held(self, collection: str, version: Version) -> Served | None:
        """This version or a later one, if it is loaded. Never blocks."""
        served = self._of_same_collection(collection, version)
        return served if served and served.snapshot.version.number >= version.number else None

    def load(self, collection: str, version: Version) -> Served:
        """While the store is down, this is the last one loaded. A damaged expert is always an error."""
        with self._locks[collection]:
            if served := self.held(collection, version):
                return served
            before, failure = self._of_same_collection(collection, version), self._failures.get(collection)
            # Requests that queued behind a failure share it, and do not each wait for their own.
            if not (failure and failure.version == version and time.monotonic() < failure.until):
                try:
                    self._held[collection] = served = self._build(collection, before)
                    return served
                except (Unavailable, Damaged) as error:
                    log.error("Version %d of %s could not be loaded: %s", version.number, collection, error)
                    self._failures[collection] = failure = _Failure(version, time.monotonic() + _RETRY_SECONDS, error)
            if before and isinstance(failure.error, Unavailable):
                return before
            raise type(failure.error)(str(failure.error))

    def forget(self, collection: str) -> None:
        self._held.pop(collection, None)

    def _of_same_collection(self, collection: str, version: Version) -> Served | None:
        """A name can pass to a new collection once the old one is deleted."""
        served = self._held.get(collection)
        return served if served and served.snapshot.version.collection_id == version.collection_id else None

    def _build(self, collection: str, before: Served | None) -> Served:
        """The latest version, which may be newer than the one asked for, so that a burst of changes loads once."""
        catalogue = self._backend.catalogue
        version = catalogue.latest(collection)
        if version is None:
            raise nothing_taught(collection)
        snapshot = pool_cache.load_snapshot(
            self._backend, version, catalogue.describe(version), before and before.snapshot
        )
        snapshot = pool_cache.keep(self._backend, snapshot)
        if snapshot.ensemble is None:
            return Served(snapshot, self._encoders.engine(None))
        snapshot.ensemble.prepare()
        if any(member.network.size for member in snapshot.ensemble.members):
            import torch

            torch.set_num_threads(1)  # requests already run side by side, one a core
        networks = (member.network for member in snapshot.ensemble.members)
        if unread := [network for network in networks if isinstance(network, Deferred) and not network.is_read]:
            threading.Thread(target=_read_ahead, args=[unread], name="pedcc-read-ahead", daemon=True).start()
        return Served(snapshot, self._encoders.engine(spec_from_json(snapshot.description.encoder)))


def _read_ahead(networks: list[Deferred]) -> None:
    """So that later answers wait for no file, and outlast an outage of the store."""
    for network in networks:
        try:
            network.read()
        except Damaged as error:
            log.error("%s", error)
        except Unavailable:
            return
