"""A set of independent experts, joined: their pooled sums, their gate and their networks."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pedcc.errors import Invalid, some
from pedcc.ml.arrays import Integers, unit
from pedcc.ml.expert import Expert
from pedcc.ml.gate import Gate
from pedcc.ml.networks import Network, Remembered
from pedcc.ml.photos import SAMPLE, Photos
from pedcc.ml.statistics import Statistics, pool
from pedcc.ml.trust import Trust

# w, the gate's weight in the score. A head knows little that the gate does not; a network of its own may.
HEAD_WEIGHT = 1 / 25
OWN_NETWORK_WEIGHT = 1 / 150


class Member(NamedTuple):
    expert_id: str
    network: Network
    outputs: tuple[str | None, ...]


class Ensemble:
    """Immutable. The experts' order matters only where one photo was corrected twice."""

    def __init__(self, experts: Iterable[tuple[str, Expert]], base: "Ensemble | None" = None) -> None:
        """Join (id, expert) pairs, at least one in all, to those of `base`, whose sums are reused."""
        self._trained: list[Member] = list(base._trained) if base else []
        self._corrections: list[tuple[str, Photos]] = list(base._corrections) if base else []
        probes = [base._probes] if base else []

        def sums() -> Iterator[Statistics]:
            # One scatter matrix at a time: a thousand of them would fill gigabytes.
            if base:
                yield base.statistics
            for expert_id, expert in experts:
                if expert.network and any(expert.outputs):
                    self._trained.append(Member(expert_id, expert.network, expert.outputs))
                if expert.corrections.labels:
                    self._corrections.append((expert_id, expert.corrections))
                probes.append(expert.probes)
                if sum(len(part.labels) for part in probes) > 8 * SAMPLE:
                    probes[:] = [Photos.joined(probes).sample()]
                yield expert.statistics

        self.statistics: Statistics = pool(sums())
        self.labels = self.statistics.labels
        self._probes: Photos = Photos.joined(probes).sample()
        self._positions = {label: position for position, label in enumerate(self.labels)}

        self.members = sorted([*self._trained, *self._stand_ins()], key=lambda member: member.expert_id)
        # The class of every output, member after member, and where each member starts. −1 is no class.
        outputs = (label for member in self.members for label in member.outputs)
        self.output_classes = np.array([self._positions[label] if label else -1 for label in outputs])
        self.starts = np.cumsum([0, *(len(member.outputs) for member in self.members)])
        # One w for all, or scores could not be compared: between the two, by each kind's share of the classes.
        own = {label for member in self.members if member.network.size for label in member.outputs if label}
        self.own_share = len(own) / len(self.labels)
        self.weight = float(HEAD_WEIGHT * (OWN_NETWORK_WEIGHT / HEAD_WEIGHT) ** self.own_share)

    @cached_property
    def gate(self) -> Gate | None:
        corrections = Photos.joined(photos for _, photos in self._corrections).latest() if self._corrections else None
        return Gate(self.statistics, corrections) if self.statistics.means.size else None

    @cached_property
    def trust(self) -> Trust | None:
        return Trust(self.gate, self.statistics, self._probes) if self.gate else None

    def prepare(self) -> None:
        """Fit the gate and calibrate now, so that no answer has to wait for it."""
        _ = self.trust

    def subset(self, labels: Collection[str]) -> Integers:
        if missing := [label for label in labels if label not in self._positions]:
            raise Invalid(f"These classes have not been taught: {some(missing)}.")
        return np.unique([self._positions[label] for label in labels])

    def _stand_ins(self) -> Iterator[Member]:
        """For classes whose networks were all removed, and that live on in corrections."""
        trained = {label for member in self._trained for label in member.outputs}
        for expert_id, photos in self._corrections:
            if not trained.issuperset(photos.labels):
                orphans = photos.where(lambda label: label not in trained)
                yield Member(expert_id, Remembered(unit(orphans.features)), orphans.labels)
