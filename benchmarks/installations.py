"""A service that has been taught a set and tuned once. With `--keep`, other benchmarks find it again."""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks import datasets, protocol, serving
from benchmarks.datasets import Item
from pedcc import Client
from pedcc.schemas.reports import TuningReport
from pedcc.schemas.tasks import ENDED
from tests.support.processes import Service

TASKS = 5


def tuning_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = protocol.arguments(description)
    parser.add_argument("--encoder", help="the one to tune")
    parser.add_argument("--minutes", type=float, help="for the tuning")
    parser.add_argument("--prefer", help="for the tuning")
    return parser


def arguments(description: str | None) -> argparse.ArgumentParser:
    """For `prepared`."""
    parser = tuning_arguments(description)
    parser.add_argument("--normal", help="the label of good parts")
    parser.add_argument("--untuned", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder for the installations; use one for each set of options")
    return parser


def teach(client: Client, items: Sequence[Item], tasks: int = TASKS) -> None:
    for part in datasets.in_tasks(items, tasks):
        client.learn(datasets.as_zip(part))


def tuned(service: Service, client: Client, **options: object) -> tuple[TuningReport, float, float]:
    """With its minutes, and the most gigabytes that the service's processes held together."""
    started, task, peak, stages = time.perf_counter(), client.tune(wait=False, **options), 0.0, {}
    while (task := client.task(task.id, wait=1)).status not in ENDED:
        peak = max(peak, serving.megabytes(*service.family()))
        stages.setdefault(task.progress.stage, round(time.perf_counter() - started))
    report, minutes = client.report(client.wait(task.id).id).tuning, (time.perf_counter() - started) / 60
    costs = f"{report.steps} steps, {minutes:.1f} minutes, {peak / 1000:.2f} GB. Stages began at {stages}."
    print(f"<!-- {report.summary} {costs} -->", flush=True)
    return report, minutes, peak / 1000


@contextmanager
def prepared(name: str, train: Sequence[Item], options: argparse.Namespace) -> Iterator[Service]:
    """The set is its default collection."""
    with serving.scratch() as scratch, Service((options.keep or scratch) / name) as service, service.client() as client:
        if not list(client.collections()):
            client.create_collection(client.collection, encoder=options.encoder, normal=options.normal)
            teach(client, train)
        if not (options.untuned or any(task.kind == "tuning" for task in client.tasks())):
            tuned(service, client, minutes=options.minutes, prefer=options.prefer)
        yield service
