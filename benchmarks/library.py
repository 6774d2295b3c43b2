"""What records and kept images cost: teaching again, keeping files, and a collection of 200,000 images."""

import itertools
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import datasets, load, offline, scale, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row, seconds, spread
from pedcc.arrays import Floats
from pedcc.ml.experts.networks import Network
from pedcc.ml.training.experts import Images, train_on
from tests.support.pictures import write_folder
from tests.support.processes import ADMIN_KEY, PEDCC, Service, environment
from tests.support.stock import stock_images

CLASSES, TASKS, SIZES = 100, 10, (2000, 200_000)


def teaching(train: list[Item], folder: Path) -> None:
    photos, archive = (
        write_folder(folder / "photos", {f"{i.label}/{i.name}": i.data for i in train}),
        datasets.as_zip(train),
    )
    with Service(folder) as service:
        service.client("warm").learn(datasets.as_zip(train[:50]))
        first: dict[bool, list[float]] = {True: [], False: []}
        for turn, keep in enumerate((False, True, True, False, False, True)):
            client = service.client(f"shop-{turn}")
            client.create_collection(client.collection, keep_images=keep)
            first[keep].append(seconds(lambda client=client: client.learn(photos)))

        def over_http() -> None:
            sent = service.http.post("/tasks", params={"collection": client.collection}, files={"archive": archive})
            assert client.wait(sent.json()["id"]).already_taught

        command, settings = (
            [PEDCC, "learn", photos, "-c", client.collection],
            environment(url=service.url, api_key=ADMIN_KEY),
        )
        again = {
            "again, HTTP": over_http,
            "again, client": lambda: client.learn(photos),
            "again, CLI": lambda: subprocess.run(command, env=settings, check=True, capture_output=True),
        }
        heading(f"Teaching {len(train):,} photos", "how", "seconds", "of the first time, keeping images")
        timings = {"first, keeping none": first[False], "first, keeping images": first[True]}
        for name, taken in (timings | {name: [seconds(job) for _ in range(3)] for name, job in again.items()}).items():
            row(name, spread(taken), f"{np.median(taken) / np.median(first[True]):.3f}")


def made_up(real: Floats, records: int) -> Iterator[tuple[Images, Network]]:
    """Classes scattered about real features."""
    random, each = np.random.default_rng(0), records // CLASSES
    for part in np.array_split(np.arange(CLASSES), TASKS):
        features = np.repeat(real[part * (len(real) // CLASSES)], each, axis=0)
        features += 0.012 * random.standard_normal(features.shape, dtype=np.float32)
        images = Images([f"class {k:03}" for k in part for _ in range(each)], features)
        yield images, train_on(images.where([at % each < 20 for at in range(len(features))])).network


def large(train: list[Item], folder: Path) -> None:
    real, photo, stream = offline.features_of(train[::10]), train[0].data, load.stream(train)
    for size in SIZES:
        stock_images(folder / str(size), "default", made_up(real, size))
    timings: dict[str, dict[int, list[float]]] = {}

    def note(name: str, size: int, taken: float) -> None:
        timings.setdefault(name, {}).setdefault(size, []).append(taken)

    def visit(size: int, turn: int) -> None:
        started = time.perf_counter()
        with Service(folder / str(size)) as service:
            client = service.client()
            client.predict(photo)
            note(
                "start to first answer" if turn else "first start, with no cached sums",
                size,
                time.perf_counter() - started,
            )
            if not turn:
                return
            client.learn(train[turn].data, label="class 000")  # so that the trainer has started, and is quiet
            client.predict(photo)
            for name, query in {"a page": {}, "a page of one class": {"label": "class 050", "limit": 15}}.items():
                pages = [seconds(partial(service.http.get, "/images", params=query)) for _ in range(9)]
                note(name, size, float(np.median(pages)))
            note("predictions a second", size, scale.rates(service, stream, "default")[0])
            moved = {next(client.images(label=f"class {turn:03}")).id: "class 099"}
            more = datasets.as_zip(train[50 * turn : 50 * turn + 50])
            for name, job in {
                "a relabelling to the next answer": lambda: (
                    client.change_images(relabel=moved),
                    client.predict(photo),
                ),
                "50 more photos to the next answer": lambda: (client.learn(more), client.predict(photo)),
                "the first page of doubtful images": lambda: next(client.images(doubtful=True), None),
            }.items():
                note(name, size, seconds(job))

    for turn, size in itertools.product(range(4), SIZES):
        visit(size, turn)
    heading("Records", "seconds", *(f"{size:,}" for size in SIZES), "ratio")
    for name, taken in timings.items():
        row(name, *(spread(taken[size]) for size in SIZES), np.median(taken[SIZES[1]]) / np.median(taken[SIZES[0]]))


def main() -> None:
    parts = {"teaching": teaching, "large": large}
    parser = datasets.arguments(__doc__)
    parser.add_argument("part", choices=parts)
    options = parser.parse_args()
    describe_machine()
    with serving.scratch() as folder:
        parts[options.part](datasets.read(options.data / "grocery-train.zip"), folder)


if __name__ == "__main__":
    main()
