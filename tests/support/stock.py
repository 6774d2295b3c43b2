"""Stock an installation with no trainer and no photos. The benchmarks use this too."""

import hashlib
import uuid
from collections import Counter
from contextlib import closing

import numpy as np

from pedcc.ml.encoders.spec import BALANCED, spec_to_json
from pedcc.ml.experts.expert import network_to_bytes
from pedcc.ml.gate.near_copies import sketch
from pedcc.registry.editing import Edit, create_if_absent
from pedcc.registry.features import Encoding, Features
from pedcc.registry.leases import end_task
from pedcc.registry.planning import Lesson, Sent
from pedcc.registry.publishing import Learned, NewNetwork, publish
from pedcc.registry.records import NewRecord, image_id
from pedcc.registry.tables import CORRECTION, classes, examples, experts, networks
from pedcc.registry.tasks import NewTask, TaskSummary
from pedcc.schemas.catalogue import CollectionSettings
from pedcc.schemas.tasks import TaskOptions
from pedcc.services.backend import Backend
from pedcc.services.versions.image_sums import to_vector
from pedcc.settings import Settings
from pedcc.storage.files import save_artifact
from tests.support.experts import in_format_1


def stock_images(folder, collection, tasks, spec=BALANCED):
    """Publish (images, network) pairs as a worker would. With no network, the images are corrections."""
    backend = Backend(Settings(data_dir=folder / "data"))
    with closing(backend.database):
        for images, network in tasks:
            teach_features(backend, collection, images, network, spec)


def digest_of_features(features):
    return hashlib.sha256(to_vector(features)).hexdigest()


def teach_features(backend, collection, images, network, spec=BALANCED, groups=None, **options):
    """Return the task's id. An image is known by its features. `groups` names each one's near copies."""
    lease, encoding = _claimed(backend, collection, spec, **options), Encoding.of(spec_to_json(spec), None)
    vectors = [to_vector(features) for features in images.features]
    digests = [digest_of_features(features) for features in images.features]
    ids, blank = [image_id(collection, digest) for digest in digests], sketch(np.zeros((28, 28, 3), np.uint8))
    backend.records.add(
        lease,
        [
            NewRecord(image, digest, blank, group)
            for image, digest, group in zip(ids, digests, groups or ids, strict=True)
        ],
    )
    backend.records.add_features(lease, [Features(i, encoding.plain, v) for i, v in zip(ids, vectors, strict=True)])
    counts, stored, outputs = Counter(images.labels), NewNetwork(), dict.fromkeys(images.labels, CORRECTION)
    if network:
        data, outputs = network_to_bytes(network), {label: at for at, label in enumerate(sorted(counts))}
        key = save_artifact(backend.store, lease.task_id, 1, data)
        stored = NewNetwork(network.architecture, key, len(data), network.size, {}, [counts[k] for k in outputs])
    sent = [Sent(image, f"{label}/{image[:8]}.jpg", label) for image, label in zip(ids, images.labels, strict=True)]
    learned = Learned(Lesson(sent, lease.options), encoding, stored, {s.image_id: outputs[s.label] for s in sent})
    publish(backend.database, lease, learned, TaskSummary(0, sorted(counts), [], []), lambda *_: [])
    return lease.task_id


def stock(folder, collection, old_experts, spec=BALANCED):
    """Publish experts that carry their own sums, as they are after an upgrade from release 0.1."""
    backend = Backend(Settings(data_dir=folder / "data"))
    with closing(backend.database):
        for expert in old_experts:
            lease, data = _claimed(backend, collection, spec), in_format_1(expert)
            key = save_artifact(backend.store, lease.task_id, 1, data)
            with backend.database.write() as connection:
                create_if_absent(
                    backend.database, connection, collection, lease.encoder, CollectionSettings(), False, "manual"
                )
                _publish_old(Edit(backend.database, connection, collection), lease, expert, key, len(data))


def _claimed(backend, collection, spec, **options):
    task = NewTask(uuid.uuid4().hex, collection, TaskOptions(**options), None, spec_to_json(spec), "", None)
    backend.tasks.add(task, TaskSummary(0, [], [], []))
    return backend.leases.claim("stock")


def _publish_old(edit, lease, expert, key, size):
    expert_id, labels, counts = uuid.uuid4().hex, expert.statistics.labels, expert.statistics.counts.tolist()
    summary = TaskSummary(sum(counts), list(labels), [], [])
    end_task(edit.database, edit.connection, lease, "succeeded", summary, expert_id=expert_id, version=edit.version)
    made = {"id": expert_id, "task_id": lease.task_id, "collection_id": edit.collection_id}
    edit.connection.execute(experts.insert().values(**made, images=sum(counts), metrics={}, created_at=0))
    architecture = expert.network.architecture if expert.network else "correction"
    edit.add(networks, [NewNetwork(architecture, key, size, trained=counts).row(expert_id) | {"adopted": []}])
    known = {row["label"]: row["id"] for row in edit.rows(classes)}
    new = {label: uuid.uuid4().hex for label in labels if label not in known}
    edit.add(classes, [{"id": class_id, "label": label, "metadata": {}} for label, class_id in new.items()])
    own, class_ids = {"expert_id": expert_id, "task_id": lease.task_id, "displaced_by": None}, known | new
    edit.add(
        examples,
        [own | {"class_id": class_ids[label], "output": at, "images": counts[at]} for at, label in enumerate(labels)],
    )
    edit.record("Learned.")
