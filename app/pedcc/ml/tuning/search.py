"""Choose a backbone, a size, a depth and the flips, by how well untuned features tell a sample's classes apart."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats, Pixels
from pedcc.ml.encoders.backbones import Network
from pedcc.ml.encoders.spec import EncoderSpec, resized
from pedcc.ml.gate.calibration import Calibration
from pedcc.ml.gate.posterior import Gate
from pedcc.ml.gate.statistics import measure, positions
from pedcc.ml.hyperparameters import (
    FLIP_LEAST_KEPT,
    FLIP_MOST_CONFUSED,
    SEARCH_ERROR_FLOOR,
    SEARCH_WORK_WEIGHTS,
    TUNING_BOOSTS,
)
from pedcc.ml.tuning.features import by_depth
from pedcc.ml.tuning.wrong_labels import look_mislabelled

_SIZES = 0.5, 0.73, 1  # as shares of the backbone's own
_DEPTHS = 2 / 3, 1
_AXES = 2, 1  # of [N, size, size, 3]: a mirror, and upside down


class Choice(NamedTuple):
    spec: EncoderSpec
    flips: dict[str, tuple[bool, ...]]  # by label; see `as_another_photo`
    boost: float = 1  # of the learning rate
    features: Floats = np.empty((0, 0))  # the sample's, untuned, if there was a search


class _Trial(NamedTuple):
    spec: EncoderSpec
    backbone: EncoderSpec
    features: Floats  # [N, depths, D], up to its depth


class Search:
    def __init__(
        self,
        labels: Sequence[str],
        pixels_at: Callable[[int], Pixels],
        load: Callable[[EncoderSpec], Network],
        on_batch: Callable[[], None],
    ) -> None:
        """`pixels_at` gives the sample at a size. Each of its classes has at least two photos."""
        self._labels, self._pixels_at, self._load, self._on_batch = labels, pixels_at, load, on_batch
        self._classes = sorted(set(labels))
        self._targets = positions(labels, self._classes)
        self._scored = np.ones(len(labels), bool)

    def among(self, backbones: Sequence[EncoderSpec], prefer: str | None, shares: Sequence[float] = _SIZES) -> Choice:
        """The backbones meet at the middle size, and only the best is tried at the others."""
        weight, middle = SEARCH_WORK_WEIGHTS[prefer], shares[len(shares) // 2]
        met = [self._trial(backbone, middle) for backbone in backbones]
        first = self._best(met, weight)
        sizes = [trial for trial in met if trial.backbone == first.backbone]
        sizes += [self._trial(first.backbone, share) for share in shares if share != middle]
        self._leave_out_mislabelled(sizes)
        best = self._best(sizes, weight)
        cheaper = min(first, best, key=lambda trial: trial.spec.size)
        flips, boost = self._flips(cheaper.spec, cheaper.features[:, -1]), self._boost(best.spec, best.features)
        return Choice(best.spec, flips, boost, best.features[:, -1])

    def as_it_is(self, spec: EncoderSpec) -> Choice:
        features = self._features(spec)
        return Choice(spec, self._flips(spec, features[:, -1]), self._boost(spec, features))

    def _boost(self, spec: EncoderSpec, features: Floats) -> float:
        if spec.depth or spec.pooling == "own":
            return 1
        scores = np.clip(
            [self._score(features[:, round(part * features.shape[1]) - 1]) for part in _DEPTHS], 0.01, 0.99
        )
        gain = np.diff(np.log(scores / (1 - scores)))[0]
        return float(np.interp(gain, list(TUNING_BOOSTS), list(TUNING_BOOSTS.values())))

    def _trial(self, backbone: EncoderSpec, share: float) -> _Trial:
        spec = resized(backbone, max(round(share * backbone.size / backbone.patch), 2) * backbone.patch, backbone.depth)
        return _Trial(spec, backbone, self._features(spec))

    def _best(self, trials: Sequence[_Trial], weight: float) -> _Trial:
        """At its best depth."""

        def cut(trial: _Trial, part: float) -> _Trial:
            depth = round(part * (blocks := trial.features.shape[1]))
            spec = resized(trial.backbone, trial.spec.size, depth) if depth < blocks else trial.spec
            return _Trial(spec, trial.backbone, trial.features[:, :depth])

        def badness(trial: _Trial) -> float:
            score = self._score(trial.features[:, -1])
            work = trial.features.shape[1] * (trial.spec.size / trial.spec.patch) ** 2
            return float(np.log((1 - score + SEARCH_ERROR_FLOOR) / max(score, 1e-6)) + weight * np.log(work))

        return min((cut(trial, part) for trial in trials for part in _DEPTHS), key=badness)

    def _leave_out_mislabelled(self, trials: Sequence[_Trial]) -> None:
        """Of the scores. A class that would be left with under half of its photos is just hard, and keeps them all."""
        cut = trials[0].features[:, round(_DEPTHS[0] * trials[0].features.shape[1]) - 1]  # so that no depth is favoured
        found = map(self._confidences, [cut, *(trial.features[:, -1] for trial in trials)])
        answers = [[(self._classes[row.argmax()], float(row.max())) for row in confidences] for confidences in found]
        trusted, sizes = ~np.array(look_mislabelled(self._labels, answers)), np.bincount(self._targets)
        hard = np.bincount(self._targets, trusted) < np.maximum(sizes / 2, 2)
        self._scored = trusted | hard[self._targets]

    def _features(self, spec: EncoderSpec) -> Floats:
        return by_depth(self._load(spec), spec, self._pixels_at(spec.size), self._on_batch)

    def _score(self, features: Floats) -> float:
        """The mean confidence in the right class, by leave-one-out. It is steadier than accuracy."""
        targets = self._targets[self._scored]
        return float(self._confidences(features)[np.arange(len(targets)), targets].mean())

    def _confidences(self, features: Floats) -> Floats:
        features, targets = features[self._scored], self._targets[self._scored]
        sums = measure(features, [self._classes[target] for target in targets])
        readings = Gate(sums).read_without(features, targets)
        return Calibration(targets, readings, sums.counts).confidences(readings.distances)

    def _flips(self, spec: EncoderSpec, features: Floats) -> dict[str, tuple[bool, ...]]:
        """Every other photo is asked about, upright and flipped, of a gate that knows the rest."""
        known, asked = np.zeros(len(features), bool), np.ones(len(features), bool)
        for target in range(len(self._classes)):
            known[np.flatnonzero(self._targets == target)[::2]] = True
        asked &= ~known
        sums = measure(features[known], [self._classes[target] for target in self._targets[known]])
        gate, targets = Gate(sums), self._targets[asked]

        def answers(found: Floats) -> list[int]:
            return [int(gate.read(row).distances.argmin()) for row in found]

        upright, allowed = np.mean(answers(features[asked]) == targets), list[Mapping[int, bool]]()
        network, pixels = self._load(spec), self._pixels_at(spec.size)[asked]
        for axis in _AXES:
            flipped = answers(by_depth(network, spec, np.flip(pixels, axis).copy(), self._on_batch)[:, -1])
            if np.mean(flipped == targets) < FLIP_LEAST_KEPT * upright:
                break  # photos that cannot be mirrored are hardly ever the same upside down
            sizes, pairs = Counter(targets.tolist()), Counter(zip(targets.tolist(), flipped, strict=True))
            turned = [
                pair for pair, n in pairs.items() if pair[0] != pair[1] and n >= FLIP_MOST_CONFUSED * sizes[pair[0]]
            ]
            allowed.append({target: not any(target in pair for pair in turned) for target in sizes})
        unused = (False,) * (len(_AXES) - len(allowed))
        return {label: (*(own[k] for own in allowed), *unused) for k, label in enumerate(self._classes)}
