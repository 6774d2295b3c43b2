"""A set of independent experts, ready to be asked: their networks, their gate and its calibration."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats, Integers, unit
from pedcc.errors import Invalid, some
from pedcc.ml.encoders.views import GLANCE, WHOLE
from pedcc.ml.experts.networks import Exemplars
from pedcc.ml.experts.pooled import EnsembleMember, Pooled
from pedcc.ml.gate.calibration import Calibration, Handicap, left_out
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.glance import Glance, LeftOut
from pedcc.ml.gate.posterior import Gate
from pedcc.ml.gate.statistics import positions
from pedcc.ml.hyperparameters import (
    GLANCE_LEAST_PROBES,
    GLANCE_TOLERANCE,
    HEAD_WEIGHT,
    OWN_NETWORK_WEIGHT,
)

_BLOCK = 256  # photos compared with every class at once


class LeftOutAnswer(NamedTuple):
    row: int
    label: str  # the gate's answer
    confidence: float
    in_own_label: float  # the confidence in the label that it was taught under


class Ensemble:
    """Immutable, and fitted once. It keeps none of the large sums that it was fitted on."""

    def __init__(self, pooled: Pooled, tolerance: float | None = GLANCE_TOLERANCE) -> None:
        """With no `tolerance` for glances that mislead, none is taken."""
        self.labels, self.counts = pooled.statistics.labels, pooled.statistics.counts
        self._positions = {label: position for position, label in enumerate(self.labels)}
        self.members = sorted([*pooled.members, *_stand_ins(pooled)], key=lambda member: member.expert_id)

        self.changed = np.array([label in pooled.changed for label in self.labels])  # see `Pooled`

        # The class of every output, member after member, and where each member starts. −1 is no class.
        outputs = (label for member in self.members for label in member.outputs)
        self.output_classes = np.array([self._positions[label] if label else -1 for label in outputs])
        self.starts = np.cumsum([0, *(len(member.outputs) for member in self.members)])

        # One w for all, or scores could not be compared: between the two, by each kind's share of the classes.
        own = {label for member in self.members if member.network.size for label in member.outputs if label}
        self.pixel_sizes = {member.network.size for member in self.members if member.network.size}
        self.own_share = len(own) / len(self.labels)
        self.weight = float(HEAD_WEIGHT * (OWN_NETWORK_WEIGHT / HEAD_WEIGHT) ** self.own_share)

        self.gate: Gate | None = None  # for the whole image. None without an encoder, as is `calibration`
        self.calibration: Calibration | None = None
        self.glance: Glance | None = None  # None if every image needs the whole look
        if pooled.statistics.means.size:
            self._fit(pooled, tolerance)

    def subset(self, labels: Collection[str]) -> Integers:
        if missing := [label for label in labels if label not in self._positions]:
            raise Invalid(f"These classes have not been taught: {some(missing)}.")
        return np.unique([self._positions[label] for label in labels])

    def left_out_answers(
        self, features: Floats, labels: Sequence[str], handicaps: Sequence[Handicap] = ()
    ) -> Iterator[LeftOutAnswer]:
        """For taught photos [N, views, D], each as if it had never been seen. A class's only photo has none."""
        if not (self.gate and self.calibration):
            return
        targets = positions(labels, self.labels)
        scorable = np.flatnonzero(self.counts[targets] > 1)
        for start in range(0, len(scorable), _BLOCK):
            rows = scorable[start : start + _BLOCK]
            readings = self.gate.read_without(features[rows, WHOLE], targets[rows])
            distances = self.calibration.handicapped(readings.distances, [handicaps[row] for row in rows if handicaps])
            for row, own in zip(rows.tolist(), self.calibration.confidences(distances), strict=True):
                yield LeftOutAnswer(row, self.labels[own.argmax()], float(own.max()), float(own[targets[row]]))

    def _fit(self, pooled: Pooled, tolerance: float | None) -> None:
        sums, probes = pooled.statistics, pooled.probes
        # The experts' order matters only here, where one photo was corrected twice.
        corrections = Embeddings.joined(
            [probes.where(lambda _: False), *(part for _, part in pooled.corrections)]
        ).latest()
        hedged, has_pooling = pooled.tuned == "weights", pooled.tuned == "pooling"
        self.gate = whole = Gate(sums.view(WHOLE), corrections.view(WHOLE), pooled.twins, pooled.shrinkage)
        readings = left_out(whole, sums, probes, WHOLE)
        self.calibration = Calibration(*readings, sums.counts, hedged=hedged, bounded=has_pooling)

        # A network of its own may overrule the gate, so no glance is safe beside one.
        scorable = np.count_nonzero(sums.counts[positions(probes.labels, self.labels)] > 1)
        if tolerance is None or self.own_share or len(self.labels) < 2 or scorable < GLANCE_LEAST_PROBES:
            return
        gate = Gate(sums.view(GLANCE), corrections.view(GLANCE), pooled.twins, pooled.shrinkage)
        taught = LeftOut(*readings, left_out(gate, sums, probes, GLANCE)[1])
        corrected = LeftOut(*left_out(whole, sums, corrections, WHOLE), left_out(gate, sums, corrections, GLANCE)[1])
        glance = Glance(gate, sums.counts, taught, corrected, tolerance, hedged=hedged)
        self.glance = glance if glance.pays else None


def _stand_ins(pooled: Pooled) -> Iterator[EnsembleMember]:
    """For classes that no network has learned: their corrections, or else their means."""
    trained = {label for member in pooled.members for label in member.outputs}
    for expert_id, photos in pooled.corrections:
        if not trained.issuperset(photos.labels):
            orphans = photos.where(lambda label: label not in trained)
            yield EnsembleMember(expert_id, Exemplars(unit(orphans.features[:, WHOLE])), orphans.labels)
    trained.update(label for _, photos in pooled.corrections for label in photos.labels)
    for label, mean in zip(pooled.statistics.labels, pooled.statistics.means, strict=True):
        if label not in trained:
            yield EnsembleMember(pooled.changed[label], Exemplars(unit(mean[None, WHOLE]).astype(np.float32)), (label,))
