"""When a glance is enough. The collection's own images decide, each read as if it had never been seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcc.arrays import Floats, Integers
from pedcc.ml.gate.calibration import Calibration, familiarity
from pedcc.ml.gate.posterior import Comparison, Gate
from pedcc.ml.hyperparameters import (
    GLANCE_CLASS_TOLERANCE,
    GLANCE_LEAST_DOUBT,
    GLANCE_LEAST_FLAGGED,
    GLANCE_LEAST_IMAGES,
    GLANCE_LEAST_SURE,
    GLANCE_RIVALS,
    GLANCE_WEIGHT,
)


class LeftOut(NamedTuple):
    """Taught photos, each read as if it had never been seen."""

    targets: Integers
    whole: Comparison
    glance: Comparison


def blend(glance: Comparison, whole: Comparison) -> Comparison:
    """Distances blend as logs, or a glance that missed a defect would outvote the whole image by its sheer distance."""
    return Comparison(
        np.expm1(GLANCE_WEIGHT * np.log1p(glance.distances) + (1 - GLANCE_WEIGHT) * np.log1p(whole.distances)),
        GLANCE_WEIGHT * glance.similarities + (1 - GLANCE_WEIGHT) * whole.similarities,
    )


class Glance:
    """A glance misleads if it names a wrong class where the whole image names the right one.

    It is trusted above a margin that leaves at most `tolerance` of the probes misled. Where that would still
    cost one class much, or a photo that the user has corrected, the misleading class needs a wider margin.
    """

    def __init__(
        self,
        gate: Gate,
        counts: Integers,
        probes: LeftOut,
        corrected: LeftOut,
        tolerance: float,
        *,
        hedged: bool = False,
    ) -> None:
        self.gate = gate
        targets, whole, glance = probes
        self.calibration = Calibration(targets, glance, counts, hedged=hedged)
        self.second_calibration = Calibration(
            targets, blend(glance, whole), counts, GLANCE_LEAST_FLAGGED, hedged=hedged
        )
        # Seeing less is no reason to be surer.
        self.calibration.sharpness = min(self.calibration.sharpness, self.second_calibration.sharpness)
        # A class that is rare in a large collection is hardly among the probes.
        self._thin = counts < max(
            GLANCE_LEAST_IMAGES, min(GLANCE_LEAST_IMAGES * counts.sum() / len(targets), counts.mean() / 5)
        )

        misled, tolerated = _misled(probes), int(tolerance * len(targets))
        too_many = np.sort(misled.margins)[::-1][tolerated : tolerated + 1]
        least = max([np.quantile(_margins(glance.distances)[1], GLANCE_LEAST_DOUBT), *too_many])
        lost = np.bincount(misled.targets, misled.margins > least, len(counts))
        hurt = (lost > GLANCE_CLASS_TOLERANCE * tolerance * np.bincount(targets, minlength=len(counts)))[misled.targets]
        self._margins = np.full(len(counts), least)
        np.maximum.at(self._margins, misled.answers[hurt], misled.margins[hurt])
        misled = _misled(corrected)
        np.maximum.at(self._margins, misled.answers, misled.margins)
        self.pays = bool(self.is_sure(glance, None).mean() >= GLANCE_LEAST_SURE)

    def is_sure(self, glance: Comparison, unknown_rate: float | None) -> NDArray[np.bool_]:
        """For one image or several. Only a second look calls an image unknown."""
        nearest, margins = _margins(glance.distances)
        familiar = familiarity(glance.similarities) >= max(map(self.calibration.threshold, (None, unknown_rate)))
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
    rivals = min(GLANCE_RIVALS, distances.shape[-1])
    nearest = np.argpartition(distances, range(rivals), axis=-1)[..., :rivals]
    logs = np.log1p(np.take_along_axis(distances, nearest, axis=-1))
    return nearest, logs[..., 1] - logs[..., 0]
