"""How well a new expert does among all the classes of its collection, on images that it did not see."""

from collections.abc import Collection, Iterator, Mapping
from itertools import compress

import numpy as np

from pedcc.arrays import Floats
from pedcc.datasets.pack import Sample
from pedcc.errors import some
from pedcc.ml.doubts import upheld
from pedcc.ml.encoders.spec import tolerance_of
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.networks import Network
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import positions
from pedcc.ml.hyperparameters import ENOUGH_IMAGES, FEW_IMAGES, LEAST_GOOD_PHOTOS, MISLABELLED_CONFIDENCE, WEAK_ACCURACY
from pedcc.ml.inspection.inspector import Finding, Inspector
from pedcc.ml.scorer import Scorer
from pedcc.ml.training.experts import Trained
from pedcc.registry.catalogue import Setup
from pedcc.registry.database import in_chunks
from pedcc.registry.features import gives_patches
from pedcc.registry.planning import Plan
from pedcc.schemas.reports import Method, Pair, Report, Round
from pedcc.schemas.tasks import Progress
from pedcc.services.backend import Backend
from pedcc.services.trainer.batch import Batch
from pedcc.services.trainer.held_out import Split
from pedcc.services.trainer.inspection_report import inspection_report, with_finding
from pedcc.services.trainer.outlook import Outlook
from pedcc.services.trainer.scores import LISTED, LabelledAnswer, basic_report, measured_rows, mistakes, score
from pedcc.services.versions.banks import Bank, inspector_of, left_out_findings
from pedcc.services.versions.image_sums import StoredFeatures

_BLOCK = 256
_MOST_WRONG = 1000


def task_report(
    backend: Backend,
    setup: Setup,
    batch: Batch,
    after: Outlook,
    made: Plan,
    trained: Trained | None,
    samples: Mapping[str, Sample],
    validation: Split,
    test: Split,
    bank: Bank | None,
) -> Report:
    """`samples` are the training images, by id. Near copies among them are scored as one."""
    if not (after.pooled and after.photos):  # later changes have overruled all of it
        return basic_report("training", (), [], np.empty((0, 0)), [])
    ensemble = Ensemble(after.pooled, tolerance_of(setup.encoder) if validation.samples or test.samples else None)
    photos = StoredFeatures(backend.database, setup.encoding).of_photos(after.photos)
    firsts = [next(samples[copy.image_id] for copy in photo if copy.image_id in samples) for photo in after.photos]
    labels = [after.labels[class_id] for class_id in photos.labels]
    training = Split(firsts, photos.features)

    inspector = inspector_of(bank, after.description, ensemble.labels)
    findings = left_out_findings(backend.database, setup.encoding, inspector, [photo[0][:2] for photo in after.photos])
    by_row = dict(_left_out(batch, ensemble, training, labels, findings))
    left_out = list(by_row.values())
    method: Method = "validation" if validation.samples else "leave-one-out" if ensemble.gate else "training"
    scored = validation if validation.samples else training
    verdicts = left_out if method == "leave-one-out" else list(_answered(batch, ensemble, inspector, scored))
    scored_labels = [sample.label for sample in validation.samples] or labels
    rows = measured_rows(scored_labels) if trained or ensemble.gate else []
    features = _deep_features(batch, trained and trained.network, scored, rows, unseen=method == "validation")

    report = basic_report(method, set(labels), verdicts, features, [scored_labels[row] for row in rows])
    report.wrong = report.wrong[:_MOST_WRONG]
    tested = list(_answered(batch, ensemble, inspector, test))
    report.test = score(tested) if tested else None
    if inspector:
        report.inspection = inspection_report(
            tested or verdicts, ensemble.labels[inspector.normal], inspector.threshold
        )
    if {verdict.label for verdict in verdicts}.union(ensemble.labels) == {ensemble.labels[0]}:  # nothing to confuse
        report.accuracy = report.mean_recall = None
        report.classes = [entry.model_copy(update={"accuracy": None}) for entry in report.classes]
    report.nearest_old_classes = _nearest_old_classes(ensemble, made.labels.values())
    report.look_mislabelled = mistakes(_mislabelled(after.pooled, ensemble, training, by_row, findings))[: 5 * LISTED]
    images = dict(zip(ensemble.labels, ensemble.counts.tolist(), strict=True))
    report.need_more_images = [
        entry.label
        for entry in report.classes
        if images.get(entry.label, 0)
        < (ENOUGH_IMAGES if entry.accuracy is not None and entry.accuracy < WEAK_ACCURACY else FEW_IMAGES)
    ]
    if trained:
        report.refinement = [
            Round(underfitting=[trained.outputs[k] for k in done.underfitting], accuracy=done.accuracy, kept=done.kept)
            for done in trained.rounds
        ]
    return report


def copy_warnings(after: Outlook, held_out_copies: int) -> list[str]:
    if not after.pooled:
        return []
    sums, warnings = after.pooled.statistics, []
    own, photos = (
        {after.labels[photo[0].class_id] for photo in after.photos},
        zip(sums.labels, sums.counts, strict=True),
    )
    if few := [label for label, count in photos if label in own and count <= 2 and count < after.images[label]]:
        warnings.append(
            f"The images of {some(few)} are near copies of one or two photos, and count as those. "
            "Add photos from other sides, in other light and of other items."
        )
    warnings += [
        f"The only photo of {twin!r} is nearly the same as one of {other!r}, which gets the answers. "
        "If they are one class, merge them. If not, add photos."
        for twin, other in after.twins.items()
        if own & {twin, other}
    ][:LISTED]
    if held_out_copies:
        warnings.append(
            f"Not scored, as near copies of a taught image or of one another: {held_out_copies:,} of the images in "
            "validation and test folders."
        )
    return warnings


def inspection_warnings(after: Outlook, bank: Bank | None) -> list[str]:
    if bank or not (normal := after.description.settings.normal) or not gives_patches(after.description.encoder):
        return []
    return [
        f"No defect is found until the collection has {LEAST_GOOD_PHOTOS} different photos of good parts, and ten are "
        f"better. Its setting `normal` says that their label is {normal!r}."
    ]


def _answered(batch: Batch, ensemble: Ensemble, inspector: Inspector | None, split: Split) -> Iterator[LabelledAnswer]:
    scorer = Scorer(ensemble)
    for row, (sample, features) in enumerate(zip(split.samples, split.features, strict=True)):
        finding = inspector.finding(split.anomalies[row]) if inspector else None
        answer = scorer.answer(features, {size: batch.decode(sample, size) for size in ensemble.pixel_sizes}, finding)
        yield with_finding(
            LabelledAnswer(sample.name, sample.label, answer.top[0].label, answer.top[0].confidence),
            finding,
            ensemble.labels,
        )
        batch.on_progress(Progress(stage="scoring", done=row + 1, total=len(split.samples)))


def _left_out(
    batch: Batch, ensemble: Ensemble, training: Split, labels: list[str], findings: list[Finding]
) -> Iterator[tuple[int, LabelledAnswer]]:
    handicaps = [finding.handicap for finding in findings]
    for row, answered, confidence, _ in ensemble.left_out_answers(training.features, labels, handicaps):
        answer = LabelledAnswer(training.samples[row].name, labels[row], answered, confidence)
        yield row, with_finding(answer, findings[row] if findings else None, ensemble.labels)
        if row % _BLOCK == 0:
            batch.on_progress(Progress(stage="scoring", done=row, total=len(labels)))


def _mislabelled(
    pooled: Pooled, ensemble: Ensemble, training: Split, left_out: Mapping[int, LabelledAnswer], findings: list[Finding]
) -> list[LabelledAnswer]:
    wrong = {row: answer for row, answer in left_out.items() if answer.answered != answer.label}
    sure = {row for row, answer in wrong.items() if (answer.confidence or 0) >= MISLABELLED_CONFIDENCE}
    if not (sure and ensemble.calibration):
        return []
    doubted = Embeddings(tuple(answer.label for answer in wrong.values()), training.features[list(wrong), WHOLE])
    stands = upheld(pooled, ensemble.calibration, doubted, [findings[row].handicap for row in wrong if findings])
    return [wrong[row] for row in compress(wrong, stands) if row in sure]


def _deep_features(batch: Batch, network: Network | None, split: Split, rows: list[int], *, unseen: bool) -> Floats:
    """The expert's own on unseen images. It sets its training images equally far apart, so there the encoder's."""
    if not (network and (unseen or not split.features.size)):
        return split.features[rows, WHOLE]
    if not (size := network.size):
        return network.latents(split.features[rows, WHOLE])
    blocks = ([batch.decode(split.samples[row], size) for row in block] for block in in_chunks(rows, _BLOCK))
    return np.concatenate([network.latents(np.array(pixels)) for pixels in blocks])


def _nearest_old_classes(ensemble: Ensemble, earlier: Collection[str]) -> list[Pair]:
    known = set(earlier)
    old = positions([label for label in ensemble.labels if label in known], ensemble.labels)
    if not (old.size and ensemble.gate):
        return []
    pairs = []
    for block in in_chunks(np.setdiff1d(np.arange(len(ensemble.labels)), old), _BLOCK):
        for k, distances in zip(block, ensemble.gate.separations(np.array(block))[:, old], strict=True):
            nearest = ensemble.labels[old[distances.argmin()]]
            pairs.append(Pair(first=ensemble.labels[k], second=nearest, distance=distances.min()))
    return sorted(pairs, key=lambda pair: pair.distance)[:LISTED]
