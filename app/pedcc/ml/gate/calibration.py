"""Confidence and `unknown`, calibrated by leave-one-out on a sample of the collection's own images."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats, Integers, is_first_best, namespace
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.posterior import Comparison, Gate, log_softmax
from pedcc.ml.gate.statistics import Statistics, positions
from pedcc.ml.hyperparameters import (
    FLAGGED_PER_MISTAKE,
    HEDGE_FLATTENING,
    HEDGES,
    LEAST_FLAGGED,
    LEAST_SPREAD,
    MOST_FLAGGED,
    RUNNER_UP_WEIGHT,
    SHARPNESS_GRID,
    SHARPNESS_PRIOR_CAP,
    SHARPNESS_PRIOR_SLOPE,
    SHARPNESS_PRIOR_WEIGHT,
    TAIL_SLOPE,
)

_SHARPNESSES = np.geomspace(*SHARPNESS_GRID)
_RIVALS = 32, 128  # nearest classes that take part in the fit; a hedge reaches further
_MOST_READINGS = 2_000_000  # images × classes; it bounds the work for each new version


def familiarity(similarities: Floats) -> Floats:
    """Along the last axis: the similarity to the nearest class, less a share of that to the runner-up."""
    xp = namespace(similarities)
    runner_up = xp.max(xp.where(is_first_best(similarities), 0.0, similarities), axis=-1)
    found: Floats = xp.clip(xp.max(similarities, axis=-1), max=1) - RUNNER_UP_WEIGHT * runner_up
    return found


def left_out(gate: Gate, statistics: Statistics, photos: Embeddings, view: int) -> tuple[Integers, Comparison]:
    """The classes and readings of those photos that have a classmate."""
    targets = positions(photos.labels, statistics.labels)
    rows = np.flatnonzero(statistics.counts[targets] > 1)[: max(_MOST_READINGS // len(statistics.labels), 200)]
    return targets[rows], gate.read_without(photos.features[rows, view], targets[rows])


class Handicap(NamedTuple):
    """Evidence from outside the gate against one class, for one image."""

    position: int
    log_odds: float


class Calibration:
    def __init__(
        self,
        targets: Integers,
        probes: Comparison,
        counts: Integers,
        least_rate: float = LEAST_FLAGGED,
        *,
        hedged: bool = False,
        bounded: bool = False,
    ) -> None:
        """`targets` and `probes` come from `left_out`. `counts` are the images of each class.

        If `bounded`, n probes allow a confidence of at most (n + 1) / (n + 2), by Laplace's rule of succession.
        """
        self._least_doubt = bounded / (max(len(targets), 1) + 2)
        self.sharpness, self._hedge = _best_fit(probes.distances, targets, float(counts.mean()), hedged)
        mistakes = np.count_nonzero(probes.distances.argmin(axis=1) != targets)
        usual_rate = float(np.clip(FLAGGED_PER_MISTAKE * mistakes / max(len(targets), 1), least_rate, MOST_FLAGGED))
        self._threshold = lru_cache(8)(partial(_threshold, familiarity(probes.similarities), usual_rate))

    def confidences(self, distances: Floats) -> Floats:
        """softmax(−β log d²). The posterior's own temperature differs thirtyfold between collections."""
        xp = namespace(distances)
        logits = -self.sharpness * xp.log1p(distances)
        found: Floats = xp.exp(log_softmax(logits))
        if self._hedge:
            found = found + self._hedge * (xp.exp(log_softmax(logits / HEDGE_FLATTENING)) - found)
        if self._least_doubt and (classes := distances.shape[-1]) > 1:
            found = found + self._least_doubt * (1 - classes * found) / (classes - 1)
        return found

    def handicapped(self, distances: Floats, handicaps: Sequence[Handicap]) -> Floats:
        """Distances [N, K] whose confidences take one handicap each into account. With none, they stay."""
        if not handicaps:
            return distances
        xp, rows = namespace(distances), []
        for row, (position, log_odds) in zip(distances, handicaps, strict=True):
            moved = xp.exp(xp.log1p(row) + log_odds / self.sharpness) - 1
            rows.append(xp.where(xp.arange(len(row)) == position, moved, row))
        stacked: Floats = xp.stack(rows)
        return stacked

    def threshold(self, rate: float | None = None) -> float:
        """The familiarity under which an image is unknown. `rate` is the share of taught images to flag."""
        return self._threshold(rate)


def _threshold(seen: Floats, usual_rate: float, rate: float | None) -> float:
    if rate == 0 or not len(seen):  # until a class has a second image, nothing says how far its images stray
        return -1
    share = rate or usual_rate
    # A new image falls under the lowest of n once in n + 1 times. For a rarer share, go below them all.
    beyond = max(-np.log(share * (len(seen) + 1)), 0) * max(float(seen.std()), LEAST_SPREAD / len(seen))
    threshold = float(np.quantile(seen, share, method="weibull") - TAIL_SLOPE * beyond)
    # In a small collection one stray photo is the lowest share, and would let every stranger in.
    return threshold if rate else max(threshold, float(np.median(seen)) / 2)


def _best_fit(distances: Floats, targets: Integers, images_a_class: float, hedged: bool) -> tuple[float, float]:
    """The sharpness and the hedge with the least log-loss. A prior decides while there are few images or mistakes."""
    expected = min(SHARPNESS_PRIOR_SLOPE * np.sqrt(images_a_class), SHARPNESS_PRIOR_CAP)
    prior = SHARPNESS_PRIOR_WEIGHT * np.log(_SHARPNESSES / expected) ** 2
    logs = np.log1p(distances)
    own = logs[np.arange(len(targets)), targets][:, None]
    logs[np.arange(len(targets)), targets] = np.inf
    most = _RIVALS[hedged]
    logs = np.hstack([own, np.partition(logs, min(most, logs.shape[1] - 1), axis=1)[:, :most]])
    hedges, losses = HEDGES if hedged else (0,), []
    for sharpness in _SHARPNESSES:
        sharp = log_softmax(-sharpness * logs)[:, 0]
        flat = np.exp(log_softmax(-sharpness / HEDGE_FLATTENING * logs)[:, 0]) + 1e-30 if hedged else 0
        losses.append(
            [-(np.log((1 - hedge) * np.exp(sharp) + hedge * flat) if hedge else sharp).sum() for hedge in hedges]
        )
    row, column = divmod(int(np.argmin(losses + prior[:, None])), len(hedges))
    return float(_SHARPNESSES[row]), hedges[column]
