"""How well `unknown` and `confidence` can be trusted."""

from collections.abc import Sequence

import numpy as np

from benchmarks import datasets, offline
from benchmarks.datasets import Item, among
from benchmarks.reporting import describe_machine, heading, row
from pedcc.ml.answers import Answer
from pedcc.ml.training.recipes import recipe_for

SETS = ("grocery", "cifar100")
BRIEF = recipe_for(epochs=1)  # the networks play no part in `unknown`


def flagged(found: Sequence[Answer]) -> float:
    return 100 * float(np.mean([answer.unknown for answer in found]))


def auroc(known: Sequence[Answer], untaught: Sequence[Answer]) -> float:
    return float(np.greater.outer(*([answer.familiarity for answer in found] for found in (known, untaught))).mean())


def unknowns(train: list[Item], test: list[Item], strangers: list[Item], tasks: int, seed: int) -> list[float]:
    order = datasets.class_order(train, seed)
    taught, rest = np.split(order, [len(order) * 3 // 4])
    ensemble = offline.taught(datasets.split_by_class(among(train, set(taught)), tasks, seed), recipe=BRIEF)
    known, untaught, alien = (
        offline.answers(ensemble, s) for s in (among(test, set(taught)), among(test, set(rest)), strangers)
    )
    return [flagged(known), flagged(untaught), auroc(known, untaught), flagged(alien)]


def main() -> None:
    options = datasets.arguments(__doc__).parse_args()
    sets = {name: datasets.train_and_test(options.data, name) for name in SETS}
    strangers = datasets.first_of_each(datasets.read(options.data / "emnist-test.zip"), 10)
    describe_machine()
    heading("Expected calibration error, 10 tasks", "set", "images a class", "all classes", "10 given in classes=")
    for name, (train, test) in sets.items():
        for each, items in (("all", train), (5, datasets.first_of_each(train, 5))):
            ensemble = offline.taught(datasets.split_by_class(items, 10))
            groups = datasets.into_tasks(datasets.class_order(train, 0), len(ensemble.labels) // 10)
            asked = [among(test, group) for group in groups]
            narrowed = [
                a for s, group in zip(asked, groups, strict=True) for a in offline.answers(ensemble, s, classes=group)
            ]
            errors = (
                offline.calibration_error(offline.answers(ensemble, test), test),
                offline.calibration_error(narrowed, [item for items in asked for item in items]),
            )
            row(name, each, *(f"{error:.3f}" for error in errors))
    columns = "known flagged", "untaught flagged", "AUROC", "EMNIST flagged"
    heading("A quarter of the classes untaught, means over five class orders", "set", "tasks", *columns)
    for name, (train, test) in sets.items():
        for tasks in (1, 20):
            known, untaught, area, alien = np.mean(
                [unknowns(train, test, strangers, tasks, s) for s in range(5)], axis=0
            )
            row(name, tasks, known, untaught, f"{area:.3f}", alien)


if __name__ == "__main__":
    main()
