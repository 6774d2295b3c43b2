"""Compare two encoders on photos that neither was trained on, each answered as if it had not been taught."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from pedcc.arrays import Pixels
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.encoders.views import GLANCE, WHOLE
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.gate.calibration import Handicap
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.glance import blend
from pedcc.ml.gate.statistics import measure, positions
from pedcc.ml.hyperparameters import AS_ACCURATE, AS_ACCURATE_PHOTOS, CLEARLY_FASTER, TOO_EASY
from pedcc.ml.training.augmentation import as_another_photo

_BEYOND_LUCK = 1.645  # standard deviations: one-sided, at 95%
_LEAST_CONFIDENCE = 0.01  # so that one wrong label does not decide the log-loss


class Performance(NamedTuple):
    answers: list[tuple[str, float]]  # the label and confidence of each held-out photo
    accuracy: float  # each class counts alike, here and in the next
    log_loss: float
    views: tuple[float, float]  # the share of the photos that need the whole image, and a glance


def performance(
    taught: Embeddings, held_out: Embeddings, spec: EncoderSpec, handicaps: Sequence[Handicap] = ()
) -> Performance:
    """The held-out photos are among the taught, and each has a classmate. Glances are taken as they would be."""
    sums = measure(taught.features, taught.labels)
    ensemble = Ensemble(
        Pooled(sums, held_out, [], [], dict.fromkeys(sums.labels, ""), tuned=spec.tuned_part), spec.tolerance
    )
    assert ensemble.gate
    assert ensemble.calibration
    targets, glance = positions(held_out.labels, sums.labels), ensemble.glance
    whole = ensemble.gate.read_without(held_out.features[:, WHOLE], targets)
    confidences, views = (
        ensemble.calibration.confidences(ensemble.calibration.handicapped(whole.distances, handicaps)),
        (1.0, 0.0),
    )
    if glance:
        glanced = glance.gate.read_without(held_out.features[:, GLANCE], targets)
        sure = glance.is_sure(glanced, None)
        second = glance.second_calibration.confidences(blend(glanced, whole).distances)
        confidences = np.where(sure[:, None], glance.calibration.confidences(glanced.distances), second)
        views = 1 - float(sure.mean()), 1.0
    best, weights = confidences.argmax(axis=1), 1 / sums.counts[targets]
    losses = -np.log(np.maximum(confidences[np.arange(len(targets)), targets], _LEAST_CONFIDENCE))
    return Performance(
        [(sums.labels[k], float(own[k])) for k, own in zip(best, confidences, strict=True)],
        float(np.average(best == targets, weights=weights)),
        float(np.average(losses, weights=weights)),
        views,
    )


def is_more_accurate(before: Performance, after: Performance) -> bool:
    """The log-loss has to agree, since a photo or two more may be luck."""
    return after.accuracy > before.accuracy and after.log_loss < before.log_loss


def is_clearly_worse(before: Performance, after: Performance, labels: Sequence[str]) -> bool:
    """By McNemar's test. Few held-out photos show a defect, so one or two must not overrule a cross-validation."""
    pairs = list(zip(before.answers, after.answers, labels, strict=True))
    lost = sum(old == label != new for (old, _), (new, _), label in pairs)
    gained = sum(new == label != old for (old, _), (new, _), label in pairs)
    return after.accuracy < before.accuracy and lost - gained > _BEYOND_LUCK * math.sqrt(lost + gained)


def is_as_accurate_and_faster(before: Performance, after: Performance, speed_ratio: float) -> bool:
    as_accurate = after.accuracy >= before.accuracy - AS_ACCURATE and after.log_loss <= before.log_loss
    return as_accurate and len(after.answers) >= AS_ACCURATE_PHOTOS and speed_ratio >= CLEARLY_FASTER


def is_too_easy(before: Performance, after: Performance) -> bool:
    return min(before.accuracy, after.accuracy) >= TOO_EASY


def cannot_tell(before: Performance, after: Performance) -> bool:
    """There are enough photos to show a loss, and too few mistakes to show a gain."""
    return is_too_easy(before, after) and len(after.answers) >= AS_ACCURATE_PHOTOS


def made_harder(pixels: Pixels) -> Pixels:
    """Images [N, size, size, 3], varied twice as far as in training. The changes are the same at any size."""
    images, upright = torch.from_numpy(pixels).permute(0, 3, 1, 2), torch.zeros(1, 2, dtype=torch.bool)
    torch.manual_seed(0)
    varied = [as_another_photo(as_another_photo(image.float(), upright), upright).byte() for image in images.split(1)]
    return torch.cat(varied).permute(0, 2, 3, 1).contiguous().numpy()
