"""Put tasks through the registry with no trainer."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

from pedcc.registry.features import Encoding, Features
from pedcc.registry.leases import Leases
from pedcc.registry.planning import Lesson, Sent
from pedcc.registry.publishing import Learned, NewNetwork, publish
from pedcc.registry.records import NewRecord, Records
from pedcc.registry.tasks import NewTask, Tasks, TaskSummary
from pedcc.schemas.tasks import TaskOptions


def queue(database, idempotency_key=None, key_id="admin", **options):
    task = NewTask(uuid.uuid4().hex, "default", TaskOptions(**options), None, None, "files", idempotency_key, key_id)
    return Tasks(database).add(task, TaskSummary(0, [], [], []))


def leases(database, seconds=60):
    return Leases(database, seconds=seconds, max_attempts=3)


def finish(database, lease, *labels):
    """Teach five new images of each label."""
    return finish_with(database, lease, {f"{lease.task_id} {label} {n}": label for label in labels for n in range(5)})


def finish_with(database, lease, labels):
    """`labels` has one for each image, by any name."""
    records, encoding, order = Records(database), Encoding.of(None, None), sorted(set(labels.values()))
    records.add(lease, [NewRecord(image, image, b"", image) for image in labels])
    records.add_features(lease, [Features(image, encoding.plain, b"") for image in labels])
    network = NewNetwork("head", f"artifacts/{lease.task_id}", trained=[[*labels.values()].count(k) for k in order])
    lesson = Lesson([Sent(image, f"photos/{image}", label) for image, label in labels.items()], lease.options)
    learned = Learned(lesson, encoding, network, {image: order.index(label) for image, label in labels.items()})
    return publish(database, lease, learned, TaskSummary(len(labels), order, [], []), lambda *_: [])


def together(*jobs):
    """Each job's result or exception, all started at one moment."""
    barrier = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as threads:
        futures = [threads.submit(lambda job=job: (barrier.wait(), job())[1]) for job in jobs]
    return [future.exception() or future.result() for future in futures]
