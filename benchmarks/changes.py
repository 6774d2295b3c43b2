"""What more images, corrections, undoing and backups do to the answers."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks import datasets, offline, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.pooled import Pooled
from pedcc.registry.editor import Editor
from pedcc.services.admin import backups
from pedcc.services.backend import Backend
from pedcc.services.versions.snapshots import build_snapshot
from pedcc.settings import Settings
from tests.support.experts import train_expert
from tests.support.stock import stock_images


def correction(item: Item) -> Expert:
    return train_expert(offline.images_of([item]), corrected=[item.label])[0]


def mistakes(ensemble: Ensemble, items: Sequence[Item]) -> list[Item]:
    return [
        item
        for item, answer in zip(items, offline.answers(ensemble, items), strict=True)
        if answer.top[0].label != item.label
    ]


def in_two_parts(train: list[Item], test: list[Item]) -> tuple[float, float]:
    first = datasets.first_of_each(train, 3)
    rest = sorted(set(train).difference(first))
    return offline.accuracy(offline.taught([first, rest]), test), offline.accuracy(offline.taught([train]), test)


def fifty_corrections(train: list[Item], test: list[Item]) -> tuple[int, float]:
    """How many are then answered rightly, and the change in accuracy on the other images."""
    pooled = offline.pooled(datasets.split_by_class(train, 10))
    before = Ensemble(pooled)
    wrong = mistakes(before, test)
    chosen = [wrong[at] for at in np.random.default_rng(0).choice(len(wrong), 50, replace=False)]
    after = Ensemble(Pooled.of(((f"correction {n}", correction(item)) for n, item in enumerate(chosen)), pooled))
    others = sorted(set(test).difference(chosen))
    return 50 - len(mistakes(after, chosen)), offline.accuracy(after, others) - offline.accuracy(before, others)


def a_year(train: list[Item]) -> tuple[list[Expert], list[Expert]]:
    """52 tasks of five images a class. The other images then pass by, and up to 1,000 wrong answers are corrected."""
    first = datasets.first_of_each(train, 5)
    tasks = [train_expert(offline.images_of(items))[0] for items in datasets.split_by_class(first, 52)]
    pooled, random = Pooled.of((str(n), expert) for n, expert in enumerate(tasks)), np.random.default_rng(0)
    passing, corrections = sorted(set(train).difference(first)), []
    for week in np.array_split(random.permutation(len(passing)), 20):
        wrong = mistakes(Ensemble(pooled), [passing[at] for at in week])[: 1000 - len(corrections)]
        slips = (
            item._replace(label=str(random.choice(pooled.statistics.labels))) if random.random() < 0.05 else item
            for item in wrong
        )
        new = [correction(item) for item in slips]
        pooled = Pooled.of(((f"correction {len(corrections) + n}", expert) for n, expert in enumerate(new)), pooled)
        corrections += new
    return tasks, corrections


def undoing(train: list[Item], test: list[Item], folder: Path) -> Iterator[tuple[str, int]]:
    """Each way back, through the real registry and store, and the test images whose whole answer is as before."""

    def answers(place: str, number: int | None = None) -> list[object]:
        backend = Backend(Settings(data_dir=folder / place))
        with closing(backend.database):
            version = backend.catalogue.latest("default")
            version = version._replace(number=number or version.number)
            snapshot = build_snapshot(backend.database, backend.artifact, version, backend.catalogue.describe(version))
            return offline.answers(snapshot.ensemble, test, top_k=3)

    def same(these: list[object], those: list[object]) -> int:
        return sum(this == that for this, that in zip(these, those, strict=True))

    stock_images(folder, "default", map(offline.trained, datasets.split_by_class(train, 5)))
    four, five, backend = answers("data", 4), answers("data"), Backend(Settings(data_dir=folder / "data"))
    last = list(backend.catalogue.describe(backend.catalogue.latest("default")).experts)[-1]
    Editor(backend.database).remove_expert("default", last)
    yield "remove an expert", same(answers("data"), four)
    Editor(backend.database).restore("default", 5)
    yield "restore a version", same(answers("data"), five)
    backups.back_up(backend.settings, folder / "backup.zip")
    backups.restore(Settings(data_dir=folder / "restored"), folder / "backup.zip")
    yield "back up and restore", same(answers("restored"), five)


def main() -> None:
    options = datasets.arguments(__doc__).parse_args()
    describe_machine()
    heading("Changes", "set", "what", "result")
    for name in ("grocery", "cifar100"):
        train, test = datasets.train_and_test(options.data, name)
        row(
            name, "3 images a class, then the rest", "{:.2f}, against {:.2f} at once".format(*in_two_parts(train, test))
        )
        row(name, "50 corrections", "{} then right; others {:+.2f} points".format(*fifty_corrections(train, test)))
        with serving.scratch() as folder:
            for way, unchanged in undoing(train, test, folder):
                row(name, way, f"{unchanged:,} of {len(test):,} answers the same")
    tasks, corrections = a_year(train)
    without, with_them = (
        Ensemble(Pooled.of((str(n), e) for n, e in enumerate(experts))) for experts in (tasks, tasks + corrections)
    )
    figures = offline.accuracy(with_them, test), offline.accuracy(without, test)
    row(name, f"52 tasks and {len(corrections):,} corrections", "{:.2f}, against {:.2f} without".format(*figures))


if __name__ == "__main__":
    main()
