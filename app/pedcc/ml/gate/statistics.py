"""Sums over features. They add, so experts together know what their images together would."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pedcc.arrays import Floats, Integers

_BLOCK = 4096  # images held in float64 at once


@dataclass(frozen=True)
class Statistics:
    labels: tuple[str, ...]
    counts: Integers  # [K]
    means: Floats  # [K, D], or [K, views, D]
    scatter: Floats  # [D, D], or [views, D, D]: of every image about the mean of its class
    degrees: int  # of freedom in the scatter: images less classes

    def view(self, view: int) -> Statistics:
        return replace(self, means=self.means[:, view], scatter=self.scatter[view])

    def relabelled(self, names: Mapping[str, str]) -> Statistics:
        """A class that `names` lacks is dropped, but for its scatter. `pool` then sorts and joins the rest."""
        kept = [row for row, label in enumerate(self.labels) if label in names]
        labels = tuple(names[self.labels[row]] for row in kept)
        return replace(self, labels=labels, counts=self.counts[kept], means=self.means[kept])


def measure(features: Floats, labels: Sequence[str]) -> Statistics:
    """Summarise features [N, D] or [N, views, D], one label each. Classes come out sorted by label."""
    classes = tuple(sorted(set(labels)))
    targets = positions(labels, classes)
    counts = np.bincount(targets)
    means = np.zeros((len(classes), *features.shape[1:]))
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(features), _BLOCK)]
    for block in blocks:
        np.add.at(means, targets[block], features[block].astype(np.float64))
    means = (means.T / counts).T
    scatter = np.zeros((*features.shape[1:], features.shape[-1]))
    for block in blocks:
        scatter += scatter_of(features[block] - means[targets[block]])
    return Statistics(classes, counts, means, scatter, len(features) - len(classes))


def pool(parts: Iterable[Statistics]) -> Statistics:
    """Join at least one set of statistics. A label that occurs several times becomes one class."""
    classes: dict[str, tuple[int, Floats]] = {}
    scatter, degrees = np.zeros(()), 0
    for part in parts:
        gaps = []
        for label, count, mean in zip(part.labels, part.counts.tolist(), part.means, strict=True):
            if label in classes:
                old_count, old_mean = classes[label]
                total = old_count + count
                gap = mean.astype(np.float64) - old_mean
                gaps.append(np.sqrt(old_count * count / total) * gap)
                classes[label] = total, old_mean + gap * count / total
            else:
                classes[label] = count, mean
        scatter, degrees = scatter + part.scatter, degrees + part.degrees + len(gaps)
        if gaps:
            scatter += scatter_of(np.array(gaps))
    labels = tuple(sorted(classes))
    return Statistics(
        labels,
        np.array([classes[label][0] for label in labels], dtype=np.int64),
        np.array([classes[label][1] for label in labels], dtype=np.float64).reshape(len(labels), *scatter.shape[:-1]),
        scatter,
        degrees,
    )


def subtract(whole: Statistics, part: Statistics) -> Statistics:
    """What `pool` would join with `part` to give `whole`. A class with no image left is dropped."""
    rows, counts, means = positions(part.labels, whole.labels), whole.counts.copy(), whole.means.astype(np.float64)
    counts[rows] -= part.counts
    left = counts[rows] > 0
    rows, taken = rows[left], part.counts[left]
    gaps = (part.means[left] - means[rows]).T
    means[rows] -= (gaps * taken / counts[rows]).T
    scatter = whole.scatter - part.scatter - scatter_of((gaps * np.sqrt(taken * whole.counts[rows] / counts[rows])).T)
    labels = tuple(label for label, count in zip(whole.labels, counts, strict=True) if count)
    return Statistics(labels, counts[counts > 0], means[counts > 0], scatter, whole.degrees - part.degrees - len(rows))


def scatter_of(rows: Floats) -> Floats:
    """The sum of the outer products of rows [N, D], or for each view of rows [N, views, D]."""
    stacked = np.moveaxis(rows, 0, -2)
    scatter: Floats = stacked.swapaxes(-1, -2) @ stacked
    return scatter


def positions(labels: Iterable[str], classes: Sequence[str]) -> Integers:
    """Each label's index in `classes`."""
    index = {label: position for position, label in enumerate(classes)}
    return np.array([index[label] for label in labels], dtype=np.int64)
