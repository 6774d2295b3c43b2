"""When a glance is enough. The collection's own images decide, each read as if it had never been seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcc.ml.arrays import Floats, Integers
from pedcc.ml.gate import Gate, Reading
from pedcc.ml.trust import Trust, familiarity

LEAST_PROBES = 100  # fewer cannot show that glances are safe
LEAST_IMAGES = 5  # of a class; fewer do not show where in the frame it differs from the others
_RIVALS = 3  # the nearest classes, which all need that many
_CLASS_TOLERANCE = 5  # times the collection's
_LEAST_DOUBT = 0.02  # of the probes get a second look even if none is misled, since later photos will stray further
_LEAST_SURE = 0.45  # a glance costs two fifths of a whole look, so it has to save more than that
_LEAST_FLAGGED = 0.02  # twice the usual, since an image is unknown only if the glance doubted it too
_WEIGHT = 0.3  # of the glance, in a second look


class LeftOut(NamedTuple):
    """Taught photos, each read as if it had never been seen."""

    targets: Integers
    whole: Reading
    glance: Reading


def second_look(glance: Reading, whole: Reading) -> Reading:
    """Distances blend as logs, or a glance that missed a defect would outvote the whole image by its sheer distance."""
    return Reading(
        np.expm1(_WEIGHT * np.log1p(glance.distances) + (1 - _WEIGHT) * np.log1p(whole.distances)),
        _WEIGHT * glance.resemblances + (1 - _WEIGHT) * whole.resemblances,
    )


class Glance:
    """A glance misleads if it names a wrong class where the whole image names the right one.

    It is trusted above a margin that leaves at most `tolerance` of the probes misled. Where that would still
    cost one class much, or a photo that the user has corrected, the misleading class needs a wider margin.
    """

    def __init__(self, gate: Gate, counts: Integers, probes: LeftOut, corrected: LeftOut, tolerance: float) -> None:
        self.gate = gate
        targets, whole, glance = probes
        self.trust = Trust(targets, glance, counts)
        self.second_trust = Trust(targets, second_look(glance, whole), counts, _LEAST_FLAGGED)
        # Seeing less is no reason to be surer.
        self.trust.sharpness = min(self.trust.sharpness, self.second_trust.sharpness)
        # A class that is rare in a large collection is hardly among the probes.
        self._thin = counts < max(LEAST_IMAGES, min(LEAST_IMAGES * counts.sum() / len(targets), counts.mean() / 5))

        misled, tolerated = _misled(probes), int(tolerance * len(targets))
        too_many = np.sort(misled.margins)[::-1][tolerated : tolerated + 1]
        least = max([np.quantile(_margins(glance.distances)[1], _LEAST_DOUBT), *too_many])
        lost = np.bincount(misled.targets, misled.margins > least, len(counts))
        hurt = (lost > _CLASS_TOLERANCE * tolerance * np.bincount(targets, minlength=len(counts)))[misled.targets]
        self._margins = np.full(len(counts), least)
        np.maximum.at(self._margins, misled.answers[hurt], misled.margins[hurt])
        misled = _misled(corrected)
        np.maximum.at(self._margins, misled.answers, misled.margins)
        self.pays = bool(self.is_sure(glance, None).mean() >= _LEAST_SURE)

    def is_sure(self, glance: Reading, unknown_rate: float | None) -> NDArray[np.bool_]:
        """For one image or several. Only a second look calls an image unknown."""
        nearest, margins = _margins(glance.distances)
        familiar = familiarity(glance.resemblances) >= max(map(self.trust.threshold, (None, unknown_rate)))
        sure: NDArray[np.bool_] = familiar & (margins > self._margins[nearest[..., 0]]) & ~self._thin[nearest].any(-1)
        return sure


class _Misled(NamedTuple):
    targets: Integers
    answers: Integers
    margins: Floats


def _misled(photos: LeftOut) -> _Misled:
    targets, whole, glance = photos
    nearest, margins = _margins(glance.distances)
    rows = (nearest[:, 0] != targets) & (whole.distances.argmin(axis=1) == targets)
    return _Misled(targets[rows], nearest[rows, 0], margins[rows])


def _margins(distances: Floats) -> tuple[Integers, Floats]:
    """Along the last axis: the nearest classes, and the log of how much farther the second is than the first."""
    rivals = min(_RIVALS, distances.shape[-1])
    nearest = np.argpartition(distances, range(rivals), axis=-1)[..., :rivals]
    logs = np.log1p(np.take_along_axis(distances, nearest, axis=-1))
    return nearest, logs[..., 1] - logs[..., 0]
