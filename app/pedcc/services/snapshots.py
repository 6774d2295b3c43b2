"""Immutable views of collections, loaded as their versions appear."""

import logging
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, replace

from pedcc.errors import Damaged, Unavailable
from pedcc.ml.encoders.engine import Engine
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.expert import Expert
from pedcc.registry.catalogue import Description, StoredExpert, Version
from pedcc.services.backend import Backend
from pedcc.storage.files import load_artifact

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0


@dataclass(frozen=True)
class Snapshot:
    version: Version
    description: Description
    engine: Engine
    ensemble: Ensemble


class Snapshots:
    def __init__(self, backend: Backend, encoders: Encoders) -> None:
        self._backend = backend
        self._encoders = encoders
        self._held: dict[str, Snapshot] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._failures: dict[str, tuple[float, Unavailable | Damaged]] = {}

    def held(self, version: Version) -> Snapshot | None:
        """This version or a later one, if it is loaded. Never blocks."""
        snapshot = self._held.get(version.collection_id)
        return snapshot if snapshot and snapshot.version.number >= version.number else None

    def load(self, version: Version) -> Snapshot:
        """While the store is down, this is the last snapshot loaded. A damaged expert is always an error."""
        collection = version.collection_id
        with self._locks[collection]:
            if snapshot := self.held(version):
                return snapshot
            # Requests that queued behind a failure share it, and do not each wait for their own.
            if collection not in self._failures or time.monotonic() > self._failures[collection][0]:
                try:
                    self._held[collection] = self._build(version, self._held.get(collection))
                    self._failures.pop(collection, None)
                    return self._held[collection]
                except (Unavailable, Damaged) as error:
                    log.error("Version %d could not be loaded: %s", version.number, error)
                    self._failures[collection] = time.monotonic() + _RETRY_SECONDS, error
            failure = self._failures[collection][1]
            if isinstance(failure, Unavailable) and collection in self._held:
                return self._held[collection]
            raise type(failure)(str(failure))

    def _build(self, version: Version, before: Snapshot | None) -> Snapshot:
        description = self._backend.catalogue.describe(version)
        if before and not before.description.experts.items() <= description.experts.items():
            before = None
        loaded = before.description.experts if before else {}
        new = ((id, self._expert(id, stored)) for id, stored in description.experts.items() if id not in loaded)
        engine = self._encoders.engine(EncoderSpec.from_json(description.encoder))
        return Snapshot(version, description, engine, Ensemble(new, before.ensemble if before else None))

    def _expert(self, expert_id: str, stored: StoredExpert) -> Expert:
        try:
            expert = Expert.from_bytes(load_artifact(self._backend.store, stored.artifact))
        except Damaged as error:
            raise Damaged(f"The expert {expert_id} cannot be loaded. {error}") from None
        return replace(expert, statistics=replace(expert.statistics, labels=stored.labels))
