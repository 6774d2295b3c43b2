"""One attempt at a task that learns, from the stored upload to the stored network. This runs in the trainer."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pedcc.datasets.pack import Sample
from pedcc.errors import Invalid
from pedcc.imaging.pixel_range import Extent, PixelRange, choose_pixel_range
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.hyperparameters import MOST_CORRECTIONS
from pedcc.ml.training.experts import Images, Trained, train_on
from pedcc.ml.training.recipes import Recipe, recipe_for
from pedcc.registry.catalogue import Setup, Version
from pedcc.registry.leases import Lease, Outdated
from pedcc.registry.planning import Lesson, Plan, plan_now
from pedcc.registry.publishing import Learned, NewNetwork
from pedcc.registry.records import image_id
from pedcc.registry.tables import CORRECTION
from pedcc.registry.tasks import TaskSummary
from pedcc.services.backend import Backend
from pedcc.services.tasks.admission import choose_recipe, lesson_of
from pedcc.services.tasks.protocol import Outcome
from pedcc.services.trainer.adoption import adopt_known
from pedcc.services.trainer.batch import Batch, OnProgress
from pedcc.services.trainer.context import TrainerContext
from pedcc.services.trainer.held_out import held_out
from pedcc.services.trainer.outlook import bank_after, outlook
from pedcc.services.trainer.recording import identify, record_images
from pedcc.services.trainer.task_report import copy_warnings, inspection_warnings, task_report
from pedcc.services.trainer.training import checkpoints_for, inputs_for, store_network, train
from pedcc.services.versions.image_sums import StoredFeatures


def warm_up(context: TrainerContext) -> None:
    """Pay for loading the encoder and the optimiser before the first task does."""
    context.encoders.get(context.encoders.default)
    images = Images(["a", "b"], np.ones((2, len(VIEWS), 2), np.float32))
    train_on(images, recipe_for(epochs=2), device=context.encoders.device)


def learn(context: TrainerContext, lease: Lease, on_progress: OnProgress) -> Outcome:
    backend = context.backend
    setup = backend.catalogue.setup(lease.collection) or Setup(lease.encoder, None, lease.keep_images)
    with context.batch(lease, setup.encoder, on_progress) as batch:
        batch, digests = identify(backend, lease.collection, setup, batch)
        training = {sample: digest for sample, digest in digests.items() if sample.split == "train"}
        extents = batch.extents([sample for sample in training if sample not in batch.elsewhere])
        if extents and not setup.pixel_range and setup.finds_pixel_range:
            setup = setup._replace(pixel_range=choose_pixel_range(extents))
        batch = replace(batch, pixel_range=setup.pixel_range, region=setup.region)
        for sample in record_images(backend, lease, setup, batch, training):
            del training[sample]

        classes = sorted({sample.label for sample in training})
        warnings = backend.tasks.get(lease.task_id).warnings + _range_warnings(extents, setup.pixel_range)
        scored = {sample.label for sample in digests if setup.normal and sample.split != "train"}  # untaught defects
        for label in sorted(batch.manifest.offered.difference(classes, scored)):
            warnings.append(f"The class {label!r} was not learned: it has no usable training image.")
        summary = TaskSummary(len(training), classes, list(batch.manifest.skipped), list(dict.fromkeys(warnings)))
        try:
            if not training:
                raise Invalid(batch.nothing_usable())
            recipe = choose_recipe(lease.options, setup.encoder is not None, classes)
        except Invalid as error:
            return Outcome(summary, error=str(error))

        lesson = lesson_of(lease.collection, batch.manifest, training, lease.options)
        version, made = _planned(backend, lease, setup, lesson, on_progress)
        samples = {image_id(lease.collection, digest): sample for sample, digest in training.items()}
        groups = {image: record.copy_group for image, record in backend.records.find(samples, setup.encoding).items()}
        if len(groups) < len(samples):
            raise Outdated
        bank = bank_after(backend, setup, version, made, groups) if version else None
        validation, test, copies = held_out(backend, lease.collection, setup, batch, digests, version, groups, bank)
        checking = inputs_for(batch, replace(recipe, mirror=False), validation.samples, validation.features)
        learned, trained = _train(context, lease, setup, batch, recipe, version, made, lesson, samples, checking)
        after = outlook(context, setup, version, made, learned, trained and trained.network, groups)
        report = task_report(backend, setup, batch, after, made, trained, samples, validation, test, bank)

    metrics = report.model_dump(include={"method", "images", "accuracy", "test"})
    warnings = list(dict.fromkeys(summary.warnings + copy_warnings(after, copies) + inspection_warnings(after, bank)))
    return Outcome(
        replace(summary, skipped=list(batch.manifest.skipped), warnings=warnings, report=report.model_dump()),
        replace(learned, metrics=metrics, pixel_range=setup.pixel_range if extents else None),
    )


def _planned(
    backend: Backend, lease: Lease, setup: Setup, lesson: Lesson, on_progress: OnProgress
) -> tuple[Version | None, Plan]:
    version, made = plan_now(backend.database, lease.collection, lesson, lease.turn)
    if version and setup.encoder and adopt_known(backend, lease, version, setup.encoding, made, on_progress):
        version, made = plan_now(backend.database, lease.collection, lesson, lease.turn)
    if version:
        now = backend.catalogue.describe(version)
        if now.encoding not in (setup.encoding, setup._replace(pixel_range=None).encoding):
            raise Outdated
    made.renews |= bool(made.arrivals and not setup.encoder)  # a network of its own needs all the classes to compare
    return version, made


def _train(
    context: TrainerContext,
    lease: Lease,
    setup: Setup,
    batch: Batch,
    recipe: Recipe,
    version: Version | None,
    made: Plan,
    lesson: Lesson,
    samples: Mapping[str, Sample],
    validation: Images,
) -> tuple[Learned, Trained | None]:
    arriving = {arrival.sent.image_id for arrival in made.arrivals}
    labels = {image: sample.label for image, sample in samples.items() if image in arriving}
    corrected = _corrected(context.backend, setup, version, made, labels.values())
    learned = Learned(lesson, setup.encoding, NewNetwork(), dict.fromkeys(labels, CORRECTION), made.renews)
    if not (taught := {image: label for image, label in labels.items() if label not in corrected}):
        return learned, None
    features = StoredFeatures(context.backend.database, setup.encoding).of_images(list(taught))
    images = inputs_for(batch, recipe, [samples[image] for image in taught], features)
    checkpoints = checkpoints_for(context, lease, (setup.encoding, taught))
    trained = train(context, batch, recipe, images, checkpoints, validation if validation.labels else None)
    network, outputs = store_network(context, lease, recipe, trained.network, taught)
    return replace(learned, network=network, outputs=learned.outputs | outputs), trained


def _corrected(
    backend: Backend, setup: Setup, version: Version | None, made: Plan, labels: Collection[str]
) -> set[str]:
    """The labels whose images are too few to train on, and are remembered. That works through the gate."""
    if not (version and setup.encoder) or (now := backend.catalogue.describe(version)).settings.scoring != "gated":
        return set()
    staying = now.image_counts()
    for row in made.leaving:
        if row["displaced_by"] is None:
            staying[made.labels[row["class_id"]]] -= row["images"]
    counts = Counter(labels).items()
    return {label for label, count in counts if count <= MOST_CORRECTIONS and staying[made.targets[label].label]}


def _range_warnings(extents: Sequence[Extent], pixel_range: PixelRange | None) -> list[str]:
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
