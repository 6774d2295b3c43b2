"""The gate: one posterior over all classes, which makes independent experts comparable."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats, Integers, namespace
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import Statistics, positions
from pedcc.ml.hyperparameters import LEAST_VARIANCE, SHRINKAGE, SMALL_CLASS_ALLOWANCE, TWIN_REMOTENESS


class Comparison(NamedTuple):
    """Both are [K] for one image, or [N, K] for several."""

    distances: Floats  # see `_compare`, over 1 + 0.35/n; the posterior is softmax(−½ distances)
    similarities: Floats  # cosines to the class means, whitened


class Gate:
    """Gaussian classes with one shared covariance. A corrected photo is a further centre of its class."""

    def __init__(
        self,
        statistics: Statistics,
        corrections: Embeddings | None = None,
        twins: Collection[str] = (),
        shrinkage: float = SHRINKAGE,
    ) -> None:
        """`twins` are classes of one photo, of which another class has a near copy."""
        self._counts, means = statistics.counts, statistics.means
        self._degrees, self._shrinkage = max(statistics.degrees, 1), shrinkage
        covariance = statistics.scatter / self._degrees
        variance = max(float(np.trace(covariance)) / len(covariance), LEAST_VARIANCE)
        shrunk = (1 - shrinkage) * covariance + shrinkage * variance * np.eye(len(covariance))
        self._whitening = np.ascontiguousarray(_triangular_inverse(np.linalg.cholesky(shrunk)).T, dtype=np.float32)
        # From halfway to the classes' middle, angles best tell classes and strangers apart.
        self._origin = (means.mean(axis=0) / 2).astype(np.float32)
        self._corrected, self._further = _by_class(
            positions(corrections.labels if corrections else (), statistics.labels), len(means)
        )
        self._centres = self._whitened(np.concatenate([means, corrections.features]) if corrections else means)
        self._squared_lengths = np.square(self._centres, dtype=np.float64).sum(axis=1)
        self._twins = positions(twins, statistics.labels)
        self._spread = 1 + SMALL_CLASS_ALLOWANCE / self._counts

    @property
    def middle(self) -> Floats:
        """The mean of the class means."""
        return np.asarray(2 * self._origin)

    def read(self, features: Floats) -> Comparison:
        """For one image's features [D]."""
        point = self._whitened(features)
        distances, similarities = _compare(point @ point, self._centres @ point, self._squared_lengths)
        classes, xp = len(self._counts), namespace(features)
        if len(self._corrected):
            distances[self._corrected] = xp.min(distances[self._further], axis=1)
            similarities[self._corrected] = xp.max(similarities[self._further], axis=1)
        return self._discounted(distances[:classes] / self._spread, similarities[:classes])

    def read_unseen(self, features: Floats) -> Comparison:
        """For images [N, D] that it was not fitted on. As in `read_without`, only the class means count."""
        classes, points = len(self._counts), self._whitened(features)
        products, lengths = points @ self._centres[:classes].T, self._squared_lengths[:classes]
        distances, similarities = _compare(_dots(points, points)[:, None], products, lengths)
        return self._discounted(distances / self._spread, similarities)

    def read_without(self, features: Floats, targets: Integers) -> Comparison:
        """For training images [N, D], each as if it had never been seen. Their classes need two images.

        Taking one image out lowers the covariance by rank one, so Sherman–Morrison gives the new
        inverse: whitened, a·b becomes a·b + gain (a·r)(b·r), with r the image's residual.
        """
        classes, own = len(self._counts), (np.arange(len(targets)), targets)
        means, counts = self._centres[:classes], self._counts[targets]
        points = self._whitened(features)
        residuals = points - means[targets]
        products, along = (points @ means.T).astype(np.float64), (residuals @ means.T).astype(np.float64)
        lengths = np.tile(self._squared_lengths[:classes], (len(targets), 1))
        moved = means[targets] - residuals / (counts - 1)[:, None]
        products[own], along[own], lengths[own] = (_dots(moved, other) for other in (points, residuals, moved))

        share = (1 - self._shrinkage) * counts / (counts - 1) / self._degrees
        gain = (share / np.maximum(1 - share * _dots(residuals, residuals), 1e-6))[:, None]
        point_along = _dots(points, residuals)[:, None]
        distances, similarities = _compare(
            _dots(points, points)[:, None] + gain * point_along**2,
            products + gain * point_along * along,
            lengths + gain * along**2,
        )
        spread = np.tile(self._spread, (len(targets), 1))
        spread[own] = 1 + SMALL_CLASS_ALLOWANCE / (counts - 1)
        return self._discounted(distances / spread, similarities)

    def separations(self, classes: Integers) -> Floats:
        """The Mahalanobis distance from each of these classes' means to every class mean, [N, K]."""
        means, lengths = self._centres[: len(self._counts)], self._squared_lengths[: len(self._counts)]
        separations: Floats = np.sqrt(np.maximum(lengths[classes, None] + lengths - 2 * means[classes] @ means.T, 0))
        return separations

    def _discounted(self, distances: Floats, similarities: Floats) -> Comparison:
        if len(twins := self._twins):
            distances[..., twins] *= TWIN_REMOTENESS
            remote = 1 - TWIN_REMOTENESS * (1 - similarities[..., twins])
            similarities[..., twins] = namespace(remote).clip(remote, min=-1)
        return Comparison(distances, similarities)

    def _whitened(self, features: Floats) -> Floats:
        xp = namespace(features)
        whitened: Floats = (xp.astype(features, xp.float32) - self._origin) @ self._whitening
        return whitened


def log_softmax(logits: Floats) -> Floats:
    """Along the last axis."""
    xp = namespace(logits)
    shifted: Floats = logits - xp.max(logits, axis=-1, keepdims=True)
    shifted -= xp.log(xp.sum(xp.exp(shifted), axis=-1, keepdims=True))
    return shifted


def _by_class(corrected: Integers, classes: int) -> tuple[Integers, Integers]:
    """The classes that have corrections, and a row for each with its centres' positions. Its mean fills the row up."""
    owners, counts = np.unique(corrected, return_counts=True)
    rows = np.repeat(owners[:, None], counts.max(initial=0) + 1, axis=1)
    for row, owner in zip(rows, owners, strict=True):
        own = classes + np.flatnonzero(corrected == owner)
        row[: len(own)] = own
    return owners, rows


def _triangular_inverse(lower: Floats) -> Floats:
    """By halves. NumPy's general inverse takes three times as long, and each new version waits for two."""
    half = len(lower) // 2
    if half < 64:
        return np.linalg.inv(lower)
    first, second = _triangular_inverse(lower[:half, :half]), _triangular_inverse(lower[half:, half:])
    return np.block([[first, np.zeros((half, len(second)))], [-second @ lower[half:, :half] @ first, second]])


def _compare(point_lengths: Floats | float, products: Floats, centre_lengths: Floats) -> tuple[Floats, Floats]:
    """Squared Mahalanobis distances and cosines, from squared lengths and dot products.

    Each centre is first scaled to the image's own length. Otherwise classes near the origin, the
    vague ones, attract every blurred or unusual image.
    """
    xp = namespace(products)
    cosines = products / xp.sqrt(xp.clip(point_lengths * centre_lengths, min=1e-24))
    return 2 * point_lengths * xp.clip(1 - cosines, min=0), cosines


def _dots(these: Floats, those: Floats) -> Floats:
    dots: Floats = np.einsum("nd,nd->n", these, those, dtype=np.float64)
    return dots
