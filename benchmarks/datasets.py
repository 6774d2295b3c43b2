"""The public data sets, as ZIP files of LABEL/FILE, and the protocol that cuts them into tasks."""

import argparse
import io
import os
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

# Each looks like a digit or like its own capital.
EMNIST_LEFT_OUT = {"upper_O", "upper_I", "upper_L", "upper_S", "lower_f", "lower_g", "lower_q"}

# Work like the users' own. `benchmarks.cut` makes all but the first two.
SUITE = ("grocery", "cifar100", "catalogue", "coffee", "signs", "cars", "tiles", "solar", "screws")


class Item(NamedTuple):
    label: str
    name: str
    data: bytes


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    folder = os.environ.get("PEDCC_DATASETS")
    parser.add_argument("--data", type=Path, default=folder, required=not folder, help="the data sets' folder")
    return parser


def read(path: Path, split: str | None = None) -> list[Item]:
    with zipfile.ZipFile(path) as archive:
        names = sorted(name for name in archive.namelist() if not split or name.startswith(f"{split}/"))
        return [Item(*name.split("/")[-2:], archive.read(name)) for name in names if not name.endswith("/")]


def train_and_test(folder: Path, name: str) -> tuple[list[Item], list[Item]]:
    return read(folder / f"{name}-train.zip"), read(folder / f"{name}-test.zip")


def suite_set(folder: Path, name: str) -> tuple[list[Item], list[Item]]:
    """The training and the test images of any set, whether it is one file or two."""
    if name == "catalogue":  # it has product shots alone, and is asked about photos from the shops
        photos = read(folder / "grocery-test.zip")
        test = [item for label in class_order(photos) for item in among(photos, [label])[::4]]
        return read(folder / "catalogue.zip", "train"), test
    if (path := folder / f"{name}.zip").exists():
        return read(path, "train"), read(path, "test")
    return train_and_test(folder, name)


def class_order(items: Iterable[Item], seed: int = 1993) -> list[str]:
    return [str(label) for label in np.random.RandomState(seed).permutation(sorted({item.label for item in items}))]


def into_tasks(order: Sequence[str], tasks: int | Sequence[int]) -> list[list[str]]:
    """Into that many tasks, or into tasks of those sizes."""
    if isinstance(tasks, int):
        return [part.tolist() for part in np.array_split(order, tasks)]
    return [part.tolist() for part in np.split(np.array(order), np.cumsum(tasks))[:-1]]


def among(items: Iterable[Item], labels: Collection[str]) -> list[Item]:
    return [item for item in items if item.label in labels]


def first_of_each(items: Iterable[Item], count: int) -> list[Item]:
    seen: Counter[str] = Counter()
    kept = []
    for item in items:
        seen[item.label] += 1
        if seen[item.label] <= count:
            kept.append(item)
    return kept


def as_zip(items: Iterable[Item]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for item in items:
            archive.writestr(f"{item.label}/{item.name}", item.data)
    return file.getvalue()


def split_by_class(items: Sequence[Item], tasks: int, seed: int = 1993) -> list[list[Item]]:
    return [among(items, labels) for labels in into_tasks(class_order(items, seed), tasks)]


def in_tasks(items: Sequence[Item], most: int) -> list[list[Item]]:
    """Or one for each class, if there are fewer."""
    return split_by_class(items, min(most, len(class_order(items))))


def in_ten_tasks(items: Sequence[Item]) -> list[list[Item]]:
    return in_tasks(items, 10)
