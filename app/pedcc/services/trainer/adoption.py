"""Recognise the photos that release 0.1 learned when they are sent again, by the features that its experts kept."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pedcc.arrays import Floats
from pedcc.ml.experts.expert import photos_in
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.same_photos import same_photos
from pedcc.registry.adopting import Adoption, Summed, adopt, summed_experts
from pedcc.registry.catalogue import Version
from pedcc.registry.features import Encoding
from pedcc.registry.leases import Lease
from pedcc.registry.planning import Plan, Sent
from pedcc.schemas.tasks import Progress
from pedcc.services.backend import Backend
from pedcc.services.trainer.batch import OnProgress
from pedcc.services.versions.expert_sums import reading
from pedcc.services.versions.image_sums import StoredFeatures


def adopt_known(
    backend: Backend, lease: Lease, version: Version, encoding: Encoding, made: Plan, on_progress: OnProgress
) -> bool:
    """Return whether any of the plan's new images was not new after all."""
    sent = [arrival.sent for arrival in made.new]
    if not (experts := summed_experts(backend.database, version.collection_id) if sent else []):
        return False
    features = StoredFeatures(backend.database, encoding).of_images([image.image_id for image in sent])
    described, adoptions = backend.catalogue.describe(version).experts, list[Adoption]()
    for done, expert in enumerate(experts):
        on_progress(Progress(stage="comparing", done=done, total=len(experts)))
        with reading(expert.expert_id, expert.artifact) as key:
            data = backend.artifact(key)
        labels = described[expert.expert_id].labels if expert.expert_id in described else {}
        adoptions += _recognised(expert, data, labels, sent, features)
    if adoptions:
        adopt(backend.database, lease, encoding, experts, adoptions)
    return bool(adoptions)


def _recognised(
    expert: Summed, data: bytes, labels: Mapping[int, str], sent: Sequence[Sent], features: Floats
) -> Iterator[Adoption]:
    own_labels, probes, corrections = photos_in(data)
    photos, adopted = Embeddings.joined([probes, corrections]), set(expert.adopted)
    positions = {label: position for position, label in enumerate(own_labels)}
    outputs = [positions[label] for label in photos.labels]
    open_rows = [row for row, output in enumerate(outputs) if row not in adopted and output in expert.images]
    matches = {new: open_rows[row] for new, row in same_photos(features, photos.features[open_rows]).items()}
    for new, row in matches.items():
        yield Adoption(*sent[new][:2], expert.expert_id, outputs[row], row, row >= len(probes.labels))

    # A large expert kept only a sample. Where all of a class's sample has come again, so have its other images.
    sampled, found = Counter(outputs[row] for row in open_rows), Counter(outputs[row] for row in matches.values())
    unmatched: dict[str, list[Sent]] = {}
    for new, image in enumerate(sent):
        if new not in matches:
            unmatched.setdefault(image.label, []).append(image)
    for output, count in found.items():
        rest, others = expert.images[output] - count, unmatched.get(labels.get(output, ""), [])
        if count == sampled[output] and rest <= len(others):
            yield from (Adoption(*others.pop()[:2], expert.expert_id, output, None) for _ in range(rest))
