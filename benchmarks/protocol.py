"""What the suite's benchmarks share: which sets run, and how answers are scored."""

import argparse
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Item

SCORES = ("mean recall", "top-1")


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = datasets.arguments(description)
    parser.add_argument("sets", nargs="*", default=datasets.SUITE, help="by default, the whole suite")
    parser.add_argument("--each", type=int, default=10**9, help="the most images a class, in both splits")
    return parser


def chosen_sets(options: argparse.Namespace) -> Iterator[tuple[str, list[Item], list[Item]]]:
    """Each one's name, training images and test images."""
    for name in options.sets:
        train, test = (datasets.first_of_each(split, options.each) for split in datasets.suite_set(options.data, name))
        yield name, train, test


def scores(answers: Sequence[str], items: Sequence[Item]) -> tuple[float, float]:
    """`SCORES`, in percent. In mean recall each class counts alike, so naming the largest one earns little."""
    right = np.array([answer == item.label for answer, item in zip(answers, items, strict=True)])
    classes = np.unique([item.label for item in items], return_inverse=True)[1]
    return 100 * float(np.mean(np.bincount(classes, right) / np.bincount(classes))), 100 * float(right.mean())
