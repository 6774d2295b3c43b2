"""One attempt at a rebuild: encode the kept images anew, and train every expert again. This runs in the trainer.

It stores its work as it goes, so it can give way to a shorter task, and an attempt repeats little of the last.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pedcc.datasets.pack import Manifest
from pedcc.ml.encoders.spec import short_name, spec_from_json
from pedcc.ml.experts.expert import network_in, network_to_bytes
from pedcc.ml.training.recipes import Recipe
from pedcc.registry.announcements import announce, is_awaited
from pedcc.registry.catalogue import StoredExpert
from pedcc.registry.editing import Pin
from pedcc.registry.features import Encoding
from pedcc.registry.leases import Lease
from pedcc.registry.publishing import NewNetwork
from pedcc.registry.rebuilding import Material, Rebuilt, Retrained, materials, recipes
from pedcc.registry.tables import CORRECTION
from pedcc.registry.tasks import TaskSummary
from pedcc.schemas.tasks import Progress
from pedcc.services.backend import Backend
from pedcc.services.tasks.admission import choose_recipe
from pedcc.services.tasks.protocol import Outcome
from pedcc.services.trainer.batch import Batch, OnProgress
from pedcc.services.trainer.context import TrainerContext
from pedcc.services.trainer.kept_images import encode_kept, from_store
from pedcc.services.trainer.training import checkpoints_for, inputs_for, store_network, train
from pedcc.services.versions.banks import good_examples
from pedcc.services.versions.image_sums import StoredFeatures
from pedcc.services.versions.snapshots import nothing_taught
from pedcc.services.versions.sums_cache import load_bank

_LONGEST_WAIT = 600  # seconds, for a gateway to load the new encoder


def rebuild(context: TrainerContext, lease: Lease, on_progress: OnProgress) -> Outcome:
    change = f"Rebuilt on the encoder {short_name(spec_from_json(lease.encoder))}."
    return rebuild_on(context, lease, lease.encoder, change, on_progress)


def rebuild_on(
    context: TrainerContext, lease: Lease, stored_encoder: Pin, change: str, on_progress: OnProgress
) -> Outcome:
    backend = context.backend
    if (version := backend.catalogue.latest(lease.collection)) is None:
        raise nothing_taught(lease.collection)
    described = backend.catalogue.describe(version)
    settings = described.settings.model_copy(update=lease.rebuild.settings() if lease.rebuild else None)
    then = replace(described, encoder=stored_encoder, settings=settings)
    encoding = then.encoding
    encoder = context.encoder(stored_encoder, on_progress)
    if encoding.encoder != described.encoding.encoder:
        announce(backend.database, lease, stored_encoder)
    batch = Batch(Manifest(), None, context.decoder, encoder, lambda _: None, settings.pixel_range, settings.region)
    # Displaced images too, since an undo may bring them back.
    encode_kept(
        backend, lease, batch, encoding, materials(backend.database, version.collection_id, encoding), on_progress
    )

    by_expert: defaultdict[str, list[Material]] = defaultdict(list)
    for material in materials(backend.database, version.collection_id, encoding):
        if material.counts and material.encoded and material.output != CORRECTION:
            by_expert[material.expert_id].append(material)
    asked, experts = recipes(backend.database, version.collection_id), dict[str, Retrained | None]()
    for done, (expert_id, own) in enumerate(by_expert.items()):
        recipe, stored = choose_recipe(asked[expert_id], bool(stored_encoder), ()), described.experts.get(expert_id)
        if stored and settings == described.settings and _is_current(stored, recipe, own):
            experts[expert_id] = None
        else:
            progress = Progress(
                stage="training the experts" if lease.tune else "training", done=done, total=len(by_expert)
            )
            working = replace(batch, on_progress=partial(_instead, on_progress, progress))
            experts[expert_id] = _retrained(context, lease, working, recipe, encoding, own)
    labelled_by = {str(material.image_id): material.task_id for own in by_expert.values() for material in own}
    encoded = {
        material.image_id
        for material in materials(backend.database, version.collection_id, encoding)
        if material.encoded
    }
    good = [example for example in good_examples(backend.database, version, then) if example.image_id in encoded]
    load_bank(backend, version.collection_id, then, good)  # so that no prediction waits for it
    _await_gateways(backend, lease, on_progress)
    rebuilt = Rebuilt(change, stored_encoder, encoding, experts, labelled_by)
    return Outcome(TaskSummary(0, sorted(described.classes), [], []), rebuilt=rebuilt)


def _await_gateways(backend: Backend, lease: Lease, on_progress: OnProgress) -> None:
    give_up = time.monotonic() + _LONGEST_WAIT
    while is_awaited(backend.database, lease) and time.monotonic() < give_up:
        on_progress(Progress(stage="waiting for the gateways", done=0, total=0))
        backend.leases.give_way(lease)
        time.sleep(0.2)


def _is_current(stored: StoredExpert, recipe: Recipe, own: Sequence[Material]) -> bool:
    """A network of its own does not depend on the encoder. It stays if it has just the images that it learned."""
    outputs = Counter(material.output for material in own)
    return (
        bool(stored.side) and stored.architecture == recipe.architecture and outputs == dict(enumerate(stored.trained))
    )


def _retrained(
    context: TrainerContext, lease: Lease, batch: Batch, recipe: Recipe, encoding: Encoding, own: list[Material]
) -> Retrained:
    backend, labels = context.backend, {str(material.image_id): material.class_id for material in own}
    if not batch.encoder.dimension and len(set(labels.values())) == 1:  # it would claim every image
        return Retrained(NewNetwork(), {})
    checkpoints = checkpoints_for(context, lease, (encoding, labels))
    if finished := checkpoints.load("finished"):
        return Retrained(*store_network(context, lease, recipe, network_in(finished), labels))
    files, samples = from_store(backend, batch, own)
    features = StoredFeatures(backend.database, encoding).of_images(list(labels))
    network = train(context, batch, recipe, inputs_for(files, recipe, samples, features), checkpoints).network
    checkpoints.save("finished", network_to_bytes(network))
    backend.leases.give_way(lease)
    return Retrained(*store_network(context, lease, recipe, network, labels))


def _instead(on_progress: OnProgress, overall: Progress, _: Progress) -> None:
    on_progress(overall)
