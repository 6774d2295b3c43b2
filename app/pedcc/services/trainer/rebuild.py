"""One attempt at a rebuild: encode the kept images anew, and train every expert again. This runs in the trainer.

It stores its work as it goes, so it can give way to a shorter task, and an attempt repeats little of the last.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pedcc.datasets.pack import Manifest, Sample
from pedcc.errors import Invalid
from pedcc.ml.encoders.spec import short_name, spec_from_json
from pedcc.ml.experts.expert import network_in, network_to_bytes
from pedcc.ml.training.recipes import Recipe
from pedcc.registry.catalogue import StoredExpert
from pedcc.registry.database import in_chunks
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
from pedcc.services.trainer.recording import features_row
from pedcc.services.trainer.training import checkpoints_for, inputs_for, store_network, train
from pedcc.services.versions.image_sums import StoredFeatures
from pedcc.services.versions.snapshots import nothing_taught
from pedcc.storage.images import file_key, load_image

_STEP = 100  # images between two chances for another task


def rebuild(context: TrainerContext, lease: Lease, on_progress: OnProgress) -> Outcome:
    backend = context.backend
    version = backend.catalogue.latest(lease.collection)
    if version is None or lease.rebuild is None:
        raise nothing_taught(lease.collection)
    described = backend.catalogue.describe(version)
    pixel_range = lease.rebuild.pixel_range or described.settings.pixel_range
    encoding = Encoding.of(lease.encoder, pixel_range)
    encoder = context.encoder(lease.encoder, on_progress)
    batch = Batch(Manifest(), None, context.decoder, encoder, lambda _: None, pixel_range)
    _encode(backend, lease, batch, encoding, materials(backend.database, version.collection_id, encoding), on_progress)

    by_expert: defaultdict[str, list[Material]] = defaultdict(list)
    for material in materials(backend.database, version.collection_id, encoding):
        if material.counts and material.encoded and material.output != CORRECTION:
            by_expert[material.expert_id].append(material)
    asked, experts = recipes(backend.database, version.collection_id), dict[str, Retrained | None]()
    for done, (expert_id, own) in enumerate(by_expert.items()):
        recipe, stored = choose_recipe(asked[expert_id], bool(lease.encoder), ()), described.experts.get(expert_id)
        if stored and pixel_range == described.settings.pixel_range and _is_current(stored, recipe, own):
            experts[expert_id] = None
        else:
            progress = Progress(stage="training", done=done, total=len(by_expert))
            working = replace(batch, on_progress=partial(_instead, on_progress, progress))
            experts[expert_id] = _retrained(context, lease, working, recipe, encoding, own)
    labelled_by = {str(material.image_id): material.task_id for own in by_expert.values() for material in own}
    return Outcome(
        TaskSummary(0, sorted(described.classes), [], []),
        rebuilt=Rebuilt(short_name(spec_from_json(lease.encoder)), encoding, experts, labelled_by),
    )


def _encode(
    backend: Backend, lease: Lease, batch: Batch, encoding: Encoding, found: list[Material], on_progress: OnProgress
) -> None:
    """Displaced images too, since an undo may bring them back."""
    kept = {material.image_id: material for material in found if material.folder}
    waiting = [material for material in kept.values() if not material.encoded]
    backend.records.expect(lease)
    for step, chunk in enumerate(in_chunks(waiting, _STEP)):
        on_progress(Progress(stage="embedding", done=len(kept) - len(waiting) + step * _STEP, total=len(kept)))
        files, samples = _from_store(backend, batch, chunk)
        rows = [
            features_row(sample.name, encoded, encoding) for sample, encoded in files.each(files.encode, samples, "")
        ]
        for name, reason in batch.manifest.skipped:
            raise Invalid(f"The kept image {name} cannot be read. {reason} Purge it, and try again.")
        backend.records.add_features(lease, rows)
        backend.leases.give_way()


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
    if not lease.encoder and len(set(labels.values())) == 1:  # it would claim every image
        return Retrained(NewNetwork(), {})
    checkpoints = checkpoints_for(context, lease, (encoding, labels))
    if finished := checkpoints.load("finished"):
        return Retrained(*store_network(context, lease, recipe, network_in(finished), labels))
    files, samples = _from_store(backend, batch, own)
    features = StoredFeatures(backend.database, encoding).of_images(list(labels))
    network = train(context, batch, recipe, inputs_for(files, recipe, samples, features), checkpoints).network
    checkpoints.save("finished", network_to_bytes(network))
    backend.leases.give_way()
    return Retrained(*store_network(context, lease, recipe, network, labels))


def _from_store(backend: Backend, batch: Batch, chosen: Sequence[Material]) -> tuple[Batch, list[Sample]]:
    """As samples that are named by image id, and labelled by class id."""

    def read(material: Material) -> bytes:
        if not (material.folder and material.digest):
            raise Invalid("Its file was not kept.")
        return load_image(backend.store, file_key(material.folder, material.digest))

    files = {Sample(str(m.image_id), m.class_id, "train", 0, 0): partial(read, m) for m in chosen}
    return replace(batch, elsewhere=files), list(files)


def _instead(on_progress: OnProgress, overall: Progress, _: Progress) -> None:
    on_progress(overall)
