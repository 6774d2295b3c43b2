"""`POST /predict` beside LitServe in the same run, and the time and memory that learning takes."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
import numpy as np

from benchmarks import datasets, load, rival, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from tests.support.processes import Process, Service, free_port

# (workers, largest batch). The best of them, for each measure, is the rival.
# The one for latency runs thrice: in some starts it is no quicker than on one thread.
TUNINGS = {"onnx": [(2, 1), (2, 4), (1, 8), *[(1, 1)] * 3], "torch": [(2, 4), (1, 8)]}


@contextmanager
def litserve(engine: str, workers: int, batch: int) -> Iterator[int]:
    port = free_port()

    def ready() -> bool | None:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    command = [sys.executable, "-m", "benchmarks.rival", engine, workers, batch, port]
    with serving.scratch() as folder, Process(command, folder / "log") as server:
        server.wait_for(ready)
        yield port


def measure(port: int, images: Iterator[bytes], seconds: float, collection: str = "default") -> tuple[float, float]:
    """Images a second for eight clients, and the median milliseconds for one."""
    load.drive(port, images, 8, 1.5, collection)
    crowd, alone = (load.drive(port, images, n, share * seconds, collection) for n, share in ((8, 1), (1, 0.4)))
    return crowd.rate, alone.milliseconds()


def learning_against_predicting(service: Service, items: list[Item], collection: str) -> tuple[float, float]:
    client, archive, started = service.client(collection), datasets.as_zip(items), time.perf_counter()
    client.learn(archive)
    assert client.predict(items[0].data).label == items[0].label
    learning = time.perf_counter() - started
    return learning, load.drive(service.port, (item.data for item in items), 8, 600, collection).seconds


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("--seconds", type=float, default=7, help="of load on each server")
    options = parser.parse_args()
    train, test = datasets.train_and_test(options.data, "grocery")
    images, best = load.stream(train + test), {}
    rival.quantised_model()
    describe_machine()
    heading("LitServe", "engine", "workers", "batch", "images a second", "ms for one client")
    for engine, tunings in TUNINGS.items():
        figures = []
        for tuning in tunings:
            with litserve(engine, *tuning) as port:
                figures.append(measure(port, images, options.seconds))
            row(engine, *tuning, *figures[-1])
        best[engine] = max(rate for rate, _ in figures), min(latency for _, latency in figures)
    heading("pedcc", "encoder", "images a second", "× ONNX", "× PyTorch", "ms for one client", "× ONNX")
    for encoder in ("balanced", "fast", "accurate"):
        with serving.service(encoder=encoder) as service:
            for items in datasets.split_by_class(datasets.first_of_each(train, 2), 3):
                service.client().learn(datasets.as_zip(items))
            rate, latency = measure(service.port, images, options.seconds)
        row(encoder, rate, rate / best["onnx"][0], rate / best["torch"][0], latency, latency / best["onnx"][1])
    heading(
        "200 new photos", "seconds to a right answer", "seconds to predict them", "ratio", "MB, gateway and trainer"
    )
    with serving.service() as service:
        batches = [datasets.first_of_each(items, 25)[:200] for items in datasets.split_by_class(train, 4)]
        timings = [learning_against_predicting(service, items, "default") for items in batches][1:]
        learning, predicting = np.median(timings, axis=0)
        row(learning, predicting, learning / predicting, round(serving.megabytes(*service.family())))


if __name__ == "__main__":
    main()
