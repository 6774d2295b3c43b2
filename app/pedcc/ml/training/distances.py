"""The second paper's `dist_bt`: the mean distance between an image of one class and an image of another."""

from collections.abc import Iterator

import numpy as np

from pedcc.arrays import Floats, Integers

_BLOCK = 1024  # so at most _BLOCK² distances exist at once


def distance_matrix(features: Floats, targets: Integers, classes: int) -> Floats:
    """[classes, classes], exact over all pairs of features [N, d]. NaN for a class with no image."""
    matrix = np.full((classes, classes), np.nan)
    present = np.unique(targets)
    for rows, block in _rows(features, targets):
        matrix[np.ix_(present[rows], present)] = block
    return matrix


def closest_pairs(features: Floats, targets: Integers, count: int) -> list[tuple[int, int, float]]:
    """(class, class, dist_bt), closest first, without ever holding the whole matrix."""
    present = np.unique(targets)
    pairs: list[tuple[int, int, float]] = []
    for rows, block in _rows(features, targets):
        block[rows[:, None] >= np.arange(len(present))] = np.inf
        nearest = np.argpartition(block, min(count, block.size - 1), axis=None)[:count]
        for row, column in zip(*np.unravel_index(nearest, block.shape), strict=True):
            if block[row, column] < np.inf:
                pairs.append((int(present[rows[row]]), int(present[column]), float(block[row, column])))
    return sorted(pairs, key=lambda pair: (pair[2], pair))[:count]


def _rows(features: Floats, targets: Integers) -> Iterator[tuple[Integers, Floats]]:
    """A few rows of the matrix at a time, among the classes that are present."""
    _, dense, counts = np.unique(targets, return_inverse=True, return_counts=True)
    order = np.argsort(dense, kind="stable")
    starts = np.append(0, np.cumsum(counts))
    for first in range(0, len(counts), _BLOCK // 4):
        last = min(first + _BLOCK // 4, len(counts))
        sums = np.zeros((last - first, len(counts)))
        own = order[starts[first] : starts[last]]
        for top in range(0, len(own), _BLOCK):
            for left in range(0, len(order), _BLOCK):
                these, those = own[top : top + _BLOCK], order[left : left + _BLOCK]
                rows, row_starts = np.unique(dense[these], return_index=True)
                columns, column_starts = np.unique(dense[those], return_index=True)
                by_column = np.add.reduceat(_euclidean(features[these], features[those]), column_starts, axis=1)
                sums[np.ix_(rows - first, columns)] += np.add.reduceat(by_column, row_starts)
        yield np.arange(first, last), sums / np.outer(counts[first:last], counts)


def _euclidean(these: Floats, those: Floats) -> Floats:
    these, those = these.astype(np.float64), those.astype(np.float64)
    squared = np.square(these).sum(axis=1)[:, None] + np.square(those).sum(axis=1) - 2 * these @ those.T
    distances: Floats = np.sqrt(np.maximum(squared, 0))
    return distances
