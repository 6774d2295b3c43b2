"""One attempt at a task that learns, from the stored upload to the stored expert. This runs in the trainer."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from pedcc.errors import Invalid
from pedcc.ml.architectures import ARCHITECTURES
from pedcc.ml.training.experts import Images, train_expert
from pedcc.ml.training.fitting import Step
from pedcc.ml.training.recipes import Recipe, recipe_for
from pedcc.ml.views import VIEWS
from pedcc.registry.leases import Lease
from pedcc.registry.publishing import NewExpert
from pedcc.registry.tasks import Account
from pedcc.schemas.tasks import Progress
from pedcc.services.admission import choose_recipe
from pedcc.services.snapshots import Snapshot
from pedcc.services.task_report import Split, task_report
from pedcc.services.trainer_protocol import Outcome
from pedcc.services.workbench import Tell, Workbench
from pedcc.storage.files import StoredCheckpoints, save_artifact

MOST_CORRECTIONS = 4  # images of an existing class; with so few, a network would learn nothing


def warm_up(bench: Workbench) -> None:
    """Pay for loading the encoder and the optimiser before the first task does."""
    bench.encoders.engine(bench.encoders.default)
    train_expert(
        Images(["a", "b"], np.ones((2, len(VIEWS), 2), np.float32)), recipe_for(epochs=2), device=bench.encoders.device
    )


def learn(bench: Workbench, lease: Lease, tell: Tell) -> Outcome:
    backend, has_encoder = bench.backend, lease.encoder is not None
    with bench.batch(lease, tell) as batch:
        manifest = batch.manifest
        recipe = choose_recipe(lease.options, has_encoder, {sample.label for sample in manifest.samples})
        own = ARCHITECTURES.get(recipe.architecture)
        ordered = sorted(manifest.samples, key=lambda sample: (sample.label, sample.name))
        training, validation, test = (
            Split(
                *batch.embed(
                    [sample for sample in ordered if sample.split == split],
                    own.size if own else None,
                    mirror=recipe.mirror and not own and split == "train",
                )
            )
            for split in ("train", "validation", "test")
        )
        counts = Counter(training.images.labels)
        unlearned = sorted(manifest.offered.difference(counts))
        warnings = [f"The class {label!r} was not learned: it has no usable training image." for label in unlearned]
        account = Account(counts.total(), sorted(counts), list(manifest.skipped), warnings)
        try:
            if not counts:
                raise Invalid(batch.nothing_usable())
            choose_recipe(lease.options, has_encoder, counts)  # fewer classes may have been readable than were sent
        except Invalid as error:
            return Outcome(account, error=str(error))

        version = backend.catalogue.latest(lease.collection)
        before = version and bench.snapshot(version, without=counts if lease.options.replace else ())
        corrected = _corrected(counts, before)
        expert, rounds = train_expert(
            training.images,
            recipe,
            corrected=corrected,
            validation=validation.images if validation.samples else None,
            device=bench.encoders.device,
            on_step=lambda step: tell(_progress(step)),
            checkpoints=StoredCheckpoints(
                backend.store, lease.task_id, repr(corrected), backend.settings.checkpoint_seconds
            ),
        )
        report = task_report(batch, expert, before.ensemble if before else None, training, validation, test, rounds)

    data = expert.to_bytes()
    published = NewExpert(
        architecture=expert.architecture,
        artifact=save_artifact(backend.store, lease.task_id, lease.attempt, data),
        size=len(data),
        settings=_settings(recipe, expert.network.centres.shape[1]) if expert.network else {},
        metrics=report.model_dump(include={"method", "images", "accuracy", "test"}),
        outputs=[(label, counts[label]) for label in expert.statistics.labels],
    )
    return Outcome(replace(account, report=report.model_dump()), published)


def _corrected(counts: Counter[str], before: Snapshot | None) -> list[str]:
    """Corrections work through the gate, so a collection that scores without it trains on everything."""
    if not (
        before and before.ensemble and before.description.encoder and before.description.settings.scoring == "gated"
    ):
        return []
    return [label for label in before.ensemble.labels if 0 < counts[label] <= MOST_CORRECTIONS]


def _progress(step: Step) -> Progress:
    loss = float(step.loss)
    measures = {"loss": loss if np.isfinite(loss) else None, "seconds_left": round(step.seconds_left, 1)}
    return Progress(stage=step.phase, done=step.done, total=step.total, epoch=step.epoch, **measures)


def _settings(recipe: Recipe, dimension: int) -> dict[str, Any]:
    settings: dict[str, Any] = asdict(recipe) | {"dimension": dimension}
    schedule: dict[str, Any] = settings.pop("schedule")
    return settings | schedule
