"""An immutable view of one version of a collection, built from the registry and the store."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from pedcc.errors import Conflict, Damaged, NotFound
from pedcc.ml.encoders.spec import spec_from_json, tolerance_of
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.networks import LazyNetwork, Network
from pedcc.ml.experts.pooled import EnsembleMember, Pooled
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import Statistics, pool
from pedcc.ml.hyperparameters import CALIBRATION_SAMPLE, OWN_NETWORK_CHANGES
from pedcc.ml.inspection.inspector import Inspector
from pedcc.registry.catalogue import Catalogue, Description, Version
from pedcc.registry.database import Database
from pedcc.registry.examples import Example, Examples
from pedcc.registry.leases import Outdated
from pedcc.registry.tables import CORRECTION
from pedcc.services.versions.banks import Bank, bank_of, good_examples, inspector_of
from pedcc.services.versions.expert_sums import (
    PooledExperts,
    ReadArtifact,
    needs_purged,
    network_of,
    old_experts,
    pool_experts,
)
from pedcc.services.versions.image_sums import ImageSums, StoredFeatures, photos_of, sum_images
from pedcc.services.versions.predictions import Predictions


class Sums(NamedTuple):
    """What need not be read again."""

    images: ImageSums | None = None
    experts: PooledExperts | None = None


@dataclass(frozen=True)
class Snapshot:
    version: Version
    description: Description
    ensemble: Ensemble | None  # None while there is no expert
    networks: Mapping[str, Network] = field(default_factory=dict)  # by artifact. They are read on first use
    base: Sums = field(default_factory=Sums)  # for the next version to build on. Answering does not need it
    bank: Bank | None = None  # of an inspection collection that has good parts

    @cached_property
    def inspector(self) -> Inspector | None:
        return inspector_of(self.bank, self.description, self.ensemble.labels) if self.ensemble else None

    @cached_property
    def predictions(self) -> Predictions:
        labels, described = self.ensemble.labels if self.ensemble else (), self.description
        return Predictions(self.version.number, labels, described.classes, described.settings.accept_above)

    def unread(self) -> list[LazyNetwork]:
        networks = (member.network for member in self.ensemble.members) if self.ensemble else ()
        return [network for network in networks if isinstance(network, LazyNetwork) and not network.is_read]


def nothing_taught(collection: str) -> Conflict:
    return Conflict(f"The collection {collection!r} has no expert yet. Teach it first: POST /tasks, or `pedcc learn`.")


@contextmanager
def moving_on(catalogue: Catalogue, collection: str, version: Version | None = None) -> Iterator[None]:
    """Raise `Outdated` if something is missing and the collection has changed, as after a purge or a deletion."""
    version = version or catalogue.latest(collection)
    try:
        yield
    except Damaged, Conflict, NotFound:
        if catalogue.latest(collection) != version:
            raise Outdated from None
        raise


def build_snapshot(
    database: Database,
    read: ReadArtifact,
    version: Version,
    description: Description,
    base: Sums | None = None,
    networks: Mapping[str, Network] | None = None,
    bank: Bank | None = None,
) -> Snapshot:
    """`base` and `bank` must suit the version. `networks` are those of an earlier snapshot."""
    base, networks = base or Sums(), networks_of(description, read, networks or {})
    sums = Sums(
        sum_images(database, version, description, base.images),
        pool_experts(old_experts(description), read, base.experts),
    )
    features = StoredFeatures(database, description.encoding)
    pooled = assemble(description, sums, networks, sampled(database, version, description), features)
    ensemble = Ensemble(pooled, tolerance_of(description.encoder)) if pooled else None
    bank = bank or bank_of(database, description, good_examples(database, version, description))
    return Snapshot(version, description, ensemble, networks, sums, bank)


def networks_of(description: Description, read: ReadArtifact, known: Mapping[str, Network]) -> dict[str, Network]:
    networks: dict[str, Network] = {}
    for expert_id, stored in description.experts.items():
        if stored.purged:
            raise needs_purged(expert_id)
        if stored.artifact and stored.summed is None:
            load = partial(network_of, expert_id, stored.artifact, read)
            networks[stored.artifact] = known.get(stored.artifact) or LazyNetwork(
                stored.architecture, stored.side, load
            )
    return networks


def sampled(database: Database, version: Version, description: Description) -> set[Example]:
    """The examples whose own features are needed beside the sums: a fair sample, and the corrections."""
    examples, experts = Examples(database), description.experts.items()
    correcting = [name for name, stored in experts if any(held.output == CORRECTION for held in stored.outputs)]
    return {*next(examples.in_batches(version, CALIBRATION_SAMPLE), ()), *examples.corrections(version, correcting)}


def assemble(
    description: Description,
    sums: Sums,
    networks: Mapping[str, Network],
    sample: set[Example],
    features: StoredFeatures,
) -> Pooled | None:
    """None if no image counts."""
    labels = description.labels
    old, own = sums.experts and sums.experts.pooled, sums.images and sums.images.statistics
    parts = [part for part in (old and old.statistics, own and own.relabelled(labels)) if part and part.labels]
    if not parts:
        return None
    statistics = pool(parts)
    present = set(statistics.labels)  # an earlier version may have lost a class to a purge
    members = [*(old.members if old else ()), *_members(description, networks)]
    members = [m._replace(outputs=tuple(label if label in present else None for label in m.outputs)) for m in members]

    # A correction is left out of the probes with all its near copies.
    photos = [photo for photo in photos_of(sample) if all(example.output != CORRECTION for example in photo)]
    if (encoder := spec_from_json(description.encoder)) and encoder.tuned:  # it is too sure of what it trained on
        photos = [photo for photo in photos if photo[0].copy_group < encoder.tuned.held_out_below]
    probes = [old.probes] if old else []
    if photos and statistics.means.size:
        probes.append(features.of_photos(photos[:CALIBRATION_SAMPLE]).relabelled(labels))
    return Pooled(
        statistics,
        Embeddings.joined([Embeddings((), statistics.means[:0].astype("f2")), *probes]).sample(),
        [member for member in members if any(member.outputs)],
        [*(old.corrections if old else ()), *_corrections(sample, features, labels)],
        _changed(description),
        twins(statistics, sums, labels).keys(),
        encoder.tuned_part if encoder else None,
    )


def twins(statistics: Statistics, sums: Sums, labels: Mapping[str, str]) -> dict[str, str]:
    """Each class of one photo of which a larger class has a near copy, with that class."""
    counts, found = dict(zip(statistics.labels, statistics.counts.tolist(), strict=True)), dict[str, str]()
    for class_ids in sums.images.shared.values() if sums.images else ():
        names = [labels[class_id] for class_id in class_ids]
        largest = max(names, key=counts.__getitem__)
        found |= {label: largest for label in names if counts[label] == 1 < counts[largest]}
    return found


def _members(description: Description, networks: Mapping[str, Network]) -> Iterator[EnsembleMember]:
    for expert_id, stored in description.experts.items():
        if stored.artifact and stored.artifact in networks:
            outputs = tuple(map(stored.labels.get, range(len(stored.trained))))
            yield EnsembleMember(expert_id, networks[stored.artifact], outputs)


def _corrections(
    sample: set[Example], features: StoredFeatures, labels: Mapping[str, str]
) -> Sequence[tuple[str, Embeddings]]:
    corrected = sorted(example for example in sample if example.output == CORRECTION)
    if not corrected:
        return []
    photos, rows = features.of_photos([(example,) for example in corrected]), defaultdict[str, list[int]](list)
    for row, example in enumerate(corrected):
        rows[example.expert_id].append(row)
    return [(expert_id, photos.rows(own).relabelled(labels)) for expert_id, own in rows.items()]


def _changed(description: Description) -> dict[str, str]:
    """See `Pooled.changed`. A correction changes nothing, unless its class has nothing else."""
    changes, learned, holders, tolerant = Counter[str](), set[str](), dict[str, str](), set[str]()
    for expert_id, stored in description.experts.items():
        learned_as = stored.labels
        for output, label, images in stored.outputs:
            holders[label] = expert_id
            if learned_as.get(output) == label:
                learned.add(label)
                changes[label] += stored.trained[output] - images
                if stored.architecture not in ("head", "correction"):
                    tolerant.add(label)
            elif output != CORRECTION:
                changes[label] += images
    counts = description.image_counts()
    return {
        label: expert_id
        for label, expert_id in holders.items()
        if label not in learned or changes[label] > OWN_NETWORK_CHANGES * counts[label] * (label in tolerant)
    }
