"""Confidence and `unknown`, calibrated by leave-one-out on a sample of the collection's own images."""

from functools import lru_cache, partial

import numpy as np

from pedcc.ml.arrays import Floats, Integers
from pedcc.ml.gate import Gate, Reading, log_softmax
from pedcc.ml.photos import Photos
from pedcc.ml.statistics import Statistics, positions

_SHARPNESSES = np.geomspace(4, 128, 21)  # β is the best of these
_RIVALS = 32  # nearest classes that take part in the fit
_MOST_READINGS = 2_000_000  # images × classes; it bounds the work for each new version

# The share of taught images to flag is a third of the share answered wrongly, within these bounds.
# Photos that are almost never confused tend to be near copies, and later ones will stray further.
_LEAST_FLAGGED, _MOST_FLAGGED = 0.01, 0.05


def familiarity(resemblances: Floats) -> Floats:
    """Along the last axis. An untaught look-alike resembles several classes, so the runner-up counts against."""
    padded = np.concatenate([resemblances, np.zeros((*resemblances.shape[:-1], 1))], axis=-1)
    runner_up = np.maximum(np.partition(padded, -2)[..., -2], 0)
    found: Floats = np.minimum(resemblances.max(axis=-1), 1) - runner_up / 2
    return found


def left_out(gate: Gate, statistics: Statistics, photos: Photos, view: int) -> tuple[Integers, Reading]:
    """The classes and readings of those photos that have a classmate."""
    targets = positions(photos.labels, statistics.labels)
    rows = np.flatnonzero(statistics.counts[targets] > 1)[: max(_MOST_READINGS // len(statistics.labels), 200)]
    return targets[rows], gate.read_without(photos.features[rows, view], targets[rows])


class Trust:
    def __init__(
        self, targets: Integers, probes: Reading, counts: Integers, least_rate: float = _LEAST_FLAGGED
    ) -> None:
        """`targets` and `probes` come from `left_out`. `counts` are the images of each class."""
        self.sharpness = _best_sharpness(probes.distances, targets, float(counts.mean()))
        mistakes = np.count_nonzero(probes.distances.argmin(axis=1) != targets)
        usual_rate = float(np.clip(mistakes / max(len(targets), 1) / 3, least_rate, _MOST_FLAGGED))
        self._threshold = lru_cache(8)(partial(_threshold, familiarity(probes.resemblances), usual_rate))

    def confidences(self, distances: Floats) -> Floats:
        """softmax(−β log d²). The posterior's own temperature differs thirtyfold between collections."""
        return np.exp(log_softmax(-self.sharpness * np.log1p(distances)))

    def threshold(self, rate: float | None = None) -> float:
        """The familiarity under which an image is unknown. `rate` is the share of taught images to flag."""
        return self._threshold(rate)


def _threshold(seen: Floats, usual_rate: float, rate: float | None) -> float:
    if rate == 0 or not len(seen):  # until a class has a second image, nothing says how far its images stray
        return -1
    share = rate or usual_rate
    # A new image falls under the lowest of n once in n + 1 times. For a rarer share, go below them all.
    beyond = max(-np.log(share * (len(seen) + 1)), 0) * max(float(seen.std()), 0.3 / len(seen))
    threshold = float(np.quantile(seen, share, method="weibull") - 0.15 * beyond)
    # In a small collection one stray photo is the lowest share, and would let every stranger in.
    return threshold if rate else max(threshold, float(np.median(seen)) / 2)


def _best_sharpness(distances: Floats, targets: Integers, images_a_class: float) -> float:
    """The least log-loss, with a prior that decides while there are few images or no mistakes."""
    prior = 5 * np.log(_SHARPNESSES / min(7 * np.sqrt(images_a_class), 20)) ** 2
    logs = np.log1p(distances)
    own = logs[np.arange(len(targets)), targets][:, None]
    logs[np.arange(len(targets)), targets] = np.inf
    rivals = np.partition(logs, min(_RIVALS, logs.shape[1] - 1), axis=1)[:, :_RIVALS]
    losses = [-log_softmax(-sharpness * np.hstack([own, rivals]))[:, 0].sum() for sharpness in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmin(losses + prior)])
