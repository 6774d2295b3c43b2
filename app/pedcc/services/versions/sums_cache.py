"""Each large collection's sums, kept in the store so that a start need not read every image and expert.

It is only a cache: whatever is missing, damaged or out of date is summed again.
"""

import hashlib
import logging
from dataclasses import replace

from pedcc.errors import Damaged, Unavailable
from pedcc.registry import retention
from pedcc.registry.catalogue import Description, Version
from pedcc.registry.examples import Example, Examples
from pedcc.services.backend import Backend
from pedcc.services.versions.banks import Bank, bank_of, good_examples
from pedcc.services.versions.expert_sums import PooledExperts, old_experts, reusable
from pedcc.services.versions.image_sums import ImageSums
from pedcc.services.versions.snapshots import Snapshot, Sums, build_snapshot
from pedcc.storage.files import POOLS

log = logging.getLogger(__name__)

# So few are read in a moment.
MOST_UNCACHED_EXPERTS = 31
MOST_UNCACHED_PHOTOS = 2000
_LAYOUT = 2  # raise it when a file's content changes, so that caches are rebuilt


def load_snapshot(backend: Backend, version: Version, description: Description, before: Snapshot | None) -> Snapshot:
    if before and _same_images(backend, before, version, description):
        return replace(before, version=version, description=description)
    loaded, networks = (before.base, before.networks) if before else (Sums(), {})
    base = starting_point(backend, version, description, loaded)
    good = good_examples(backend.database, version, description)
    bank = load_bank(backend, version.collection_id, description, good, before.bank if before else None)
    return build_snapshot(backend.database, backend.artifact, version, description, base, networks, bank)


def load_bank(
    backend: Backend, collection_id: str, description: Description, good: list[Example], loaded: Bank | None = None
) -> Bank | None:
    """Making one takes seconds, so a trainer leaves it here for the gateways."""
    if not good:
        return None
    key = f"{_prefix(collection_id, description.purges)}bank"
    if loaded and loaded.suits(description, good):
        return loaded
    if (data := _read(backend, key)) and (stored := Bank.from_bytes(data)).suits(description, good):
        return stored
    if bank := bank_of(backend.database, description, good):
        _write(backend, {key: bank.to_bytes()})
    return bank


def starting_point(backend: Backend, version: Version, description: Description, loaded: Sums) -> Sums:
    """The sums in memory if this version can build on them, else the cached ones if it can."""
    prefix, stored = _prefix(version.collection_id, description.purges), old_experts(description)
    images, experts = loaded.images, reusable(loaded.experts, stored)
    if not (images and images.suits(description)):
        many = description.image_counts().total() > MOST_UNCACHED_PHOTOS
        images = ImageSums.from_bytes(data) if many and (data := _read(backend, f"{prefix}images")) else None
    if not experts and len(stored) > MOST_UNCACHED_EXPERTS and (data := _read(backend, f"{prefix}experts")):
        experts = reusable(PooledExperts.from_bytes(data, backend.artifact), stored)
    return Sums(images if images and images.suits(description) else None, experts)


def keep(backend: Backend, snapshot: Snapshot) -> Snapshot:
    """Store the snapshot's sums, where the cache has fallen behind."""
    (images, experts), files = snapshot.base, {}
    if images and images.uncached > MOST_UNCACHED_PHOTOS:
        files["images"], images = images.to_bytes(), replace(images, uncached=0)
    if experts and experts.uncached > MOST_UNCACHED_EXPERTS:
        files["experts"], experts = experts.to_bytes(), experts._replace(uncached=0)
    prefix = _prefix(snapshot.version.collection_id, snapshot.description.purges)
    _write(backend, {prefix + name: content for name, content in files.items()})
    return replace(snapshot, base=Sums(images, experts))


def _write(backend: Backend, files: dict[str, bytes]) -> None:
    try:
        for key, content in files.items():
            with backend.store.writing(key) as file:
                file.write(hashlib.sha256(content).digest())
                file.write(content)
            erase_stale(backend)  # there may have been a purge since the snapshot
    except Unavailable as error:
        log.warning("The sums could not be cached: %s", error)


def erase_stale(backend: Backend) -> None:
    """The caches that may hold something that was purged, or of a deleted collection."""
    stored = [key for key, _ in backend.store.listing(POOLS)]
    current = tuple(_prefix(*collection) for collection in retention.purges(backend.database).items())
    for key in stored:
        if not key.startswith(current):
            backend.store.delete(key)


def _same_images(backend: Backend, before: Snapshot, version: Version, description: Description) -> bool:
    def essentials(described: Description) -> object:
        return (
            list(described.experts.items()),
            described.encoder,
            described.encoding,
            described.purges,
            described.settings.normal,
        )

    same = essentials(before.description) == essentials(description)
    return same and not Examples(backend.database).changed_groups(version, before.version.number)


def _prefix(collection_id: str, purges: int) -> str:
    return f"{POOLS}/{collection_id}.{purges}.v{_LAYOUT}."


def _read(backend: Backend, key: str) -> bytes | None:
    try:
        with backend.store.reading(key) as file:
            digest, content = file.read(32), file.read()
    except Damaged:
        return None
    if hashlib.sha256(content).digest() != digest:
        log.warning("The cache %s is damaged, so everything is summed again.", key)
        return None
    return content
