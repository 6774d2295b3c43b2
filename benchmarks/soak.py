"""Predictions and tasks together for a long time, latency while training, and recovery from a killed worker."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle

from benchmarks import datasets, load, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from pedcc.schemas.tasks import ENDED, Task
from tests.support.processes import Service, Worker, eventually
from tests.support.servers import Postgres, Redis

PAUSE = 25  # seconds between tasks, in which a tuning gets its turn
ENDLESS = {"architecture": "cnn", "epochs": 10_000, "wait": False}


def soak(tasks: list[bytes], images: Iterator[bytes], minutes: int, encoder: str | None) -> None:
    """Tunings, the review queue and relabellings go on too. The collection keeps its size, so any growth is a leak."""
    heading("Soak", "minute", "answers by status", "tasks by status", "gateway MB", "trainer MB")
    with serving.service() as service:
        client, done, outcomes = service.client(), threading.Event(), Counter[str]()
        client.create_collection(client.collection, review="all", encoder=encoder)
        for archive in tasks:
            client.learn(archive)

        def count(task: Task) -> None:
            while task.status not in ENDED:
                task = client.task(task.id, wait=30)
            outcomes[f"{task.kind} {task.status}"] += 1

        def keep_tuning() -> None:
            while not done.is_set():
                count(client.tune(minutes=0.5, wait=False))

        def keep_teaching() -> None:
            for archive, _ in zip(cycle(tasks), iter(lambda: done.wait(PAUSE), True), strict=False):
                first, *others = client.images()
                wrong = next(image.label for image in others if image.label != first.label)
                count(client.task(client.change_images(relabel={first.id: wrong}).task_id))
                count(client.learn(archive, replace=True, wait=False))
                if newest := max(client.reviews(), key=lambda review: review.created_at, default=None):
                    client.decide(dismiss=newest.id)  # an old one may be pushed out of the full queue first
                    outcomes["dismissed"] += 1

        threads = ThreadPoolExecutor()
        jobs = [threads.submit(keep_teaching), threads.submit(keep_tuning)]
        for minute in range(1, minutes + 1):
            for job in jobs:
                if job.done():
                    job.result()  # raises what ended it
            run = load.drive(service.port, images, 1, 60)
            row(
                minute, dict(run.statuses), dict(outcomes), *(round(serving.megabytes(p)) for p in service.family()[:2])
            )
        done.set()
        for job in jobs:
            job.result()
        row("end", "", dict(outcomes), "", "")


def latency(train: list[Item], images: Iterator[bytes]) -> None:
    heading("One client's latency on the embedded service", "meanwhile", "median ms", "p95 ms", "× idle p95")
    with serving.service() as service:
        client = service.client()
        client.learn(datasets.as_zip(train[:100]))
        idle = load.drive(service.port, images, 1, 6)
        row("idle", idle.milliseconds(), idle.milliseconds(95), 1.0)
        for stage, items, options in (("embedding", train, {"wait": False}), ("training", train[:100], ENDLESS)):
            task = client.learn(datasets.as_zip(items), **options)
            eventually(lambda task=task, stage=stage: client.task(task.id).progress.stage == stage)
            busy = load.drive(service.port, images, 1, 6)
            assert client.task(task.id).progress.stage == stage
            client.cancel(task.id)
            row(stage, busy.milliseconds(), busy.milliseconds(95), busy.milliseconds(95) / idle.milliseconds(95))


def recovery(archive: bytes) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(serving.scratch())
        places = {"database_url": stack.enter_context(Postgres()).new_database(), "storage_url": folder.as_uri()}
        places["broker_url"] = stack.enter_context(Redis(folder)).url
        worker, gateway = (stack.enter_context(kind(folder, **places)) for kind in (Worker, Service))
        client = gateway.client()
        task = client.learn(archive, **ENDLESS)
        eventually(lambda: client.task(task.id).progress.epoch)
        worker.stop()
        killed = time.perf_counter()
        worker.start()
        eventually(lambda: client.task(task.id).attempts == 2)
        heading("Recovery with default settings", "seconds from kill -9 of a worker to its task's next attempt")
        row(time.perf_counter() - killed)


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("part", choices=["soak", "latency", "recovery"])
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--encoder", help="for the soak")
    options = parser.parse_args()
    train, test = datasets.train_and_test(options.data, "grocery")
    tasks = [datasets.as_zip(items) for items in datasets.split_by_class(datasets.first_of_each(train, 5), 10)]
    describe_machine()
    if options.part == "soak":
        soak(tasks, load.stream(test), options.minutes, options.encoder)
    elif options.part == "latency":
        latency(train, load.stream(test))
    else:
        recovery(tasks[0])


if __name__ == "__main__":
    main()
