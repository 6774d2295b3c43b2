"""Fan an image out over an ensemble: score(k) = cosine(k) + w · log p(k), and the best score wins."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from pedcc.ml.arrays import Floats, Integers, Pixels
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.gate import Reading, log_softmax
from pedcc.ml.glance import second_look
from pedcc.ml.networks import cosines
from pedcc.ml.trust import Trust, familiarity
from pedcc.ml.views import GLANCE, WHOLE, Features

PixelSource = Callable[[int], Pixels]  # the image at a given size


@dataclass(frozen=True)
class Match:
    label: str
    confidence: float | None  # None without an encoder, as are the two below
    cosine: float
    score: float
    expert_id: str


@dataclass(frozen=True)
class Answer:
    top: list[Match]
    familiarity: float | None
    unknown: bool | None


class FanOut:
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

    def answer(self, features: Features, pixels: PixelSource | None = None) -> Answer:
        """The whole image's `features` are asked for only if a glance leaves doubt, `pixels` only by own networks."""
        ensemble, glance = self._ensemble, self._glance
        if ensemble.gate is None or glance is None:
            whole = features[WHOLE]
            return self._answer(ensemble.gate.read(whole) if ensemble.gate else None, ensemble.trust, whole, pixels)
        glanced = features[GLANCE]
        reading = glance.gate.read(glanced)
        if glance.is_sure(reading, self._unknown_rate):
            answer = self._answer(reading, glance.trust, glanced, pixels)
            if answer.top[0].label == ensemble.labels[reading.distances.argmin()]:  # not overruled, nor left out
                return answer
        whole = features[WHOLE]
        return self._answer(second_look(reading, ensemble.gate.read(whole)), glance.second_trust, whole, pixels)

    def _answer(
        self, reading: Reading | None, trust: Trust | None, features: Floats, pixels: PixelSource | None
    ) -> Answer:
        ensemble = self._ensemble
        gating = np.full(len(ensemble.labels) + 1, -np.inf)  # the last is for outputs with no class
        gating[self._allowed] = self._weight * log_softmax(-0.5 * reading.distances[self._allowed]) if reading else 0

        best, members, decisive = self._run(gating, features, pixels)
        scores = best + gating[:-1]
        leading = np.flatnonzero(scores >= np.partition(scores, -self._top_k)[-self._top_k])
        top = leading[np.argsort(-scores[leading], kind="stable")[: self._top_k]]  # ties go by label
        confidences = self._confidences(reading, trust, decisive, int(top[0])) if reading and trust else None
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
        if reading is None or trust is None:
            return Answer(matches, None, None)
        found = float(familiarity(reading.resemblances))
        return Answer(matches, found, found < trust.threshold(self._unknown_rate))

    def _run(self, gating: Floats, features: Floats, pixels: PixelSource | None) -> tuple[Floats, Integers, Floats]:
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
            found = cosines(network, (pixels(network.size) if network.size and pixels else features)[None])[0]
            classes = ensemble.output_classes[ensemble.starts[index] : ensemble.starts[index + 1]]
            members[classes[found > best[classes]]] = index
            np.maximum.at(best, classes, found)
            scores = best + gating
            first, last = scores.max(), np.partition(scores, -self._top_k)[-self._top_k]
        return best[:-1], members, (best if decisive is None else decisive)[:-1]

    def _confidences(self, reading: Reading, trust: Trust, known_cosines: Floats, winner: int) -> Floats:
        """The score is a distance in disguise, with 2/w for each unit of cosine. Calibrate that distance.

        A head's cosine is left out: it repeats the gate's evidence, and counting that twice is overconfident.
        Where it overrules the gate, the classes that it passed tie with the winner.
        """
        ensemble, allowed = self._ensemble, self._allowed
        cosine = np.where(known_cosines > -np.inf, known_cosines, known_cosines[winner])
        distances = reading.distances + ensemble.own_share * 2 * (1 - cosine) / ensemble.weight
        confidences = np.zeros(len(ensemble.labels))
        confidences[allowed] = trust.confidences(np.maximum(distances[allowed], distances[winner]))
        return confidences
