"""How well a new expert does among all the classes of its collection, on images that it did not see."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats
from pedcc.datasets.pack import Sample
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.gate.statistics import positions
from pedcc.ml.hyperparameters import ENOUGH_IMAGES, FEW_IMAGES, MISLABELLED_CONFIDENCE, WEAK_ACCURACY
from pedcc.ml.scorer import Scorer
from pedcc.ml.training import refinement
from pedcc.ml.training.experts import Images
from pedcc.schemas.reports import Method, Pair, Report, Round
from pedcc.schemas.tasks import Progress
from pedcc.services.trainer.context import Batch
from pedcc.services.trainer.scores import LISTED, LabelledAnswer, basic_report, measured_rows, mistakes, score

_BLOCK = 256
_MOST_WRONG = 1000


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
    rounds: list[refinement.RefinementRound],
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
    report.look_mislabelled = mistakes([v for v in left_out if (v.confidence or 0) >= MISLABELLED_CONFIDENCE])[
        : 5 * LISTED
    ]
    images = dict(zip(ensemble.labels, ensemble.counts.tolist(), strict=True))
    report.need_more_images = [
        entry.label
        for entry in report.classes
        if images.get(entry.label, 0)
        < (ENOUGH_IMAGES if entry.accuracy is not None and entry.accuracy < WEAK_ACCURACY else FEW_IMAGES)
    ]
    report.refinement = [
        Round(
            underfitting=[str(expert.outputs[k]) for k in round.underfitting], accuracy=round.accuracy, kept=round.kept
        )
        for round in rounds
    ]
    return report


def _answered(batch: Batch, ensemble: Ensemble, split: Split) -> Iterator[LabelledAnswer]:
    scorer = Scorer(ensemble)
    for done, (sample, features) in enumerate(zip(split.samples, split.images.features, strict=True), start=1):
        pixels = {size: batch.image(sample).decode(size, batch.pixel_range) for size in ensemble.pixel_sizes}
        best = scorer.answer(features, pixels).top[0]
        yield LabelledAnswer(sample.name, sample.label, best.label, best.confidence)
        batch.on_progress(Progress(stage="scoring", done=done, total=len(split.samples)))


def _left_out(batch: Batch, ensemble: Ensemble, training: Split) -> Iterator[LabelledAnswer]:
    """The gate's answer for each training image, without that image. A class's only image cannot be scored."""
    if not (ensemble.gate and ensemble.calibration):
        return
    targets = positions(training.images.labels, ensemble.labels)
    scorable = np.flatnonzero(ensemble.counts[targets] > 1)
    for start in range(0, len(scorable), _BLOCK):
        rows = scorable[start : start + _BLOCK]
        confidences = ensemble.calibration.confidences(
            ensemble.gate.read_without(training.images.features[rows, WHOLE], targets[rows]).distances
        )
        for row, own in zip(rows, confidences, strict=True):
            sample = training.samples[row]
            yield LabelledAnswer(sample.name, sample.label, ensemble.labels[own.argmax()], float(own.max()))
        batch.on_progress(Progress(stage="scoring", done=start + len(rows), total=len(scorable)))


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
