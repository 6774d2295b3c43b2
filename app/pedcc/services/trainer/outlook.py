"""The collection as it will be once a task is published, so that the task's report can be part of the commit."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from pedcc.ml.experts.networks import Network
from pedcc.ml.experts.pooled import Pooled
from pedcc.registry.catalogue import Description, Output, Setup, StoredClass, StoredExpert, Version
from pedcc.registry.examples import Example, Examples
from pedcc.registry.features import gives_patches
from pedcc.registry.planning import Plan
from pedcc.registry.publishing import Learned
from pedcc.registry.tables import UNTRAINED
from pedcc.schemas.catalogue import CollectionSettings
from pedcc.services.backend import Backend
from pedcc.services.trainer.context import TrainerContext
from pedcc.services.versions.banks import Bank, good_examples
from pedcc.services.versions.image_sums import ImageSums, Photo, StoredFeatures, photos_of
from pedcc.services.versions.snapshots import Sums, assemble, networks_of, sampled, twins
from pedcc.services.versions.sums_cache import load_bank

_NEW = "new"  # in place of the id that the expert will get


class Outlook(NamedTuple):
    pooled: Pooled | None
    photos: list[Photo]  # those that hold the task's images
    labels: dict[str, str]  # by class id
    images: Counter[str]  # by label
    twins: dict[str, str]
    description: Description


def outlook(
    context: TrainerContext,
    setup: Setup,
    version: Version | None,
    made: Plan,
    learned: Learned,
    network: Network | None,
    copy_groups: Mapping[str, str],
) -> Outlook:
    """`copy_groups` has that of every image that was sent."""
    database, settings = context.backend.database, CollectionSettings()
    now = context.backend.catalogue.describe(version) if version else Description(setup.encoder, settings, {}, {})
    now = _in_range(now, setup)
    class_ids = {label: target.class_id or f"{_NEW} {label}" for label, target in made.targets.items()}
    arriving = [
        Example(image, copy_groups[image], class_ids[label], _NEW, learned.outputs.get(image, UNTRAINED))
        for (image, _, label), _, _ in made.arrivals
    ]
    labels = made.labels | {class_ids[label]: to.label for label, to in made.targets.items() if not to.deleted}
    then = _described(now, made, learned, arriving, labels)

    groups = {*copy_groups.values(), *(row["copy_group"] for row in made.leaving if row["copy_group"])}
    gone = {*(row["image_id"] for row in made.leaving), *(example.image_id for example in arriving)}
    before = Examples(database).in_groups(version, groups) if version else []
    after = [example for example in before if example.image_id not in gone] + arriving
    images, experts = context.sums(version, now, then) if version else (ImageSums(0, setup.encoding, 0), None)
    features = StoredFeatures(database, setup.encoding)
    sums = Sums(images.changed(before, after, features), experts)
    sample = {*(sampled(database, version, now).difference(before) if version else ()), *after}
    own = {learned.network.artifact or "": network} if network else {}
    pooled = assemble(then, sums, networks_of(then, context.backend.artifact, own), sample, features)
    photos = [photo for photo in photos_of(after) if any(example.image_id in copy_groups for example in photo)]
    found = twins(pooled.statistics, sums, labels) if pooled else {}
    return Outlook(pooled, photos, labels, then.image_counts(), found, then)


def bank_after(
    backend: Backend, setup: Setup, version: Version, made: Plan, copy_groups: Mapping[str, str]
) -> Bank | None:
    """None unless it is an inspection collection, and will have enough good parts."""
    if not (setup.normal and gives_patches(setup.encoder)):
        return None
    now = _in_range(backend.catalogue.describe(version), setup)
    gone = {*(row["image_id"] for row in made.leaving), *(arrival.sent.image_id for arrival in made.arrivals)}
    good = [example for example in good_examples(backend.database, version, now) if example.image_id not in gone]
    good += [
        Example(image, copy_groups[image], "", _NEW, UNTRAINED)
        for (image, _, label), _, displaced_by in made.arrivals
        if made.targets[label].label == now.settings.normal and not displaced_by
    ]
    return load_bank(backend, version.collection_id, now, good)


def _in_range(now: Description, setup: Setup) -> Description:
    """The task may be the one that sets the pixel range."""
    return replace(now, settings=now.settings.model_copy(update={"pixel_range": setup.pixel_range}))


def _described(
    now: Description, made: Plan, learned: Learned, arriving: Collection[Example], labels: Mapping[str, str]
) -> Description:
    losses, unsummed = Counter[tuple[str, int, str]](), set[tuple[str, int]]()
    for row in made.leaving:
        if row["displaced_by"] is None:
            losses[row["expert_id"], row["output"], labels[row["class_id"]]] += row["images"]
            if row["image_id"] is None:
                unsummed.add((row["expert_id"], row["output"]))
    experts = {}
    for expert_id, stored in now.experts.items():
        outputs = [held._replace(images=held.images - losses[expert_id, *held[:2]]) for held in stored.outputs]
        summed = stored.summed and frozenset(at for at in stored.summed if (expert_id, at) not in unsummed)
        if outputs := [held for held in outputs if held.images]:
            experts[expert_id] = stored._replace(outputs=outputs, summed=summed)
    gains, new = Counter((example.output, labels[example.class_id]) for example in arriving), learned.network
    outputs = [Output(*key, images) for key, images in gains.items()]
    experts[_NEW] = StoredExpert(new.artifact, False, new.architecture, new.side, new.trained, outputs)
    return replace(now, experts=experts, classes={label: StoredClass(id_, {}) for id_, label in labels.items()})
