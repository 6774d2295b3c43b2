"""One attempt at a task that learns, from the stored upload to the stored expert. This runs in the trainer."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from pedcc.errors import Invalid
from pedcc.imaging.pixel_range import Extent, PixelRange, choose_pixel_range
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.experts.architectures import ARCHITECTURES
from pedcc.ml.hyperparameters import MOST_CORRECTIONS
from pedcc.ml.training.experts import Images, train_expert
from pedcc.ml.training.fitting import Step
from pedcc.ml.training.recipes import Recipe, recipe_for
from pedcc.registry.catalogue import Description
from pedcc.registry.leases import Lease
from pedcc.registry.publishing import NewExpert
from pedcc.registry.tasks import TaskSummary
from pedcc.schemas.tasks import Progress
from pedcc.services.tasks.admission import choose_recipe
from pedcc.services.tasks.protocol import Outcome
from pedcc.services.trainer.context import OnProgress, TrainerContext
from pedcc.services.trainer.task_report import Split, task_report
from pedcc.storage.files import StoredCheckpoints, save_artifact


def warm_up(context: TrainerContext) -> None:
    """Pay for loading the encoder and the optimiser before the first task does."""
    context.encoders.get(context.encoders.default)
    train_expert(
        Images(["a", "b"], np.ones((2, len(VIEWS), 2), np.float32)),
        recipe_for(epochs=2),
        device=context.encoders.device,
    )


def learn(context: TrainerContext, lease: Lease, on_progress: OnProgress) -> Outcome:
    backend, has_encoder = context.backend, lease.encoder is not None
    with context.batch(lease, on_progress) as batch:
        manifest, latest = batch.manifest, backend.catalogue.latest(lease.collection)
        pixel_range = backend.catalogue.describe(latest).settings.pixel_range if latest else None
        extents = batch.extents([sample for sample in manifest.samples if sample.split == "train"])
        if extents and not pixel_range and backend.catalogue.finds_pixel_range(lease.collection):
            pixel_range = choose_pixel_range(extents)
        batch = replace(batch, pixel_range=pixel_range)
        recipe = choose_recipe(lease.options, has_encoder, {sample.label for sample in manifest.samples})
        own = ARCHITECTURES.get(recipe.architecture)
        ordered = sorted(manifest.samples, key=lambda sample: (sample.label, sample.name))
        training, validation, test = (
            Split(
                *batch.encode(
                    [sample for sample in ordered if sample.split == split],
                    own.size if own else None,
                    mirror=recipe.mirror and not own and split == "train",
                )
            )
            for split in ("train", "validation", "test")
        )
        counts = Counter(training.images.labels)
        unlearned = sorted(manifest.offered.difference(counts))
        warnings = backend.tasks.get(lease.task_id).warnings + _range_warnings(extents, pixel_range)
        warnings += [f"The class {label!r} was not learned: it has no usable training image." for label in unlearned]
        summary = TaskSummary(counts.total(), sorted(counts), list(manifest.skipped), list(dict.fromkeys(warnings)))
        try:
            if not counts:
                raise Invalid(batch.nothing_usable())
            choose_recipe(lease.options, has_encoder, counts)  # fewer classes may have been readable than were sent
        except Invalid as error:
            return Outcome(summary, error=str(error))

        version = backend.catalogue.latest(lease.collection)
        described = version and backend.catalogue.describe(version).without(counts if lease.options.replace else ())
        before = context.pooled(version, described) if version and described else None
        corrected = _corrected(counts, described)
        expert, rounds = train_expert(
            training.images,
            recipe,
            corrected=corrected,
            validation=validation.images if validation.samples else None,
            device=context.encoders.device,
            on_step=lambda step: on_progress(_progress(step)),
            checkpoints=StoredCheckpoints(
                backend.store, lease.task_id, repr(corrected), backend.settings.checkpoint_seconds
            ),
        )
        report = task_report(batch, expert, before, training, validation, test, rounds)

    data = expert.to_bytes()
    published = NewExpert(
        architecture=expert.architecture,
        artifact=save_artifact(backend.store, lease.task_id, lease.attempt, data),
        size=len(data),
        settings=_settings(recipe, expert.network.centres.shape[1]) if expert.network else {},
        metrics=report.model_dump(include={"method", "images", "accuracy", "test"}),
        outputs=[(label, counts[label]) for label in expert.statistics.labels],
        pixel_range=pixel_range if extents else None,
    )
    return Outcome(replace(summary, report=report.model_dump()), published)


def _range_warnings(extents: list[Extent], pixel_range: PixelRange | None) -> list[str]:
    if not extents:
        return []
    low, high = np.median([extent[:2] for extent in extents], axis=0)
    black, white = pixel_range or (0, 2**16 - 1 if extents[0].whole else 1)
    if min(high, white) - max(low, black) >= max((white - black) / 16, (high - low) / 2) or low == high:
        return []
    used = "{:g} to {:g}".format(*pixel_range) if pixel_range else "their format's whole range"
    return [
        f"The collection reads deep images as {used}, so these come out flat or clipped. "
        "A pixel_range of {:g} to {:g} would suit them.".format(*choose_pixel_range(extents))
    ]


def _corrected(counts: Counter[str], before: Description | None) -> list[str]:
    """Corrections work through the gate, so a collection that scores without it trains on everything."""
    if not (before and before.encoder and before.settings.scoring == "gated"):
        return []
    known = {label for expert in before.experts.values() for label in expert.labels.values()}
    return [label for label in sorted(known) if 0 < counts[label] <= MOST_CORRECTIONS]


def _progress(step: Step) -> Progress:
    loss = float(step.loss)
    measures = {"loss": loss if np.isfinite(loss) else None, "seconds_left": round(step.seconds_left, 1)}
    return Progress(stage=step.phase, done=step.done, total=step.total, epoch=step.epoch, **measures)


def _settings(recipe: Recipe, dimension: int) -> dict[str, Any]:
    settings: dict[str, Any] = asdict(recipe) | {"dimension": dimension}
    schedule: dict[str, Any] = settings.pop("schedule")
    return settings | schedule
