"""Put tasks through the registry with no trainer."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

from pedcc.registry.leases import Leases
from pedcc.registry.publishing import NewExpert, publish
from pedcc.registry.tasks import NewTask, Tasks, TaskSummary
from pedcc.schemas.tasks import TaskOptions


def queue(database, idempotency_key=None, key_id="admin", **options):
    task = NewTask(uuid.uuid4().hex, "default", TaskOptions(**options), None, None, "files", idempotency_key, key_id)
    return Tasks(database).add(task, TaskSummary(0, [], [], []))


def leases(database, seconds=60):
    return Leases(database, seconds=seconds, max_attempts=3)


def finish(database, lease, *labels):
    expert = NewExpert("head", f"artifacts/{lease.task_id}", 1, {}, {}, [(label, 5) for label in labels])
    return publish(database, lease, expert, TaskSummary(5 * len(labels), list(labels), [], []), lambda *_: [])


def together(*jobs):
    """Each job's result or exception, all started at one moment."""
    barrier = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as threads:
        futures = [threads.submit(lambda job=job: (barrier.wait(), job())[1]) for job in jobs]
    return [future.exception() or future.result() for future in futures]
