"""Score a labelled batch against a version, and say what changed since another. This runs in the trainer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats
from pedcc.datasets.pack import Sample
from pedcc.datasets.references import digest_of
from pedcc.errors import Conflict, Invalid, some
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.training.networks import torch_threads
from pedcc.registry.catalogue import Version
from pedcc.registry.examples import Examples
from pedcc.registry.leases import Lease
from pedcc.registry.records import image_id
from pedcc.registry.tasks import TaskSummary
from pedcc.schemas.predictions import Prediction, PredictQuery
from pedcc.schemas.reports import Changes, ScoredImage
from pedcc.schemas.tasks import EvaluationQuery
from pedcc.services.tasks.protocol import Outcome
from pedcc.services.trainer.acceptance import acceptance_report
from pedcc.services.trainer.batch import Batch, OnProgress
from pedcc.services.trainer.context import TrainerContext
from pedcc.services.trainer.inspection_report import as_inspected, inspection_report
from pedcc.services.trainer.scores import LabelledAnswer, basic_report, measured_rows, mistakes, score
from pedcc.services.versions.model import Model
from pedcc.services.versions.snapshots import Snapshot, nothing_taught


class _Judge:
    """One version. A class that has been renamed since is right under either name."""

    def __init__(
        self, snapshot: Snapshot, encoder: Encoder, names_now: Mapping[str, str], asked: EvaluationQuery
    ) -> None:
        self._renamed = {label: names_now.get(kept.id, label) for label, kept in snapshot.description.classes.items()}
        self.labels = {*self._renamed, *self._renamed.values()}
        allowed = [label for label, now in self._renamed.items() if {label, now}.intersection(asked.classes)]
        query = PredictQuery(collection=asked.collection, scoring=asked.scoring, classes=allowed or asked.classes)
        self.encoder = snapshot.description.encoder
        self.inspector, self.normal = snapshot.inspector, self._renamed.get(snapshot.description.settings.normal or "")
        self.model = Model(snapshot, encoder, query)

    def verdict(self, sample: Sample, answer: Prediction) -> LabelledAnswer:
        answered = sample.label if self._renamed[answer.label] == sample.label else answer.label
        if not (answer.anomaly and self.normal):
            return LabelledAnswer(sample.name, sample.label, answered, answer.confidence)
        now = LabelledAnswer(
            sample.name, self._renamed.get(sample.label, sample.label), self._renamed[answer.label], answer.confidence
        )
        return as_inspected(now, answer.anomaly.score, bool(answer.unknown), self.normal, self.labels)


class _Judged(NamedTuple):
    verdicts: list[LabelledAnswer]  # by judge
    unknown: bool
    features: Floats  # of the first judge's first look, which every image gets
    digest: str


def evaluate(context: TrainerContext, lease: Lease, on_progress: OnProgress) -> Outcome:
    latest, asked = context.backend.catalogue.latest(lease.collection), lease.evaluation
    if latest is None or asked is None or asked.version is None:
        raise nothing_taught(lease.collection)
    names_now = context.backend.catalogue.describe(latest).labels

    def judge(number: int) -> _Judge:
        snapshot = context.snapshot(Version(latest.collection_id, number))
        return _Judge(snapshot, context.encoder(snapshot.description.encoder, on_progress), names_now, asked)

    judges, warnings = [judge(asked.version)], context.backend.tasks.get(lease.task_id).warnings
    if asked.against is not None:
        try:
            judges.append(judge(asked.against))
        except (Conflict, Invalid) as error:
            warnings.append(f"Version {asked.against} could not be compared: {error}")
    with context.batch(lease, judges[0].encoder, on_progress) as batch:
        judged = _judge_all(batch, judges)
    verdicts = [image.verdicts[0] for image in judged]
    labels = [verdict.label for verdict in verdicts]
    summary = TaskSummary(len(judged), sorted(set(labels)), list(batch.manifest.skipped), warnings)
    if not judged:
        return Outcome(summary, error=batch.nothing_usable())

    rows = measured_rows(labels) if judges[0].encoder else []
    features = np.array([image.features for image in judged])[rows]
    report = basic_report("evaluation", (), verdicts, features, [labels[row] for row in rows])
    report.unknown = sum(image.unknown for image in judged) if judges[0].encoder else None
    report.answers = [
        ScoredImage(**v._asdict(), unknown=image.unknown) for v, image in zip(verdicts, judged, strict=True)
    ]
    if judges[0].encoder:
        confidences = np.array([-1 if answer.unknown else answer.confidence for answer in report.answers], float)
        report.acceptance = acceptance_report(confidences, np.array([v.right for v in verdicts]), asked.max_error)
    ids = [image_id(lease.collection, image.digest) for image in judged]
    if taught := Examples(context.backend.database).count_taught(latest._replace(number=asked.version), ids):
        warnings.append(f"{taught:,} of these images were taught, so the scores are better than new images will get.")
    if (inspector := judges[0].inspector) and judges[0].normal:
        report.inspection = inspection_report(verdicts, judges[0].normal, inspector.threshold)
    if asked.against is not None and len(judges) > 1:
        report.changes = _changes(asked.against, [image.verdicts[1] for image in judged], verdicts)
    if untaught := [label for label in summary.classes if label not in judges[0].labels]:
        counted = "right if they are rejected" if report.inspection else "wrong"
        warnings.append(f"Version {asked.version} was never taught {some(untaught)}; those images count as {counted}.")
    if len(batch.manifest.to_score()) < len(batch.manifest.samples):
        warnings.append("Only the validation and test folders were scored.")
    return Outcome(replace(summary, report=report.model_dump()))


def _judge_all(batch: Batch, judges: list[_Judge]) -> list[_Judged]:
    def look(sample: Sample) -> _Judged:
        image = batch.image(sample)
        answers = [judge.model.predict(image) for judge in judges]
        verdicts = [judge.verdict(sample, answer) for judge, answer in zip(judges, answers, strict=True)]
        return _Judged(
            verdicts, bool(answers[0].unknown), judges[0].model.first_features(image), digest_of(batch.read(sample))
        )

    with torch_threads(1):  # images already run side by side
        return [judged for _, judged in batch.each(look, batch.manifest.to_score(), "scoring")]


def _changes(against: int, others: list[LabelledAnswer], verdicts: list[LabelledAnswer]) -> Changes:
    pairs = list(zip(others, verdicts, strict=True))
    return Changes(
        against=against,
        accuracy=score(others).accuracy or 0,
        fixed=mistakes([other for other, verdict in pairs if verdict.right]),
        broken=mistakes([verdict for other, verdict in pairs if other.right]),
    )
