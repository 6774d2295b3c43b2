"""`POST /predict` beside LitServe. The servers take turns, so that the machine's drift hits all alike."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np

from benchmarks import datasets, load, offline, rival, serving
from benchmarks.datasets import Item
from benchmarks.encoders import SPECS
from benchmarks.reporting import describe_machine, heading, row
from tests.support.processes import Process, Service, free_port
from tests.support.stock import stock_images

# (engine, workers, largest batch). The best of an engine's, for each measure, is the rival.
TUNINGS = [("onnx", 2, 1), ("onnx", 2, 4), ("onnx", 1, 8), ("onnx", 1, 1), ("torch", 2, 1), ("torch", 2, 4)]


class Contender(NamedTuple):
    name: str
    server: Process
    port: int
    images: Iterator[bytes]

    def turn(self, seconds: float) -> tuple[float, float]:
        """Images a second for eight clients, and the median milliseconds for one. It then sleeps."""
        for process in (family := self.server.family()):
            process.resume()
        crowd, alone = (load.drive(self.port, self.images, n, share * seconds) for n, share in ((8, 1), (1, 0.5)))
        for process in family:
            process.suspend()
        return crowd.rate, alone.milliseconds()


@contextmanager
def litserve(tuning: tuple[str, int, int], folder: Path, test: list[Item]) -> Iterator[Contender]:
    port = free_port()

    def ready() -> bool | None:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    with Process([sys.executable, "-m", "benchmarks.rival", *tuning, port], folder / f"{port}.log") as server:
        server.wait_for(ready)
        yield Contender("{}, {} workers, batch {}".format(*tuning), server, port, load.stream(test))


@contextmanager
def ours(encoder: str, folder: Path, train: list[Item], test: list[Item]) -> Iterator[Contender]:
    spec, tasks = SPECS[encoder], datasets.in_ten_tasks(train)
    stock_images(folder, "default", (offline.trained(items, spec) for items in tasks), spec)
    with Service(folder, encoder=encoder) as service:
        yield Contender(f"pedcc, {encoder}", service, service.port, load.stream(test))


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("set", nargs="?", default="grocery", help="NAME, for NAME-train.zip and NAME-test.zip")
    parser.add_argument("--encoders", nargs="+", choices=SPECS, default=SPECS)
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2, help="of load in each turn")
    options = parser.parse_args()
    train, test = datasets.train_and_test(options.data, options.set)
    rival.quantised_model()
    describe_machine()
    with ExitStack() as stack:
        folder, contenders = stack.enter_context(serving.scratch()), []
        for start in [
            *(litserve(tuning, folder, test) for tuning in TUNINGS),
            *(ours(encoder, folder / encoder, train, test) for encoder in options.encoders),
        ]:
            contenders.append(stack.enter_context(start))
            contenders[-1].turn(4)  # to warm up
        turns = np.array([[each.turn(options.seconds) for each in contenders] for _ in range(options.turns)])
    rates, latencies = np.median(turns, axis=0).T
    onnx, torch = ([at for at, tuning in enumerate(TUNINGS) if tuning[0] == encoder] for encoder in ("onnx", "torch"))
    columns = "images a second", "range", "× ONNX", "× PyTorch", "ms for one client", "× ONNX"
    heading(f"Medians of {options.turns} turns on {options.set}", "server", *columns)
    for contender, rate, latency, own in zip(contenders, rates, latencies, turns[..., 0].T, strict=True):
        ratios = rate / rates[onnx].max(), rate / rates[torch].max()
        row(contender.name, rate, f"{own.min():.0f}–{own.max():.0f}", *ratios, latency, latency / latencies[onnx].min())


if __name__ == "__main__":
    main()
