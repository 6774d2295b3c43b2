"""What a tuning does to classes that are taught later, to awkward collections, and to predictions meanwhile."""

import argparse
import time
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks import datasets, load, protocol, serving
from benchmarks.datasets import Item, among, first_of_each
from benchmarks.installations import teach, tuned
from benchmarks.reporting import describe_machine, heading, row
from pedcc import Client
from tests.support.processes import eventually

FALSE_ALARMS = 0.05


def recall(client: Client, test: Sequence[Item]) -> float:
    return protocol.scores([answer.label for answer in client.predict_many(item.data for item in test)], test)[0]


def caught(client: Client, known: Sequence[Item], untaught: Sequence[Item]) -> float:
    own, others = ([a.familiarity for a in client.predict_many(i.data for i in items)] for items in (known, untaught))
    return 100 * float(np.mean(others < np.quantile(own, FALSE_ALARMS)))


def later(options: argparse.Namespace) -> None:
    """Tuned on half of the classes. The rest are first strangers, and then taught."""
    columns = f"untaught caught at {FALSE_ALARMS:.0%} false alarms", "the later half's mean recall"
    heading("Classes taught after a tuning", "set", "encoder", *columns)
    for name, train, test in protocol.chosen_sets(options):
        first, second = datasets.into_tasks(datasets.class_order(train), 2)
        with serving.service() as service, service.client() as client:
            teach(client, among(train, first))
            for state in ("untuned", "tuned"):
                if state == "tuned":
                    tuned(service, client, minutes=options.minutes)
                flagged = caught(client, among(test, first), among(test, second))
                task = client.learn(datasets.as_zip(among(train, second)))
                row(name, state, flagged, recall(client, among(test, second)))
                client.undo(task.id)


def awkward_sets(options: argparse.Namespace) -> Iterator[tuple[str, list[Item], list[Item]]]:
    letters, shop = (datasets.train_and_test(options.data, name) for name in ("emnist", "grocery"))
    yield "EMNIST, 30 a class", first_of_each(letters[0], 30), first_of_each(letters[1], 20)

    labels = datasets.class_order(shop[0])[:20]
    train, test = (among(items, labels) for items in shop)
    yield "Grocery, 10 classes of 8", first_of_each(among(train, labels[:10]), 8), among(test, labels[:10])

    large = [item._replace(label="other") for item in shop[0][::8] if item.label not in labels]
    others = [item._replace(label="other") for item in shop[1][::40] if item.label not in labels]
    yield f"Grocery, {len(large)} in one class and 20 classes of 2", large + first_of_each(train, 2), others + test

    random = np.random.default_rng(0)
    noisy = [
        item._replace(label=random.choice([label for label in labels if label != item.label]), name=f"{at}.jpg")
        if random.random() < 0.1
        else item
        for at, item in enumerate(train)
    ]
    yield "Grocery, 20 classes with 10% wrong labels", noisy, test


def awkward(options: argparse.Namespace) -> None:
    heading("Awkward collections, in mean recall", "set", "untuned", "after a tuning", "published")
    with serving.service() as service:
        for number, (name, train, test) in enumerate(awkward_sets(options)):
            if options.only not in name:
                continue
            with service.client(f"set-{number}") as client:
                teach(client, train)
                before, report = recall(client, test), tuned(service, client, minutes=options.minutes)[0]
                row(name, before, recall(client, test) if report.published else before, report.published)


def meanwhile(options: argparse.Namespace) -> None:
    train = datasets.read(options.data / "grocery-train.zip")
    images, taught = load.stream(train), train[::6]
    heading(
        "One client during a tuning", "meanwhile", "median ms", "p95 ms", "× idle p95", "seconds to teach 10 photos"
    )
    with serving.service() as service, service.client() as client:
        teach(client, taught, 1)

        def seconds_to_teach(start: int) -> float:
            started = time.perf_counter()
            client.learn(datasets.as_zip(train[start:60:6]))
            return time.perf_counter() - started

        load.drive(service.port, images, 1, 1)
        idle = load.drive(service.port, images, 1, 6)
        row("idle", idle.milliseconds(), idle.milliseconds(95), 1.0, seconds_to_teach(1))
        task = client.tune(wait=False)
        for start, stage in enumerate(("choosing an encoder", "tuning"), start=2):
            eventually(lambda stage=stage: client.task(task.id).progress.stage == stage, 300)
            busy = load.drive(service.port, images, 1, 6)
            ratio = busy.milliseconds(95) / idle.milliseconds(95)
            row(stage, busy.milliseconds(), busy.milliseconds(95), ratio, seconds_to_teach(start))


def main() -> None:
    parts = {part.__name__: part for part in (later, awkward, meanwhile)}
    parser = protocol.arguments(__doc__)
    parser.add_argument("--part", choices=parts, required=True)
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--only", default="", help="the awkward collections whose names hold this")
    parser.set_defaults(sets=["grocery", "signs"])
    options = parser.parse_args()
    describe_machine()
    parts[options.part](options)


if __name__ == "__main__":
    main()
