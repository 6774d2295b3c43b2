"""Score a labelled batch against a version, and say what changed since another. This runs in the trainer."""

from dataclasses import replace

from pedcc.errors import Conflict, Invalid, some
from pedcc.ml.views import WHOLE
from pedcc.registry.catalogue import Version
from pedcc.registry.leases import Lease
from pedcc.registry.tasks import Account
from pedcc.schemas.predictions import PredictQuery
from pedcc.schemas.reports import Changes
from pedcc.schemas.tasks import EvaluationQuery, Progress
from pedcc.services.answering import Answerer
from pedcc.services.scoring import Verdict, basic_report, measured_rows, mistakes, score
from pedcc.services.snapshots import nothing_taught
from pedcc.services.trainer_protocol import Outcome
from pedcc.services.workbench import Tell, Workbench


def evaluate(bench: Workbench, lease: Lease, asked: EvaluationQuery, tell: Tell) -> Outcome:
    latest = bench.backend.catalogue.latest(lease.collection)
    if latest is None or asked.version is None:
        raise nothing_taught(lease.collection)
    names_now = {stored.id: label for label, stored in bench.backend.catalogue.describe(latest).classes.items()}
    with bench.batch(lease, tell) as batch:
        samples, images = batch.embed(batch.manifest.to_score())
        account = Account(len(samples), sorted(set(images.labels)), list(batch.manifest.skipped), [])
        if not samples:
            return Outcome(account, error=batch.nothing_usable())

        def judge(number: int) -> tuple[list[Verdict], int, set[str]]:
            """Each image's verdict, how many are unknown, and the labels that this version answers to."""
            snapshot = bench.snapshot(Version(latest.collection_id, number))
            # A class that has been renamed since is right under either name.
            renamed = {label: names_now.get(stored.id, label) for label, stored in snapshot.description.classes.items()}
            allowed = [label for label in renamed if {label, renamed[label]}.intersection(asked.classes)]
            answerer = Answerer(
                snapshot,
                PredictQuery(collection=lease.collection, scoring=asked.scoring, classes=allowed or asked.classes),
            )
            verdicts, unknown = [], 0
            for sample, features in zip(samples, images.features, strict=True):
                answer = answerer.from_features(features, batch.pixels(sample))
                answered = sample.label if renamed[answer.label] == sample.label else answer.label
                verdicts.append(Verdict(sample.name, sample.label, answered, answer.confidence))
                unknown += bool(answer.unknown)
                tell(Progress(stage=f"scoring version {number}", done=len(verdicts), total=len(samples)))
            return verdicts, unknown, {*renamed, *renamed.values()}

        verdicts, unknown, taught = judge(asked.version)
        rows = measured_rows(images.labels) if lease.encoder else []
        report = basic_report(
            "evaluation", (), verdicts, images.features[rows, WHOLE], [images.labels[row] for row in rows]
        )
        report.unknown = unknown if lease.encoder else None
        if asked.against is not None:
            try:
                report.changes = _changes(asked.against, judge(asked.against)[0], verdicts)
            except (Conflict, Invalid) as error:
                account.warnings.append(f"Version {asked.against} could not be compared: {error}")

    if untaught := [label for label in account.classes if label not in taught]:
        account.warnings.append(
            f"Version {asked.version} was never taught {some(untaught)}; those images count as wrong."
        )
    if len(batch.manifest.to_score()) < len(batch.manifest.samples):
        account.warnings.append("Only the validation and test folders were scored.")
    return Outcome(replace(account, report=report.model_dump()))


def _changes(against: int, others: list[Verdict], verdicts: list[Verdict]) -> Changes:
    pairs = list(zip(others, verdicts, strict=True))
    return Changes(
        against=against,
        accuracy=score(others).accuracy or 0,
        fixed=mistakes([other for other, verdict in pairs if verdict.right]),
        broken=mistakes([verdict for other, verdict in pairs if other.right]),
    )
