"""`POST /predict` after one tuning, beside both rivals. The servers take turns, against the machine's drift."""

import argparse
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
from matplotlib.figure import Figure

from benchmarks import installations, load, protocol, rival_models, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from tests.support.processes import Process, free_port

# Workers and the largest batch. The best of a rival's settings, for each measure, stands for it.
SETTINGS = (2, 1), (2, 4), (1, 8), (1, 1)
OURS, VIT, RESNET = "pedcc", "ViT-S, nearest class mean", "ResNet-18, fine-tuned"


class Contender(NamedTuple):
    name: str
    server: Process
    port: int
    images: Iterator[bytes]
    model: Path | None = None

    def turn(self, seconds: float) -> tuple[float, float]:
        """Images a second for eight clients, and the median milliseconds for one. It then sleeps."""
        self.resume()
        crowd, alone = (load.drive(self.port, self.images, n, share * seconds) for n, share in ((8, 1), (1, 0.5)))
        for process in self.server.family():
            process.suspend()
        return crowd.rate, alone.milliseconds()

    def resume(self) -> None:
        for process in self.server.family():
            process.resume()


class Result(NamedTuple):
    rate: float
    milliseconds: float
    mean_recall: float | None = None
    top_1: float | None = None


@contextmanager
def litserve(name: str, model: Path, setting: tuple[int, int], test: Sequence[Item]) -> Iterator[Contender]:
    port = free_port()

    def ready() -> bool | None:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    command = [sys.executable, "-m", "benchmarks.rival", model, *setting, port]
    with serving.scratch() as folder, Process(command, folder / "log") as server:
        server.wait_for(ready)
        yield Contender(name, server, port, load.stream(test), model)


def race(name: str, train: list[Item], test: list[Item], options: argparse.Namespace) -> dict[str, Result]:
    folders = {VIT: rival_models.vit(), RESNET: rival_models.resnet(train, options.size, options.steps)}
    with ExitStack() as stack:
        service = stack.enter_context(installations.prepared(name, train, options))
        contenders = [Contender(OURS, service, service.port, load.stream(test))]
        contenders[0].turn(4)  # to warm up
        for rival, folder in folders.items():
            for model in (folder / f"{precision}.onnx" for precision in options.precisions):
                for setting in SETTINGS:
                    contenders.append(stack.enter_context(litserve(rival, model, setting, test)))
                    contenders[-1].turn(options.seconds)
        turns = np.median([[each.turn(options.seconds) for each in contenders] for _ in range(options.turns)], axis=0)
        contenders[0].resume()
        results = {}
        for who in (OURS, *folders):
            own = [at for at, contender in enumerate(contenders) if contender.name == who]
            fastest = max(own, key=lambda at: turns[at, 0])
            scored = who == OURS or not options.speed_only
            scores = protocol.scores(answers(contenders[fastest], train, test), test) if scored else ()
            print(f"<!-- {who}: {turns[own].round(1).tolist()} -->", flush=True)
            results[who] = Result(turns[fastest, 0], turns[own, 1].min(), *scores)
    return results


def answers(contender: Contender, train: Sequence[Item], test: Sequence[Item]) -> list[str]:
    if contender.name == OURS:
        return [answer.label for answer in contender.server.client().predict_many(item.data for item in test)]
    rule = rival_models.vit_answers if contender.name == VIT else rival_models.resnet_answers
    return rule(contender.model, train, test)


def plot(results: Mapping[str, Mapping[str, Result]], path: Path) -> None:
    figure = Figure(figsize=(2 * len(results) + 1, 3.4), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for (name, own), panel in zip(results.items(), panels, strict=True):
        for (who, result), marker in zip(own.items(), "o^s", strict=True):
            panel.plot(result.rate, result.top_1, marker, label=who)
        panel.set(title=name, xlabel="images a second", xlim=(0, 1.1 * max(result.rate for result in own.values())))
    figure.supylabel("accuracy (%)")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = installations.arguments(__doc__)
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2, help="of load in each turn")
    parser.add_argument("--size", type=int, default=160, help="the ResNet's")
    parser.add_argument("--steps", type=int, default=400, help="the ResNet's")
    parser.add_argument("--precisions", nargs="+", choices=rival_models.PRECISIONS, default=rival_models.PRECISIONS)
    outputs = parser.add_mutually_exclusive_group()
    outputs.add_argument("--speed-only", action="store_true", help="the rivals are not scored")
    outputs.add_argument("--plot", type=Path)
    parser.set_defaults(sets=["grocery", "cifar100", "signs", "coffee", "cars"])
    options, results = parser.parse_args(), dict[str, dict[str, Result]]()
    describe_machine()
    columns = "images a second", "ms for one client", *protocol.SCORES, "pedcc's throughput", "pedcc's latency"
    heading(f"Medians of {options.turns} turns", "set", "server", *columns)
    for name, train, test in protocol.chosen_sets(options):
        results[name] = race(name, train, test, options)
        for who, result in results[name].items():
            row(name, who, *result, *np.divide(results[name][OURS][:2], result[:2]))
    for who in (VIT, RESNET):
        ratios = [own[OURS].rate / own[who].rate for own in results.values()]
        row("geometric mean", who, *[""] * len(Result._fields), np.exp(np.log(ratios).mean()), "")
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
