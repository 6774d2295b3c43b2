"""How well a new expert does among all the classes of its collection, on images that it did not see."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pedcc.ml import refinement
from pedcc.ml.arrays import Floats
from pedcc.ml.batches.pack import Sample
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.expert import Expert
from pedcc.ml.fan_out import FanOut
from pedcc.ml.pooled import Pooled
from pedcc.ml.statistics import positions
from pedcc.ml.training.experts import Images
from pedcc.ml.views import WHOLE
from pedcc.schemas.reports import Method, Pair, Report, Round
from pedcc.schemas.tasks import Progress
from pedcc.services.scoring import LISTED, Verdict, basic_report, measured_rows, mistakes, score
from pedcc.services.workbench import Batch

_BLOCK = 256
_MOST_WRONG = 1000
_SURE = 0.9  # the confidence in another class at which a training image looks mislabelled
_FEW, _ENOUGH, _WEAK = 5, 30, 0.7  # a class needs more under 5 images, or under 30 while under 70% right


class Split(NamedTuple):
    samples: list[Sample]
    images: Images


def task_report(
    batch: Batch,
    expert: Expert,
    before: Pooled | None,
    training: Split,
    validation: Split,
    test: Split,
    rounds: list[refinement.Round],
) -> Report:
    ensemble = Ensemble(
        Pooled.of([("new", expert)], before), batch.tolerance if validation.samples or test.samples else None
    )
    left_out = list(_left_out(batch, ensemble, training))
    method: Method = "validation" if validation.samples else "leave-one-out" if ensemble.gate else "training"
    scored = validation if validation.samples else training
    verdicts = left_out if method == "leave-one-out" else list(_answered(batch, ensemble, scored))
    rows = measured_rows(scored.images.labels)
    features = _deep_features(expert, scored.images, rows, unseen=method == "validation")

    report = basic_report(method, expert.statistics.labels, verdicts, features, [scored.images.labels[r] for r in rows])
    report.wrong = report.wrong[:_MOST_WRONG]
    report.test = score(list(_answered(batch, ensemble, test))) if test.samples else None
    report.nearest_old_classes = _nearest_old_classes(ensemble, before)
    report.look_mislabelled = mistakes([v for v in left_out if (v.confidence or 0) >= _SURE])[: 5 * LISTED]
    images = dict(zip(ensemble.labels, ensemble.counts.tolist(), strict=True))
    report.need_more_images = [
        entry.label
        for entry in report.classes
        if images.get(entry.label, 0) < (_ENOUGH if entry.accuracy is not None and entry.accuracy < _WEAK else _FEW)
    ]
    report.refinement = [
        Round(
            underfitting=[str(expert.outputs[k]) for k in round.underfitting], accuracy=round.accuracy, kept=round.kept
        )
        for round in rounds
    ]
    return report


def _answered(batch: Batch, ensemble: Ensemble, split: Split) -> Iterator[Verdict]:
    fan_out = FanOut(ensemble)
    for done, (sample, features) in enumerate(zip(split.samples, split.images.features, strict=True), start=1):
        best = fan_out.answer(features, batch.pixels(sample)).top[0]
        yield Verdict(sample.name, sample.label, best.label, best.confidence)
        batch.tell(Progress(stage="scoring", done=done, total=len(split.samples)))


def _left_out(batch: Batch, ensemble: Ensemble, training: Split) -> Iterator[Verdict]:
    """The gate's answer for each training image, without that image. A class's only image cannot be scored."""
    if not (ensemble.gate and ensemble.trust):
        return
    targets = positions(training.images.labels, ensemble.labels)
    scorable = np.flatnonzero(ensemble.counts[targets] > 1)
    for start in range(0, len(scorable), _BLOCK):
        rows = scorable[start : start + _BLOCK]
        confidences = ensemble.trust.confidences(
            ensemble.gate.read_without(training.images.features[rows, WHOLE], targets[rows]).distances
        )
        for row, own in zip(rows, confidences, strict=True):
            sample = training.samples[row]
            yield Verdict(sample.name, sample.label, ensemble.labels[own.argmax()], float(own.max()))
        batch.tell(Progress(stage="scoring", done=start + len(rows), total=len(scorable)))


def _deep_features(expert: Expert, images: Images, rows: list[int], *, unseen: bool) -> Floats:
    """The expert's own on unseen images. It sets its training images equally far apart, so there the encoder's."""
    if expert.network and (unseen or not images.features.size):
        blocks = (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))
        return np.concatenate([expert.network.latents(images.inputs[block]) for block in blocks])
    return images.features[rows, WHOLE]


def _nearest_old_classes(ensemble: Ensemble, before: Pooled | None) -> list[Pair]:
    if not (before and ensemble.gate):
        return []
    old = positions(before.statistics.labels, ensemble.labels)
    new = np.setdiff1d(np.arange(len(ensemble.labels)), old)
    pairs = []
    for start in range(0, len(new), _BLOCK):
        block = new[start : start + _BLOCK]
        for k, distances in zip(block, ensemble.gate.separations(block)[:, old], strict=True):
            pairs.append(
                Pair(
                    first=ensemble.labels[k],
                    second=before.statistics.labels[distances.argmin()],
                    distance=distances.min(),
                )
            )
    return sorted(pairs, key=lambda pair: pair.distance)[:LISTED]
