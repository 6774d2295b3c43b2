"""An immutable view of one version of a collection, built from the registry and the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from pedcc.errors import Conflict, Damaged, NotFound
from pedcc.ml.encoders.spec import tolerance_of
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.expert import Expert, network_in
from pedcc.ml.experts.networks import Network
from pedcc.ml.experts.pooled import Pooled
from pedcc.registry.catalogue import Catalogue, Description, StoredExpert, Version
from pedcc.registry.leases import Outdated

ReadArtifact = Callable[[str], bytes]


class PooledExperts(NamedTuple):
    """Experts that need not be read again."""

    experts: dict[str, StoredExpert]
    pooled: Pooled
    uncached: int = 0  # how many of them the stored cache lacks


@dataclass(frozen=True)
class Snapshot:
    version: Version
    description: Description
    ensemble: Ensemble | None  # None while there is no expert
    base: PooledExperts | None = None  # for the next version to build on. Answering does not need it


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
    version: Version, description: Description, read: ReadArtifact, base: PooledExperts | None = None
) -> Snapshot:
    pooled = pool_experts(description.experts, read, base)
    return Snapshot(version, description, pooled and Ensemble(pooled.pooled, tolerance_of(description.encoder)), pooled)


def pool_experts(
    stored: dict[str, StoredExpert], read: ReadArtifact, base: PooledExperts | None
) -> PooledExperts | None:
    """`base` comes from `reusable`, and holds the oldest experts. Only the rest are read."""
    if not stored:
        return None
    new = list(stored.items())[len(base.experts) if base else 0 :]
    experts = ((expert_id, _expert(expert_id, expert, read)) for expert_id, expert in new)
    uncached = len(new) + (base.uncached if base else 0)
    return PooledExperts(stored, Pooled.of(experts, base.pooled if base else None), uncached)


def network_of(expert_id: str, stored: StoredExpert, read: ReadArtifact) -> Network:
    with _reading(expert_id, stored) as artifact:
        return network_in(read(artifact))


def reusable(base: PooledExperts | None, stored: dict[str, StoredExpert]) -> PooledExperts | None:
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
