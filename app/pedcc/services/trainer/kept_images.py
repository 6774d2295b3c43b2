"""Read a collection's kept images from the store, and give them features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pedcc.datasets.pack import Sample
from pedcc.errors import Invalid
from pedcc.registry.database import in_chunks
from pedcc.registry.features import Encoding
from pedcc.registry.leases import Lease
from pedcc.registry.rebuilding import Material
from pedcc.schemas.tasks import Progress
from pedcc.services.backend import Backend
from pedcc.services.trainer.batch import Batch, OnProgress
from pedcc.services.trainer.recording import features_row
from pedcc.storage.images import file_key, load_image

_STEP = 50  # images between two chances for another task


def from_store(backend: Backend, batch: Batch, chosen: Sequence[Material]) -> tuple[Batch, list[Sample]]:
    """As samples that are named by image id, and labelled by class id."""

    def read(material: Material) -> bytes:
        if not (material.folder and material.digest):
            raise Invalid("Its file was not kept.")
        return load_image(backend.store, file_key(material.folder, material.digest))

    files = {Sample(str(m.image_id), m.class_id, "train", 0, 0): partial(read, m) for m in chosen}
    return replace(batch, elsewhere=files), list(files)


def require_all_read(batch: Batch) -> None:
    for name, reason in batch.manifest.skipped:
        raise Invalid(f"The kept image {name} cannot be read. {reason} Purge it, and try again.")


def encode_kept(
    backend: Backend, lease: Lease, batch: Batch, encoding: Encoding, found: list[Material], on_progress: OnProgress
) -> None:
    """Those of them that have no features in this encoding yet."""
    kept = {material.image_id: material for material in found if material.folder}
    waiting = [material for material in kept.values() if not material.encoded]
    backend.records.expect(lease)
    for step, chunk in enumerate(in_chunks(waiting, _STEP)):
        on_progress(Progress(stage="embedding", done=len(kept) - len(waiting) + step * _STEP, total=len(kept)))
        files, samples = from_store(backend, batch, chunk)
        rows = [
            features_row(sample.name, encoded, encoding) for sample, encoded in files.each(files.encode, samples, "")
        ]
        require_all_read(batch)
        backend.records.add_features(lease, rows)
        backend.leases.give_way(lease)
