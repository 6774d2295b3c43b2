"""Rank a collection's images by how little they look like their own class, each judged as if it had not been taught."""

from typing import NamedTuple

from pedcc.registry.catalogue import Version
from pedcc.registry.examples import Examples
from pedcc.services.backend import Backend
from pedcc.services.versions.banks import left_out_findings
from pedcc.services.versions.image_sums import BATCH, StoredFeatures, photos_of
from pedcc.services.versions.sums_cache import load_snapshot


class Doubt(NamedTuple):
    image_id: str
    suggested: str
    confidence: float


def rank_doubts(backend: Backend, version: Version) -> list[Doubt]:
    description = backend.catalogue.describe(version)
    snapshot = load_snapshot(backend, version, description, None)
    ensemble = snapshot.ensemble
    names = description.labels
    features, doubts = StoredFeatures(backend.database, description.encoding), list[tuple[float, Doubt]]()
    for batch in Examples(backend.database).in_batches(version, BATCH) if ensemble and ensemble.gate else ():
        assert ensemble
        photos = photos_of(batch)
        embedded = features.of_photos(photos).relabelled(names)
        firsts = [photo[0][:2] for photo in photos]
        findings = left_out_findings(backend.database, description.encoding, snapshot.inspector, firsts)
        handicaps = [finding.handicap for finding in findings]
        for row, answered, confidence, fit in ensemble.left_out_answers(embedded.features, embedded.labels, handicaps):
            if answered != embedded.labels[row]:
                doubts += [(fit, Doubt(copy.image_id, answered, confidence)) for copy in photos[row]]
    return [doubt for _, doubt in sorted(doubts)]
