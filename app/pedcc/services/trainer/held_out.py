"""A task's validation and test images, without those that would flatter its scores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats
from pedcc.datasets.pack import Sample
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.inspection.memory_bank import score_of
from pedcc.ml.inspection.patches import patches_from_bytes
from pedcc.registry.catalogue import Setup, Version
from pedcc.registry.examples import Examples
from pedcc.registry.records import image_id
from pedcc.services.backend import Backend
from pedcc.services.trainer.batch import Batch, Encoded
from pedcc.services.trainer.recording import find_copies
from pedcc.services.versions.banks import Bank


class Split(NamedTuple):
    samples: list[Sample]
    features: Floats  # [N, views, D]
    anomalies: Sequence[float] = ()  # the scores, in an inspection collection


def held_out(
    backend: Backend,
    collection: str,
    setup: Setup,
    batch: Batch,
    digests: Mapping[Sample, str],
    version: Version | None,
    taught_groups: Mapping[str, str],
    bank: Bank | None,
) -> tuple[Split, Split, int]:
    """Validation, test, and how many were left out as near copies of a taught image or of one another."""
    anomalies: dict[Sample, float] = {}

    def encode(sample: Sample) -> Encoded:
        found = batch.encode(sample)
        if bank and found.patches:
            anomalies[sample] = score_of(bank.memory.distances(patches_from_bytes(found.patches)))
        return found._replace(patches=None)

    encoded = dict(batch.each(encode, [sample for sample in digests if sample.split != "train"], "embedding"))
    features = np.array([found.features for found in encoded.values()], np.float32)
    features = features.reshape(len(encoded), len(VIEWS), batch.encoder.dimension)
    ids, sketches = [image_id(collection, digests[s]) for s in encoded], [found.sketch for found in encoded.values()]
    firsts = find_copies(backend, collection, setup.encoding, ids, sketches, features) if encoded else []
    counting = Examples(backend.database).in_groups(version, set(filter(None, firsts))) if version else []
    taught = {*taught_groups.values(), *(example.copy_group for example in counting)}
    rows, seen = dict[Sample, int](), set[tuple[str, str, str]]()
    for row, (sample, group) in enumerate(zip(encoded, firsts, strict=True)):
        if group not in taught and (photo := (group or ids[row], sample.label, sample.split)) not in seen:
            seen.add(photo)
            rows[sample] = row

    def split(name: str) -> Split:
        own = [sample for sample in rows if sample.split == name]
        return Split(own, features[[rows[sample] for sample in own]], [anomalies[sample] for sample in own if bank])

    return split("validation"), split("test"), len(encoded) - len(rows)
