"""The gate: one posterior over all classes, which makes independent experts comparable."""

import numpy as np

from pedcc.ml.arrays import Floats, Integers
from pedcc.ml.statistics import Statistics

SHRINKAGE = 0.1
# With one image a class, or identical ones, there is no scatter. This floor, far under the
# variance of real photos, then leaves a sharp nearest-mean rule that no cosine can outvote.
LEAST_VARIANCE = 1e-5
# The mean of n images is itself uncertain. Without this allowance, classes of two or three
# images lose nearly everything to large neighbours.
SMALL_CLASS_ALLOWANCE = 0.5


class Gate:
    """Gaussian classes with one shared covariance."""

    def __init__(self, statistics: Statistics) -> None:
        counts, means = statistics.counts, statistics.means
        dimension = means.shape[1]
        covariance = statistics.scatter / max(int(counts.sum()) - len(counts), 1)
        variance = max(float(np.trace(covariance)) / dimension, LEAST_VARIANCE)
        shrunk = (1 - SHRINKAGE) * covariance + SHRINKAGE * variance * np.eye(dimension)
        whitening = np.linalg.inv(np.linalg.cholesky(shrunk)).T
        # Measuring from the middle of the classes keeps the float32 differences below accurate.
        self._origin = means.mean(axis=0).astype(np.float32)
        self._whitening = np.ascontiguousarray(whitening, dtype=np.float32)
        self._means = (means - self._origin).astype(np.float32) @ self._whitening
        self._squared_lengths = np.square(self._means, dtype=np.float64).sum(axis=1)
        self._spread = 1 + SMALL_CLASS_ALLOWANCE / counts

    def log_posterior(self, features: Floats, among: Integers | slice = slice(None)) -> Floats:
        """log p(k) for one image's features [D], over the classes that `among` selects."""
        point = (features - self._origin) @ self._whitening
        distances = self._squared_lengths - 2 * (self._means @ point) + float(point @ point)
        logits: Floats = (-0.5 * distances / self._spread)[among]
        logits -= logits.max()
        logits -= np.log(np.exp(logits).sum())
        return logits
