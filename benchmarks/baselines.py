"""Embeddings plus nearest neighbour: what a user would otherwise build."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from benchmarks.datasets import Item
from pedcc.arrays import Floats, unit
from pedcc.ml.gate.statistics import measure


def nearest_mean(train: Sequence[Item], features: Floats, questions: Floats) -> list[str]:
    """Both rules take one vector for each image."""
    sums = measure(features, [item.label for item in train])
    return [sums.labels[k] for k in (questions @ unit(sums.means).T).argmax(axis=1)]


def nearest_neighbours(train: Sequence[Item], features: Floats, questions: Floats, k: int = 10) -> list[str]:
    """A tie goes to the class of the nearest."""
    nearest = np.argsort(-questions @ unit(features).T, axis=1)[:, :k]
    return [Counter(train[at].label for at in row).most_common(1)[0][0] for row in nearest]
