"""Each large collection's pooled sums, kept in the store so that a start need not read every expert.

It is only a cache: whatever is missing, damaged or out of date is rebuilt from the experts.
"""

import hashlib
import json
import logging
from dataclasses import replace

from pedcc.errors import Damaged, Unavailable
from pedcc.ml.experts.pooled import Pooled
from pedcc.registry import retention
from pedcc.registry.catalogue import Description, StoredExpert, Version
from pedcc.services.backend import Backend
from pedcc.services.versions.snapshots import PooledExperts, Snapshot, build_snapshot, network_of, reusable
from pedcc.storage.files import POOLS

log = logging.getLogger(__name__)

MOST_UNCACHED = 31  # experts; so few are read in a moment
_LAYOUT = 1  # raise it when the file's content changes, so that caches are rebuilt


def load_snapshot(backend: Backend, version: Version, description: Description, before: Snapshot | None) -> Snapshot:
    if before and list(before.description.experts.items()) == list(description.experts.items()):
        return replace(before, version=version, description=description)
    base = starting_point(backend, version, description, before.base if before else None)
    return build_snapshot(version, description, backend.artifact, base)


def starting_point(
    backend: Backend, version: Version, description: Description, loaded: PooledExperts | None
) -> PooledExperts | None:
    """The sums in memory if this version can build on them, else the cached ones if it can."""
    if base := reusable(loaded, description.experts):
        return base
    key = _keys(backend).get(version.collection_id) if len(description.experts) > MOST_UNCACHED else None
    return reusable(_read(backend, key), description.experts) if key else None


def keep(backend: Backend, snapshot: Snapshot) -> Snapshot:
    """Store the snapshot's sums, if the cache has fallen behind."""
    base = snapshot.base
    if base is None or base.uncached <= MOST_UNCACHED:
        return snapshot
    try:
        key = _keys(backend).get(snapshot.version.collection_id)
        # In this order, a purge that came after the snapshot either shows here or makes the key stale.
        published = retention.running_tasks_and_artifacts(backend.database)[1]
        if key and published.issuperset(expert.artifact for expert in base.experts.values()):
            _write(backend, key, base)
            erase_stale(backend)
    except Unavailable as error:
        log.warning("The pooled sums could not be cached: %s", error)
    return replace(snapshot, base=base._replace(uncached=0))


def erase_stale(backend: Backend) -> None:
    """The caches that may hold something of a purged expert or a deleted collection."""
    stored = [key for key, _ in backend.store.listing(POOLS)]
    current = tuple(_keys(backend).values())
    for key in stored:
        if not key.startswith(current):  # one that is being written has a suffix
            backend.store.delete(key)


def _keys(backend: Backend) -> dict[str, str]:
    """By collection id. Every purge changes the key."""
    purges = retention.purges(backend.database)
    return {collection_id: f"{POOLS}/{collection_id}.{count}.v{_LAYOUT}" for collection_id, count in purges.items()}


def _write(backend: Backend, key: str, base: PooledExperts) -> None:
    experts = [(name, stored.artifact, list(stored.labels.items())) for name, stored in base.experts.items()]
    content = b"%b\n%b" % (json.dumps(experts).encode(), base.pooled.to_bytes())
    with backend.store.writing(key) as file:
        file.write(hashlib.sha256(content).digest())
        file.write(content)


def _read(backend: Backend, key: str) -> PooledExperts | None:
    try:
        with backend.store.reading(key) as file:
            digest, listing, body = file.read(32), file.readline(), file.read()
    except Damaged:
        return None
    found = hashlib.sha256(listing)
    found.update(body)
    if found.digest() != digest:
        log.warning("The cache %s is damaged, so every expert is read.", key)
        return None
    experts = {name: StoredExpert(artifact, dict(labels)) for name, artifact, labels in json.loads(listing)}
    return PooledExperts(
        experts, Pooled.from_bytes(body, lambda name: network_of(name, experts[name], backend.artifact))
    )
