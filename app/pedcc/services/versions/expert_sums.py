"""The sums that experts of release 0.1 carry, pooled. Their images have no records to sum."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from pedcc.errors import Conflict, Damaged
from pedcc.ml.experts.expert import Expert, network_in
from pedcc.ml.experts.networks import Network
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.gate.statistics import measure
from pedcc.registry.catalogue import Description

ReadArtifact = Callable[[str], bytes]


class OldExpert(NamedTuple):
    artifact: str | None  # None once purged
    labels: dict[int, str]  # by position among the labels in its file; a class that has gone is missing
    summed: list[int]  # the positions that still have images with no record
    adopted: list[int]  # see `Expert.without`


class PooledExperts(NamedTuple):
    """Experts that need not be read again."""

    experts: dict[str, OldExpert]
    pooled: Pooled
    uncached: int = 0  # how many of them the stored cache lacks

    def to_bytes(self) -> bytes:
        experts = [(name, old.artifact, list(old.labels.items()), *old[2:]) for name, old in self.experts.items()]
        return b"%b\n%b" % (json.dumps(experts).encode(), self.pooled.to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes, read: ReadArtifact) -> PooledExperts:
        listing, _, body = data.partition(b"\n")
        experts = {name: OldExpert(key, dict(labels), *rest) for name, key, labels, *rest in json.loads(listing)}
        return cls(experts, Pooled.from_bytes(body, lambda name: network_of(name, experts[name].artifact, read)))


def old_experts(description: Description) -> dict[str, OldExpert]:
    return {
        expert_id: OldExpert(stored.artifact, stored.labels, sorted(stored.summed), list(stored.adopted))
        for expert_id, stored in description.experts.items()
        if stored.summed is not None
    }


def pool_experts(stored: dict[str, OldExpert], read: ReadArtifact, base: PooledExperts | None) -> PooledExperts | None:
    """`base` comes from `reusable`, and holds the oldest experts. Only the rest are read."""
    if not stored:
        return None
    new = list(stored.items())[len(base.experts) if base else 0 :]
    experts = ((expert_id, _expert(expert_id, expert, read)) for expert_id, expert in new)
    uncached = len(new) + (base.uncached if base else 0)
    return PooledExperts(stored, Pooled.of(experts, base.pooled if base else None), uncached)


def reusable(base: PooledExperts | None, stored: dict[str, OldExpert]) -> PooledExperts | None:
    """`base` under the present names, unless an expert has gone or lost images, or a class was split."""
    if base is None or list(base.experts) != list(stored)[: len(base.experts)]:
        return None
    renames = set[tuple[str, str]]()
    for expert_id, then in base.experts.items():
        now = stored[expert_id]
        if then._replace(labels=now.labels) != now or then.labels.keys() != now.labels.keys():
            return None
        renames.update((label, now.labels[position]) for position, label in then.labels.items())
    names = dict(renames)
    if len(names) < len(renames):
        return None
    return base if all(old == new for old, new in renames) else base._replace(pooled=base.pooled.renamed(names))


def network_of(expert_id: str, artifact: str | None, read: ReadArtifact) -> Network:
    with reading(expert_id, artifact) as key:
        return network_in(read(key))


@contextmanager
def reading(expert_id: str, artifact: str | None) -> Iterator[str]:
    if artifact is None:
        raise needs_purged(expert_id)
    try:
        yield artifact
    except Damaged as error:
        raise Damaged(
            f"The expert {expert_id} cannot be loaded. {error} Put the file back from a backup, or remove the expert."
        ) from None


def needs_purged(expert_id: str) -> Conflict:
    return Conflict(f"This version needs the expert {expert_id}, which has been purged.")


def _expert(expert_id: str, stored: OldExpert, read: ReadArtifact) -> Expert:
    with reading(expert_id, stored.artifact) as key:
        expert = Expert.from_bytes(read(key))
    own = expert.statistics.labels
    outputs = expert.relabelled({own[position]: label for position, label in stored.labels.items()}).outputs
    if not stored.summed:  # then its scatter goes too
        expert = replace(expert, statistics=measure(expert.probes.features[:0], ()))
    elif stored.adopted:
        expert = expert.without(stored.adopted)
    return replace(expert.relabelled({own[at]: stored.labels[at] for at in stored.summed}), outputs=outputs)
