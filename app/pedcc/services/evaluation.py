"""Score a labelled batch against a version, and say what changed since another. This runs in the trainer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pedcc.errors import Conflict, Invalid, some
from pedcc.ml.arrays import Floats
from pedcc.ml.batches.pack import Sample
from pedcc.ml.training.networks import torch_threads
from pedcc.registry.catalogue import Version
from pedcc.registry.leases import Lease
from pedcc.registry.tasks import Account
from pedcc.schemas.predictions import Prediction, PredictQuery
from pedcc.schemas.reports import Changes
from pedcc.schemas.tasks import EvaluationQuery
from pedcc.services.answering import Answerer, Encoding
from pedcc.services.scoring import Verdict, basic_report, measured_rows, mistakes, score
from pedcc.services.snapshots import Snapshot, nothing_taught
from pedcc.services.trainer_protocol import Outcome
from pedcc.services.workbench import Batch, Tell, Workbench


class _Judge:
    """One version. A class that has been renamed since is right under either name."""

    def __init__(self, snapshot: Snapshot, names_now: Mapping[str, str], asked: EvaluationQuery) -> None:
        self._renamed = {label: names_now.get(kept.id, label) for label, kept in snapshot.description.classes.items()}
        self.labels = {*self._renamed, *self._renamed.values()}
        allowed = [label for label, now in self._renamed.items() if {label, now}.intersection(asked.classes)]
        query = PredictQuery(collection=asked.collection, scoring=asked.scoring, classes=allowed or asked.classes)
        self.answerer = Answerer(snapshot, query)

    def verdict(self, sample: Sample, answer: Prediction) -> Verdict:
        answered = sample.label if self._renamed[answer.label] == sample.label else answer.label
        return Verdict(sample.name, sample.label, answered, answer.confidence)


class _Judged(NamedTuple):
    verdicts: list[Verdict]  # by judge
    unknown: bool
    features: Floats  # of the first judge's first look, which every image gets


def evaluate(bench: Workbench, lease: Lease, asked: EvaluationQuery, tell: Tell) -> Outcome:
    latest = bench.backend.catalogue.latest(lease.collection)
    if latest is None or asked.version is None:
        raise nothing_taught(lease.collection)
    names_now = {stored.id: label for label, stored in bench.backend.catalogue.describe(latest).classes.items()}

    def judge(number: int) -> _Judge:
        return _Judge(bench.snapshot(Version(latest.collection_id, number)), names_now, asked)

    judges, warnings = [judge(asked.version)], bench.backend.tasks.get(lease.task_id).warnings
    if asked.against is not None:
        try:
            judges.append(judge(asked.against))
        except (Conflict, Invalid) as error:
            warnings.append(f"Version {asked.against} could not be compared: {error}")
    with bench.batch(lease, tell) as batch:
        judged = _judge_all(batch, judges)
    verdicts = [image.verdicts[0] for image in judged]
    labels = [verdict.label for verdict in verdicts]
    account = Account(len(judged), sorted(set(labels)), list(batch.manifest.skipped), warnings)
    if not judged:
        return Outcome(account, error=batch.nothing_usable())

    rows = measured_rows(labels) if lease.encoder else []
    features = np.array([image.features for image in judged])[rows]
    report = basic_report("evaluation", (), verdicts, features, [labels[row] for row in rows])
    report.unknown = sum(image.unknown for image in judged) if lease.encoder else None
    if asked.against is not None and len(judges) > 1:
        report.changes = _changes(asked.against, [image.verdicts[1] for image in judged], verdicts)
    if untaught := [label for label in account.classes if label not in judges[0].labels]:
        warnings.append(f"Version {asked.version} was never taught {some(untaught)}; those images count as wrong.")
    if len(batch.manifest.to_score()) < len(batch.manifest.samples):
        warnings.append("Only the validation and test folders were scored.")
    return Outcome(replace(account, report=report.model_dump()))


def _judge_all(batch: Batch, judges: list[_Judge]) -> list[_Judged]:
    ranges = [judge.answerer.pixel_range for judge in judges]

    def look(sample: Sample) -> _Judged:
        pixels = {ends: replace(batch, pixel_range=ends).pixels(sample) for ends in ranges}
        encodings = {ends: Encoding(batch.engine, pixels[ends](batch.engine.size)) for ends in ranges}
        answers = [j.answerer.from_features(encodings[r], pixels[r]) for j, r in zip(judges, ranges, strict=True)]
        features = encodings[ranges[0]]
        verdicts = [judge.verdict(sample, answer) for judge, answer in zip(judges, answers, strict=True)]
        return _Judged(verdicts, bool(answers[0].unknown), next(iter(features.encoded.values())))

    with torch_threads(1):  # images already run side by side
        return [judged for _, judged in batch.each(look, batch.manifest.to_score(), "scoring")]


def _changes(against: int, others: list[Verdict], verdicts: list[Verdict]) -> Changes:
    pairs = list(zip(others, verdicts, strict=True))
    return Changes(
        against=against,
        accuracy=score(others).accuracy or 0,
        fixed=mistakes([other for other, verdict in pairs if verdict.right]),
        broken=mistakes([verdict for other, verdict in pairs if other.right]),
    )
