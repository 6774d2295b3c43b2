"""Recognise the photos that release 0.1 learned when they are sent again, by the features that its experts kept."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from pedcc.arrays import Floats
from pedcc.ml.experts.expert import photos_in
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.same_photos import same_photos
from pedcc.ml.gate.statistics import positions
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

_MOST_KEPT = 2000  # photos whose features an expert kept. Of any others it has only each class's sum


def adopt_known(
    backend: Backend, lease: Lease, version: Version, encoding: Encoding, made: Plan, on_progress: OnProgress
) -> bool:
    """Return whether an old expert holds any of the plan's images without a record of that."""
    experts = summed_experts(backend.database, version.collection_id)
    if not (searched := [expert for expert in experts if made.new or expert.trained > _MOST_KEPT]):
        return False
    new, stored = [arrival.sent for arrival in made.new], StoredFeatures(backend.database, encoding)
    features = stored.of_images([image.image_id for image in new]) if new else np.empty(0)
    described, adoptions = backend.catalogue.describe(version).experts, list[Adoption]()
    for done, expert in enumerate(searched):
        on_progress(Progress(stage="comparing", done=done, total=len(searched)))
        with reading(expert.expert_id, expert.artifact) as key:
            search = _Search(expert, backend.artifact(key), new)
        labels = described[expert.expert_id].labels if expert.expert_id in described else {}
        held = [sent for sent, previous, _ in made.unchanged if previous and previous["expert_id"] != expert.expert_id]
        adoptions += search.in_sample(features)
        adoptions += search.by_label(labels)
        adoptions += search.by_sum(held, stored)
    if adoptions:
        adopt(backend.database, lease, encoding, experts, adoptions)
    return bool(adoptions)


class _Search:
    """For one expert's images among the new ones. Each step goes on with what the one before has left."""

    def __init__(self, expert: Summed, data: bytes, new: Sequence[Sent]) -> None:
        totals, probes, corrections = photos_in(data)
        self._expert_id, self._new, self._first_correction = expert.expert_id, new, len(probes.labels)
        self._sample = sample = Embeddings.joined([probes, corrections])
        self._outputs: list[int] = positions(sample.labels, totals.labels).tolist()
        self._totals, self._left, adopted = totals.features, Counter(expert.images), set(expert.adopted)
        self._awaited = [row for row, output in enumerate(self._outputs) if row not in adopted and self._left[output]]
        self._found = Counter[int]()  # in the sample, by output

    def in_sample(self, features: Floats) -> Iterator[Adoption]:
        matches = same_photos(features, self._sample.features[self._awaited])
        rows = {self._awaited[at]: self._new[new] for new, at in matches.items()}
        for row, sent in rows.items():
            yield Adoption(*sent[:2], self._expert_id, self._outputs[row], row, row >= self._first_correction)
        self._found.update(self._outputs[row] for row in rows)
        self._left -= self._found
        self._new = [sent for new, sent in enumerate(self._new) if new not in matches]
        self._awaited = [row for row in self._awaited if row not in rows]

    def by_label(self, labels: Mapping[int, str]) -> Iterator[Adoption]:
        """Where all of a class's sample has come again, so have its other images.

        So have those of a class that the sample missed, if most of the whole sample has come.
        """
        is_whole_folder, others = 2 * self._found.total() > len(self._outputs), _by_label(self._new)
        for output in self._beyond_the_sample():
            own = others[labels.get(output, "")]
            if (self._found[output] or is_whole_folder) and self._left[output] <= len(own):
                yield from self._taken(output, [own.pop() for _ in range(self._left[output])])
        self._new = [sent for own in others.values() for sent in own]

    def by_sum(self, held: Sequence[Sent], stored: StoredFeatures) -> Iterator[Adoption]:
        """A label's images are those that a class has left, if they are as many and add up to the same.

        The `held` ones count too: a task that sent only part of their class had to take them for new.
        """
        outputs = self._beyond_the_sample()
        sizes = {self._left[output] for output in outputs}
        if not (groups := [own for own in _by_label([*self._new, *held]).values() if len(own) in sizes]):
            return
        unsampled = self._totals.copy()
        np.subtract.at(unsampled, self._outputs, self._sample.features)
        sums = np.array([stored.of_images([sent.image_id for sent in own]).sum(axis=0) for own in groups])
        for group, at in same_photos(sums, unsampled[outputs]).items():
            if len(groups[group]) == self._left[outputs[at]]:
                yield from self._taken(outputs[at], groups[group])

    def _beyond_the_sample(self) -> list[int]:
        """The outputs that have images left, of which none is in the sample."""
        return sorted(self._left.keys() - {self._outputs[row] for row in self._awaited})

    def _taken(self, output: int, images: Iterable[Sent]) -> list[Adoption]:
        del self._left[output]
        return [Adoption(*sent[:2], self._expert_id, output, None) for sent in images]


def _by_label(images: Iterable[Sent]) -> defaultdict[str, list[Sent]]:
    found: defaultdict[str, list[Sent]] = defaultdict(list)
    for sent in images:
        found[sent.label].append(sent)
    return found
