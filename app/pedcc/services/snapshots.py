"""An immutable view of one version of a collection, built from the registry and the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from pedcc.errors import Conflict, Damaged, NotFound
from pedcc.ml.encoders.spec import tolerance_of
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.expert import Expert, network_in
from pedcc.ml.networks import Network
from pedcc.ml.pooled import Pooled
from pedcc.registry.catalogue import Catalogue, Description, StoredExpert, Version
from pedcc.registry.leases import Outdated

ReadArtifact = Callable[[str], bytes]


class Base(NamedTuple):
    """Experts that need not be read again."""

    experts: dict[str, StoredExpert]
    pooled: Pooled
    uncached: int = 0  # how many of them the stored cache lacks


@dataclass(frozen=True)
class Snapshot:
    version: Version
    description: Description
    ensemble: Ensemble | None  # None while there is no expert
    base: Base | None = None  # for the next version to build on. Answering does not need it


def nothing_taught(collection: str) -> Conflict:
    return Conflict(f"The collection {collection!r} has no expert yet. Teach it first: POST /tasks, or `pedcc learn`.")


@contextmanager
def moving_on(catalogue: Catalogue, collection: str, version: Version | None = None) -> Iterator[None]:
    """Raise `Outdated` if something is missing and the collection has changed, as after a purge or a deletion."""
    version = version or catalogue.latest(collection)
    try:
        yield
    except (Damaged, Conflict, NotFound):
        if catalogue.latest(collection) != version:
            raise Outdated from None
        raise


def build_snapshot(
    version: Version,
    description: Description,
    read: ReadArtifact,
    before: Snapshot | None = None,
    cached: Callable[[], Base | None] = lambda: None,
) -> Snapshot:
    if before and list(before.description.experts.items()) == list(description.experts.items()):
        return Snapshot(version, description, before.ensemble, before.base)
    base = pool_experts(description.experts, read, before.base if before else None, cached)
    return Snapshot(version, description, base and Ensemble(base.pooled, tolerance_of(description.encoder)), base)


def pool_experts(
    stored: dict[str, StoredExpert], read: ReadArtifact, before: Base | None, cached: Callable[[], Base | None]
) -> Base | None:
    """If `before` or the cache holds the oldest experts, under whatever names, only the rest are read."""
    if not stored:
        return None
    base = _fitted(before, stored) or _fitted(cached(), stored)
    new = list(stored.items())[len(base.experts) if base else 0 :]
    experts = ((expert_id, _expert(expert_id, expert, read)) for expert_id, expert in new)
    return Base(stored, Pooled.of(experts, base.pooled if base else None), len(new) + (base.uncached if base else 0))


def network_of(expert_id: str, stored: StoredExpert, read: ReadArtifact) -> Network:
    with _reading(expert_id, stored) as artifact:
        return network_in(read(artifact))


def _fitted(base: Base | None, stored: dict[str, StoredExpert]) -> Base | None:
    """`base` under the present names, unless an expert has gone or a class was split or deleted."""
    if base is None or list(base.experts) != list(stored)[: len(base.experts)]:
        return None
    renames = set[tuple[str, str]]()
    for expert_id, then in base.experts.items():
        now = stored[expert_id]
        if (then.artifact, then.labels.keys()) != (now.artifact, now.labels.keys()):
            return None
        renames.update((label, now.labels[position]) for position, label in then.labels.items())
    names = dict(renames)
    if len(names) < len(renames):
        return None
    return base if all(old == new for old, new in renames) else base._replace(pooled=base.pooled.renamed(names))


def _expert(expert_id: str, stored: StoredExpert, read: ReadArtifact) -> Expert:
    with _reading(expert_id, stored) as artifact:
        expert = Expert.from_bytes(read(artifact))
    return expert.relabelled({expert.statistics.labels[position]: label for position, label in stored.labels.items()})


@contextmanager
def _reading(expert_id: str, stored: StoredExpert) -> Iterator[str]:
    if stored.artifact is None:
        raise Conflict(f"This version needs the expert {expert_id}, which has been purged.")
    try:
        yield stored.artifact
    except Damaged as error:
        raise Damaged(
            f"The expert {expert_id} cannot be loaded. {error} Put the file back from a backup, or remove the expert."
        ) from None
