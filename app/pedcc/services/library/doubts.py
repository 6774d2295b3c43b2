"""Rank a collection's images by how little they look like their own class, each judged as if it had not been taught."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats
from pedcc.ml.doubts import upheld
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.ensemble import LeftOutAnswer
from pedcc.ml.gate.calibration import Handicap
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.registry.catalogue import Version
from pedcc.registry.examples import Examples
from pedcc.services.backend import Backend
from pedcc.services.versions.banks import left_out_findings
from pedcc.services.versions.image_sums import BATCH, Photo, StoredFeatures, photos_of
from pedcc.services.versions.snapshots import Snapshot, assemble
from pedcc.services.versions.sums_cache import load_snapshot


class Doubt(NamedTuple):
    image_id: str
    suggested: str
    confidence: float


class _Suspect(NamedTuple):
    answer: LeftOutAnswer
    photo: Photo
    features: Floats
    handicaps: list[Handicap]  # one, in an inspection collection


def rank_doubts(backend: Backend, version: Version) -> list[Doubt]:
    description = backend.catalogue.describe(version)
    snapshot = load_snapshot(backend, version, description, None)
    features = StoredFeatures(backend.database, description.encoding)
    if not (suspects := list(_suspects(backend, snapshot, features))):
        return []
    pooled = assemble(description, snapshot.base, snapshot.networks, set(), features)
    calibration = snapshot.ensemble.calibration if snapshot.ensemble else None
    assert pooled
    assert calibration
    labels = description.labels
    doubted = Embeddings(tuple(labels[s.photo[0].class_id] for s in suspects), np.array([s.features for s in suspects]))
    handicaps = [handicap for suspect in suspects for handicap in suspect.handicaps]
    ranked = sorted(
        (answer.in_own_label, Doubt(copy.image_id, answer.label, answer.confidence))
        for answer, photo, *_ in compress(suspects, upheld(pooled, calibration, doubted, handicaps))
        for copy in photo
    )
    return [doubt for _, doubt in ranked]


def _suspects(backend: Backend, snapshot: Snapshot, features: StoredFeatures) -> Iterator[_Suspect]:
    """The photos that the gate puts in another class."""
    if not ((ensemble := snapshot.ensemble) and ensemble.gate):
        return
    labels, encoding = snapshot.description.labels, snapshot.description.encoding
    for batch in Examples(backend.database).in_batches(snapshot.version, BATCH):
        photos = photos_of(batch)
        embedded = features.of_photos(photos).relabelled(labels)
        firsts = [photo[0][:2] for photo in photos]
        findings = left_out_findings(backend.database, encoding, snapshot.inspector, firsts)
        handicaps = [finding.handicap for finding in findings]
        for answer in ensemble.left_out_answers(embedded.features, embedded.labels, handicaps):
            if answer.label != embedded.labels[row := answer.row]:
                own = embedded.features[row, WHOLE].copy()  # a view would hold the whole batch
                yield _Suspect(answer, photos[row], own, handicaps[row : row + 1])
