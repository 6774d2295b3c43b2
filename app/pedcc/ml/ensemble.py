"""A set of independent experts, ready to be asked: their networks, their gate and its calibration."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

import numpy as np

from pedcc.errors import Invalid, some
from pedcc.ml.arrays import Integers, unit
from pedcc.ml.expert import Expert
from pedcc.ml.gate import Gate
from pedcc.ml.glance import LEAST_PROBES, Glance, LeftOut
from pedcc.ml.networks import Remembered
from pedcc.ml.photos import Photos
from pedcc.ml.pooled import Member, Pooled
from pedcc.ml.statistics import positions
from pedcc.ml.trust import Trust, left_out
from pedcc.ml.views import GLANCE, TOLERANCE, WHOLE

# w, the gate's weight in the score. A head knows little that the gate does not; a network of its own may.
HEAD_WEIGHT = 1 / 25
OWN_NETWORK_WEIGHT = 1 / 150


class Ensemble:
    """Immutable. The experts' order matters only where one photo was corrected twice."""

    def __init__(
        self, experts: Iterable[tuple[str, Expert]], base: Pooled | None = None, tolerance: float = TOLERANCE
    ) -> None:
        """Join (id, expert) pairs, at least one in all, to those of `base`."""
        self.pooled = Pooled.of(experts, base)
        self.tolerance = tolerance
        self.statistics = self.pooled.statistics
        self.labels = self.statistics.labels
        self._positions = {label: position for position, label in enumerate(self.labels)}

        self.members = sorted([*self.pooled.members, *self._stand_ins()], key=lambda member: member.expert_id)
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
        """For the whole image. None without an encoder."""
        return self._gate(WHOLE) if self.statistics.means.size else None

    @cached_property
    def trust(self) -> Trust | None:
        if self.gate is None:
            return None
        return Trust(*left_out(self.gate, self.statistics, self.pooled.probes, WHOLE), self.statistics.counts)

    @cached_property
    def glance(self) -> Glance | None:
        """None if every image needs the whole look, as it does where a network of its own may overrule the gate."""
        sums, probes, whole = self.statistics, self.pooled.probes, self.gate
        scorable = np.count_nonzero(sums.counts[positions(probes.labels, self.labels)] > 1)
        if whole is None or self.own_share or len(self.labels) < 2 or scorable < LEAST_PROBES:
            return None
        gate = self._gate(GLANCE)
        taught, corrected = (
            LeftOut(*left_out(whole, sums, photos, WHOLE), left_out(gate, sums, photos, GLANCE)[1])
            for photos in (probes, self._corrections)
        )
        glance = Glance(gate, sums.counts, taught, corrected, self.tolerance)
        if glance.pays:
            return glance
        self.trust = Trust(taught.targets, taught.whole, sums.counts)  # while its readings are at hand
        return None

    def prepare(self) -> None:
        """Fit the gates and calibrate now, so that no answer has to wait for it."""
        _ = self.glance or self.trust

    def subset(self, labels: Collection[str]) -> Integers:
        if missing := [label for label in labels if label not in self._positions]:
            raise Invalid(f"These classes have not been taught: {some(missing)}.")
        return np.unique([self._positions[label] for label in labels])

    @cached_property
    def _corrections(self) -> Photos:
        none = self.pooled.probes.where(lambda _: False)
        return Photos.joined([none, *(photos for _, photos in self.pooled.corrections)]).latest()

    def _gate(self, view: int) -> Gate:
        return Gate(self.statistics.view(view), self._corrections.view(view))

    def _stand_ins(self) -> Iterator[Member]:
        """For classes whose networks were all removed, and that live on in corrections."""
        trained = {label for member in self.pooled.members for label in member.outputs}
        for expert_id, photos in self.pooled.corrections:
            if not trained.issuperset(photos.labels):
                orphans = photos.where(lambda label: label not in trained)
                yield Member(expert_id, Remembered(unit(orphans.features[:, WHOLE])), orphans.labels)
