"""Throughput, memory, start-up and publishing as experts and corrections pile up."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import changes, datasets, load, offline, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row, seconds
from pedcc.arrays import Floats
from pedcc.ml.experts.centres import evenly_distributed_centres
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.head import Head
from pedcc.ml.experts.networks import Network
from pedcc.ml.training.experts import Images
from tests.support.processes import Service
from tests.support.stock import stock_images

EACH = 10  # images a class


def made_up(
    real: Floats, template: Head, classes: int, experts: int, each: int = EACH
) -> Iterator[tuple[Images, Head]]:
    """Classes scattered about real features. All share one head's weights, so its cosines skip fewer experts."""
    for part in np.array_split(np.arange(classes), experts):
        noises = (np.random.default_rng(k).normal(0, 0.012, (each + 1, *real.shape[1:])) for k in part)
        features = np.concatenate([real[k % len(real)] + n[0] + n[1:] for k, n in zip(part, noises, strict=True)])
        dimension = min(max(64, len(part)), 512)
        widened = {
            name: np.resize(getattr(template, name).T, (dimension, *rest)).T
            for name, rest in (("latent_weight", [256]), ("latent_bias", []))
        }
        network = replace(template, **widened, centres=evenly_distributed_centres(len(part), dimension))
        yield Images([f"class {k:05}" for k in part for _ in range(each)], features.astype(np.float32)), network


def as_task(expert: Expert) -> tuple[Images, Network | None]:
    """Of an expert so small that it kept all its images' features."""
    photos = expert.probes if expert.network else expert.corrections
    return Images(list(photos.labels), photos.features), expert.network


def rates(service: Service, images: Iterator[bytes], *collections: str) -> list[float]:
    """In turns, so that the machine's drift hits all alike. The first turn only warms up."""
    turns = [[load.drive(service.port, images, 8, s, name).rate for name in collections] for s in (0.5, 2.5, 2.5, 2.5)]
    return np.median(turns[1:], axis=0).tolist()


def life(folder: Path, collection: str, tasks: list[list[Item]]) -> tuple[float, float, int]:
    """Seconds from the start to the first answer, seconds to learn and serve one more task, and the gateway's MB."""
    started, timings = time.perf_counter(), []
    with Service(folder) as service:
        client = service.client(collection)
        client.predict(tasks[0][0].data)
        start_up = time.perf_counter() - started
        for items in tasks:
            started = time.perf_counter()
            client.learn(datasets.as_zip(items))
            client.predict(items[0].data)
            timings.append(time.perf_counter() - started)
        return start_up, float(np.median(timings[1:])), round(serving.megabytes(service.family()[0]))


def removals(service: Service, collection: str, image: bytes) -> list[float]:
    """Seconds from deleting a class, and from removing an expert, to the next answer: medians of three."""
    client, timings = service.client(collection), []
    version = client.predict(image).version
    for expert in list(islice(client.experts(), 3)):
        changes = partial(client.delete_class, expert.classes[0]), partial(client.remove_expert, expert.id)
        timings.append([seconds(lambda change=change: (change(), client.predict(image))) for change in changes])
    client.restore_version(version)
    return np.median(timings, axis=0).tolist()


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which the stocked installation is kept for another run")
    options = parser.parse_args()
    train, test = datasets.train_and_test(options.data, "grocery")
    images, real = load.stream(train + test), offline.features_of(train)
    template = offline.trained(train[:200])[1]
    pairs = {"100 experts, 1,000 classes": (1000, 100), "1,000 experts, 10,000 classes": (10_000, 1000)}
    describe_machine()
    with serving.scratch() as scratch:
        folder = options.keep or scratch
        if not (folder / "data").exists():
            for classes, experts in [(100, 10), (1000, 1), (10_000, 1), *pairs.values()]:
                stock_images(folder, f"{experts}x{classes}", made_up(real, template, classes, experts))
            tasks, corrections = changes.a_year(datasets.read(options.data / "cifar100-train.zip"))
            stock_images(folder, "uncorrected", map(as_task, tasks))
            stock_images(folder, "corrected", map(as_task, tasks + corrections))
        compared = {name: (f"{experts}x{classes}", f"1x{classes}") for name, (classes, experts) in pairs.items()}
        heading("Images a second", "collection", "it", "one expert, or no corrections", "ratio")
        with Service(folder) as service:
            for name, pair in (compared | {"a year of corrections": ("corrected", "uncorrected")}).items():
                many, few = rates(service, images, *pair)
                row(name, many, few, many / few)
            heading("Seconds from a removal to the next answer", "experts", "a class", "an expert")
            for experts in (10, 1000):
                row(experts, *removals(service, f"{experts}x{10 * experts}", test[0].data))
        heading("Start-up and publishing", "experts", "seconds to the first answer", "seconds for 50 more photos", "MB")
        more = [datasets.first_of_each(items, 10)[:50] for items in datasets.split_by_class(train, 4)]
        for experts in (10, 1000):
            row(experts, *life(folder, f"{experts}x{10 * experts}", more))


if __name__ == "__main__":
    main()
