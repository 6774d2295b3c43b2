"""Sort images with no label into piles of look-alikes."""

import numpy as np

from pedcc.arrays import Floats, unit
from pedcc.ml.hyperparameters import PILE_COSINE


def piles(features: Floats) -> list[int]:
    """For centred features [N, D]: the first row of each one's pile, which is the one most like it on average."""
    vectors = unit(features.astype(np.float32))
    cosines, firsts = vectors @ vectors.T, np.arange(len(vectors))
    for row in range(1, len(vectors)):
        means = np.bincount(firsts[:row], cosines[row, :row]) / np.maximum(np.bincount(firsts[:row]), 1)
        if means.max() >= PILE_COSINE:
            firsts[row] = means.argmax()
    return list(firsts.tolist())
