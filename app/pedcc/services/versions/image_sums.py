"""The sums over a version's images, kept up by what has changed. Near copies under one class count as one photo."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pedcc.arrays import Floats
from pedcc.errors import Damaged
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import Statistics, measure, pool, subtract
from pedcc.ml.tensor_files import pack, unpack
from pedcc.registry.catalogue import Description, Version
from pedcc.registry.database import Database, in_chunks
from pedcc.registry.examples import Example, Examples
from pedcc.registry.features import Encoding, read_features

BATCH = 4000  # groups of near copies in memory at once

Photo = tuple[Example, ...]  # near copies under one class


def photos_of(examples: Iterable[Example]) -> list[Photo]:
    found: defaultdict[tuple[str, str], list[Example]] = defaultdict(list)
    for example in sorted(examples):
        found[example.copy_group, example.class_id].append(example)
    return [tuple(copies) for copies in found.values()]


def to_vector(features: Floats) -> bytes:
    return features.astype("<f2").tobytes()


def from_vectors(vectors: Sequence[bytes]) -> Floats:
    """[N, views, D], for at least one."""
    return np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), len(VIEWS), len(vectors[0]) // 2 // len(VIEWS))


class StoredFeatures:
    def __init__(self, database: Database, encoding: Encoding) -> None:
        self._database = database
        self._encoding = encoding

    def of_images(self, image_ids: Sequence[str]) -> Floats:
        found = read_features(self._database, image_ids, self._encoding)
        if len(found) < len(set(image_ids)):
            raise Damaged("The features of some images are missing from the registry. Rebuild the collection.")
        return from_vectors([found[image] for image in image_ids]).astype(np.float32)

    def of_photos(self, photos: Sequence[Photo]) -> Embeddings:
        """The mean of each one's copies, labelled by class id."""
        sizes = np.array([len(photo) for photo in photos])
        features = self.of_images([example.image_id for photo in photos for example in photo])
        if len(features) > len(photos):
            features = (np.add.reduceat(features, sizes.cumsum() - sizes).T / sizes.astype(np.float32)).T
        return Embeddings(tuple(photo[0].class_id for photo in photos), features)


@dataclass(frozen=True)
class ImageSums:
    version: int
    encoding: Encoding
    purges: int
    statistics: Statistics | None = None  # labelled by class id
    shared: Mapping[str, list[str]] = field(default_factory=dict)  # the classes of each group that lies in several
    uncached: int = 0  # how many photos were read that the stored cache lacks

    def suits(self, description: Description) -> bool:
        """Whether that version can be reached from here. After a purge, what would be subtracted is gone."""
        return (self.encoding, self.purges) == (description.encoding, description.purges)

    def changed(self, before: Sequence[Example], after: Sequence[Example], features: StoredFeatures) -> ImageSums:
        """Both lists hold the same groups, whole."""
        old, new = ({_members(photo): photo for photo in photos_of(examples)} for examples in (before, after))
        gone, come = [old[key] for key in old if key not in new], [new[key] for key in new if key not in old]
        sums = self.statistics
        for photos in in_chunks(gone, BATCH):
            assert sums
            sums = subtract(sums, _measured(features.of_photos(photos)))
        for photos in in_chunks(come, BATCH):
            sums = pool(filter(None, [sums, _measured(features.of_photos(photos))]))
        classes: defaultdict[str, list[str]] = defaultdict(list, {example.copy_group: [] for example in before})
        for photo in new.values():
            classes[photo[0].copy_group].append(photo[0].class_id)
        shared = {group: ids for group, ids in {**self.shared, **classes}.items() if len(ids) > 1}
        uncached = self.uncached + len(gone) + len(come)
        return replace(self, statistics=sums if sums and sums.labels else None, shared=shared, uncached=uncached)

    def to_bytes(self) -> bytes:
        facts = {"version": self.version, "encoding": self.encoding, "purges": self.purges, "shared": self.shared}
        if not (sums := self.statistics):
            return pack(facts, {})
        tensors = {"counts": sums.counts, "means": sums.means.astype(np.float32), "scatter": sums.scatter}
        return pack(facts | {"labels": sums.labels, "degrees": sums.degrees}, tensors)

    @classmethod
    def from_bytes(cls, data: bytes) -> ImageSums:
        facts, tensors = unpack(data)
        sums = Statistics(tuple(facts["labels"]), degrees=facts["degrees"], **tensors) if tensors else None
        return cls(facts["version"], Encoding(*facts["encoding"]), facts["purges"], sums, facts["shared"])


def sum_images(database: Database, version: Version, description: Description, base: ImageSums | None) -> ImageSums:
    """`base` suits the version, and may be older or newer."""
    examples, features = Examples(database), StoredFeatures(database, description.encoding)
    if base is None:
        sums = ImageSums(version.number, description.encoding, description.purges)
        for batch in examples.in_batches(version, BATCH):
            sums = sums.changed([], batch, features)
        return sums
    sums, then = base, version._replace(number=base.version)
    for groups in in_chunks(examples.changed_groups(version, base.version), BATCH):
        sums = sums.changed(examples.in_groups(then, groups), examples.in_groups(version, groups), features)
    return replace(sums, version=version.number)


def _members(photo: Photo) -> tuple[str, ...]:
    return photo[0].class_id, *(example.image_id for example in photo)


def _measured(photos: Embeddings) -> Statistics:
    return measure(photos.features, photos.labels)
