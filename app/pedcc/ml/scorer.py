"""Score an image with an ensemble: score(k) = cosine(k) + w · log p(k), and the best score wins."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pedcc.arrays import Floats, Integers, Pixels, is_first_best, namespace
from pedcc.ml.answers import Answer, Match, best_of
from pedcc.ml.encoders.views import GLANCE, WHOLE
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.networks import cosines
from pedcc.ml.gate.calibration import Calibration, familiarity
from pedcc.ml.gate.glance import blend
from pedcc.ml.gate.posterior import Comparison, Gate, log_softmax
from pedcc.ml.inspection.inspector import Finding

PixelsBySize = Mapping[int, Pixels]  # the image at each of the ensemble's `pixel_sizes`
NO_PIXELS: PixelsBySize = {}
_NUDGE = 1e-6  # it decides a tie also in single precision


def gating_of(distances: Floats, weight: float) -> Floats:
    """The gate's part of each score."""
    return weight * log_softmax(-0.5 * distances)


def following_gate(best: Floats, gating: Floats, distances: Floats, changed: NDArray[np.bool_]) -> Floats:
    """A network must not outvote the gate on the strength of images or labels that have since been withdrawn."""
    xp = namespace(best)
    nearest, winner = is_first_best(-distances), is_first_best(best + gating)
    overruled = xp.any(changed & (nearest | winner)) & nearest & ~winner
    lifted = xp.clip(xp.max(xp.where(winner, best, -1.0), axis=-1) + _NUDGE, max=1)
    followed: Floats = xp.where(overruled, lifted, best)
    return followed


class Scorer:
    """One way of asking an ensemble, for any number of images and threads."""

    def __init__(
        self,
        ensemble: Ensemble,
        *,
        top_k: int = 1,
        gated: bool = True,
        classes: Collection[str] = (),
        unknown_rate: float | None = None,
    ) -> None:
        """`gated=False` is the first paper's Algorithm 2, and `classes` its Algorithm 1."""
        self._ensemble = ensemble
        self._allowed = ensemble.subset(classes) if classes else np.arange(len(ensemble.labels))
        self._top_k = min(top_k, len(self._allowed))
        self._weight = ensemble.weight if gated else 0
        self._glance = ensemble.glance if gated else None
        self._unknown_rate = unknown_rate

    @property
    def first_view(self) -> int:
        return GLANCE if self._glance else WHOLE

    @property
    def first_gate(self) -> Gate | None:
        return self._glance.gate if self._glance else self._ensemble.gate

    def first_look(self, features: Floats, pixels: PixelsBySize) -> Answer | Comparison:
        """For the features [D] of `first_view`. A glance that leaves doubt returns what `second_look` needs."""
        ensemble, glance = self._ensemble, self._glance
        if glance is None:
            whole = ensemble.gate.read(features) if ensemble.gate else None
            return self._answer(whole, ensemble.calibration, features, pixels)
        reading = glance.gate.read(features)
        if glance.is_sure(reading, self._unknown_rate):
            answer = self._answer(reading, glance.calibration, features, pixels)
            if answer.top[0].label == ensemble.labels[reading.distances.argmin()]:  # not overruled, nor left out
                return answer
        return reading

    def second_look(self, glanced: Comparison, features: Floats, pixels: PixelsBySize) -> Answer:
        """For the whole image's features [D]."""
        gate, glance = self._ensemble.gate, self._glance
        assert gate
        assert glance
        return self._answer(blend(glanced, gate.read(features)), glance.second_calibration, features, pixels)

    def inspected(self, features: Floats, pixels: PixelsBySize, finding: Finding) -> Answer:
        """For the whole image's features [D]."""
        gate, calibration = self._ensemble.gate, self._ensemble.calibration
        assert gate
        assert calibration
        reading = gate.read(features)
        reading = reading._replace(distances=calibration.handicapped(reading.distances[None], [finding.handicap])[0])
        answer = self._answer(reading, calibration, features, pixels, finding)
        passes = answer.top[0].label == self._ensemble.labels[finding.handicap.position]
        return replace(answer, unknown=bool(finding.is_unknown(passes, bool(answer.unknown))))

    def answer(self, features: Floats, pixels: PixelsBySize = NO_PIXELS, finding: Finding | None = None) -> Answer:
        """For an image that is already encoded in every view, [views, D]."""
        if finding:
            return self.inspected(features[WHOLE], pixels, finding)
        first = self.first_look(features[self.first_view], pixels)
        return first if isinstance(first, Answer) else self.second_look(first, features[WHOLE], pixels)

    def _answer(
        self,
        reading: Comparison | None,
        calibration: Calibration | None,
        features: Floats,
        pixels: PixelsBySize,
        finding: Finding | None = None,
    ) -> Answer:
        ensemble = self._ensemble
        gating = np.full(len(ensemble.labels) + 1, -np.inf)  # the last is for outputs with no class
        gating[self._allowed] = gating_of(reading.distances[self._allowed], self._weight) if reading else 0

        best, members, decisive = self._run(gating, features, pixels)
        if reading:
            distances = np.where(gating[:-1] > -np.inf, reading.distances, np.inf)
            best = following_gate(best, gating[:-1], distances, ensemble.changed)
        scores = best + gating[:-1]
        top = best_of(scores, self._top_k)
        confidences = (
            self._confidences(reading, calibration, decisive, int(top[0])) if reading and calibration else None
        )
        if finding and confidences is not None:
            confidences = finding.capped(confidences)
        matches = [
            Match(
                ensemble.labels[k],
                None if confidences is None else float(confidences[k]),
                float(best[k]),
                float(scores[k]),
                ensemble.members[members[k]].expert_id,
            )
            for k in top
        ]
        if reading is None or calibration is None:
            return Answer(matches, None, None)
        found = float(familiarity(reading.similarities))
        return Answer(matches, found, found < calibration.threshold(self._unknown_rate), confidences)

    def _run(self, gating: Floats, features: Floats, pixels: PixelsBySize) -> tuple[Floats, Integers, Floats]:
        """Each class's best cosine, the member that gave it, and the cosines as they stood when the winner was sure.

        A cosine is at most 1, so an expert that would miss the top k even with that is skipped,
        and the top k are the same as if every expert had run. Classes not reached stay at −∞.
        """
        ensemble = self._ensemble
        bounds = 1 + np.maximum.reduceat(gating[ensemble.output_classes], ensemble.starts[:-1])
        best, members = np.full(len(gating), -np.inf), np.zeros(len(gating), dtype=np.int64)
        decisive, first, last = None, -np.inf, -np.inf
        for index in np.argsort(-bounds, kind="stable"):
            if bounds[index] < last or bounds[index] == -np.inf:
                break
            if decisive is None and bounds[index] < first:
                decisive = best.copy()
            network = ensemble.members[index].network
            found = cosines(network, (pixels[network.size] if network.size else features)[None])[0]
            classes = ensemble.output_classes[ensemble.starts[index] : ensemble.starts[index + 1]]
            members[classes[found > best[classes]]] = index
            np.maximum.at(best, classes, found)
            scores = best + gating
            first, last = scores.max(), np.partition(scores, -self._top_k)[-self._top_k]
        return best[:-1], members, (best if decisive is None else decisive)[:-1]

    def _confidences(self, reading: Comparison, calibration: Calibration, known_cosines: Floats, winner: int) -> Floats:
        """The score is a distance in disguise, with 2/w for each unit of cosine. Calibrate that distance.

        A head's cosine is left out: it repeats the gate's evidence, and counting that twice is overconfident.
        Where it overrules the gate, the classes that it passed tie with the winner.
        """
        ensemble, allowed = self._ensemble, self._allowed
        cosine = np.where(known_cosines > -np.inf, known_cosines, known_cosines[winner])
        distances = reading.distances + ensemble.own_share * 2 * (1 - cosine) / ensemble.weight
        confidences = np.zeros(len(ensemble.labels))
        confidences[allowed] = calibration.confidences(np.maximum(distances[allowed], distances[winner]))
        return confidences
