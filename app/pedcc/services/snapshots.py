"""An immutable view of one version of a collection, built from the registry and the store."""

from collections.abc import Callable
from dataclasses import dataclass

from pedcc.errors import Conflict, Damaged
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.expert import Expert
from pedcc.registry.catalogue import Description, StoredExpert, Version

ReadArtifact = Callable[[str], bytes]


@dataclass(frozen=True)
class Snapshot:
    version: Version
    description: Description
    ensemble: Ensemble | None  # None while there is no expert


def nothing_taught(collection: str) -> Conflict:
    return Conflict(f"The collection {collection!r} has no expert yet. Teach it first: POST /tasks, or `pedcc learn`.")


def build_snapshot(
    version: Version, description: Description, read: ReadArtifact, before: Snapshot | None = None
) -> Snapshot:
    """If `before` holds the same oldest experts under the same labels, only the rest are read."""
    stored = list(description.experts.items())
    loaded = list(before.description.experts.items()) if before else []
    base = before.ensemble if before and loaded == stored[: len(loaded)] else None
    new = stored[len(loaded) :] if base else stored
    experts = ((expert_id, _expert(expert_id, expert, read)) for expert_id, expert in new)
    return Snapshot(version, description, Ensemble(experts, base) if new else base)


def _expert(expert_id: str, stored: StoredExpert, read: ReadArtifact) -> Expert:
    if stored.artifact is None:
        raise Conflict(f"This version needs the expert {expert_id}, which has been purged.")
    try:
        expert = Expert.from_bytes(read(stored.artifact))
    except Damaged as error:
        raise Damaged(
            f"The expert {expert_id} cannot be loaded. {error} Put the file back from a backup, or remove the expert."
        ) from None
    return expert.relabelled({expert.statistics.labels[position]: label for position, label in stored.labels.items()})
