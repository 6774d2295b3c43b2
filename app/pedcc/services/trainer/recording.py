"""Give a batch's images their records: digest, features, near copies, and the kept file. None is encoded twice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pedcc.arrays import Floats
from pedcc.datasets.pack import Sample, Skip
from pedcc.datasets.references import digest_of, referenced
from pedcc.errors import Invalid
from pedcc.ml.gate.near_copies import candidates, groups
from pedcc.registry.catalogue import Setup
from pedcc.registry.features import Encoding, Features, read_features
from pedcc.registry.leases import Lease
from pedcc.registry.records import NewRecord, image_id
from pedcc.services.backend import Backend
from pedcc.services.trainer.batch import Batch, Encoded
from pedcc.services.versions.image_sums import from_vectors, to_vector
from pedcc.storage.images import file_key, load_image, thumbnail_key, writing_behind

_MOST_PATCH_BYTES = 2**26  # in memory at once
_NOT_HELD = "It was sent as a reference, and the collection does not have the file. Send it again."


def identify(backend: Backend, collection: str, setup: Setup, batch: Batch) -> tuple[Batch, dict[Sample, str]]:
    """The batch with its references followed, and the digest of each sample that can be used."""

    def digest(sample: Sample) -> tuple[str, bool]:
        data = batch.read(sample)
        return digest_of(data), bool(referenced(data))

    ordered = sorted(batch.manifest.samples, key=lambda sample: (sample.label, sample.name))
    found = dict(batch.each(digest, ordered, "comparing", threads=1))
    references = {sample: image_id(collection, digest) for sample, (digest, refers) in found.items() if refers}
    records = backend.records.find(references.values(), setup.encoding)
    elsewhere: dict[Sample, Callable[[], bytes]] = {}
    for sample, wanted in references.items():
        if (record := records.get(wanted)) and record.folder:
            elsewhere[sample] = partial(load_image, backend.store, file_key(record.folder, record.digest))
        elif record and record.encoded:
            elsewhere[sample] = partial(_refuse, sample)
        else:
            batch.manifest.skipped.append(Skip(sample.name, _NOT_HELD))
            del found[sample]
    return replace(batch, elsewhere=elsewhere), {sample: digest for sample, (digest, _) in found.items()}


def record_images(
    backend: Backend, lease: Lease, setup: Setup, batch: Batch, digests: Mapping[Sample, str]
) -> set[Sample]:
    """Return those that turn out to be unreadable."""
    ids = {sample: image_id(lease.collection, digest) for sample, digest in digests.items()}
    records, encoding = backend.records.find(ids.values(), setup.encoding), setup.encoding
    known = {sample: records[image] for sample, image in ids.items() if image in records}
    unencoded = {sample for sample in ids if not (sample in known and known[sample].encoded)}
    unkept = {s for s in ids if setup.keep_images and s not in batch.elsewhere and not (s in known and known[s].folder)}
    if not (wanted := [sample for sample in ids if sample in unencoded or sample in unkept]):
        return set()

    def encode(sample: Sample) -> Encoded:
        return batch.encode(sample, features=sample in unencoded, thumbnail=sample in unkept)

    backend.records.expect(lease)
    read, waiting, held = set[Sample](), dict[Sample, Encoded](), 0

    def record() -> None:
        rows = {s: features_row(ids[s], found, encoding) for s, found in waiting.items() if found.features is not None}
        if new := [sample for sample in waiting if sample not in known]:
            vectors, sketches = from_vectors([rows[s].vector for s in new]), [waiting[s].sketch for s in new]
            firsts = find_copies(backend, lease.collection, encoding, [ids[s] for s in new], sketches, vectors)
            each = zip(new, sketches, firsts, strict=True)
            backend.records.add(lease, [NewRecord(ids[s], digests[s], own, first or ids[s]) for s, own, first in each])
        backend.records.add_features(lease, list(rows.values()))
        read.update(waiting)
        waiting.clear()

    with writing_behind(backend.store) as write:
        for sample, encoded in batch.each(encode, wanted, "embedding"):
            waiting[sample] = encoded._replace(thumbnail=None)
            if encoded.thumbnail:
                write(file_key(lease.task_id, digests[sample]), partial(batch.read, sample))
                write(thumbnail_key(lease.task_id, digests[sample]), partial(bytes, encoded.thumbnail))
            if (held := held + len(encoded.patches or b"")) > _MOST_PATCH_BYTES:
                record()
                held = 0
    record()
    backend.records.mark_kept(lease, [ids[sample] for sample in wanted if sample in read and sample in unkept])
    return unencoded - read


def features_row(image: str, encoded: Encoded, encoding: Encoding) -> Features:
    assert encoded.features is not None
    return Features(
        image, encoding.deep if encoded.deep else encoding.plain, to_vector(encoded.features), encoded.patches
    )


def find_copies(
    backend: Backend, collection: str, encoding: Encoding, ids: Sequence[str], sketches: list[bytes], features: Floats
) -> list[str | None]:
    """For each image, the group that it is a near copy of: one of the collection's, or an earlier one of these."""
    firsts = backend.records.first_copies(collection)
    firsts = [firsts[row] for row in candidates(sketches, [sketch for _, sketch, _ in firsts])]
    vectors = read_features(backend.database, [image for image, _, _ in firsts], encoding)
    if firsts := [first for first in firsts if first[0] in vectors]:
        features = np.concatenate([from_vectors([vectors[image] for image, _, _ in firsts]), features])
    names = [*(group for _, _, group in firsts), *ids]
    joined = groups([*(sketch for _, sketch, _ in firsts), *sketches], features, len(firsts))
    return [None if first == row else names[first] for row, first in enumerate(joined, start=len(firsts))]


def _refuse(sample: Sample) -> bytes:
    raise Invalid(f"{sample.name!r} was sent as a reference, and its pixels are needed. Send the file itself.")
