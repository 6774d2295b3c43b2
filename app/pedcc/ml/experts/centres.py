"""PEDCC: predefined evenly-distributed class centroids."""

import numpy as np

from pedcc.arrays import Floats, unit

_MOST_STEPS = 600
_STEP_BUDGET = 1e11  # multiplications; sets that exhaust it start nearly even, being high-dimensional
_BLOCK = 1024  # rows of the K×K cosine matrix held at once


def evenly_distributed_centres(count: int, dimension: int) -> Floats:
    """Return [count, dimension] unit vectors, as far from each other as possible.

    Up to 2·dimension points the optimum has a closed form. Beyond that it is approached by
    simulating repelling charges, as the paper's authors do. The result is deterministic.
    """
    if count < 1 or dimension < 1:
        raise ValueError("count and dimension must be at least 1")
    if 1 < count <= dimension + 1:
        centres = np.pad(_simplex(count), ((0, 0), (0, dimension - count + 1)))
    elif count <= 2 * dimension or dimension == 1:
        centres = _cross_polytope(count, dimension)
    else:
        centres = _repelled(count, dimension)
    return centres.astype(np.float32)


def _simplex(count: int) -> Floats:
    """[count, count − 1], every pair at cosine −1/(count − 1): the Helmert basis, transposed."""
    basis = np.triu(np.ones((count, count - 1)))
    steps = np.arange(1, count)
    basis[steps, steps - 1] = -steps
    return unit(basis / np.sqrt(steps * (steps + 1)))


def _cross_polytope(count: int, dimension: int) -> Floats:
    """The axes, then their opposites. No d + 2 points can all be more than 90° apart (Rankin)."""
    points = np.arange(count)
    centres = np.zeros((count, dimension))
    centres[points, points % dimension] = np.where(points // dimension % 2, -1, 1)
    return centres


def _repelled(count: int, dimension: int) -> Floats:
    points = unit(np.random.default_rng(0).standard_normal((count, dimension), dtype=np.float32))
    steps = int(np.clip(_STEP_BUDGET / (2 * count * count * dimension), 2, _MOST_STEPS))
    for done in np.linspace(0, 1, steps, endpoint=False, dtype=np.float32):
        for start in range(0, count, _BLOCK):
            block = points[start : start + _BLOCK]
            squared = np.maximum(2 - 2 * block @ points.T, 1e-12)
            np.fill_diagonal(squared[:, start:], np.inf)
            nearest = squared.min(axis=1, keepdims=True)
            # The force's range shrinks as the run goes on, until only the nearest neighbours push.
            charge = np.exp(np.maximum((2 + 30 * done) * np.log(nearest / np.minimum(squared, 4)), -30))
            push = -(charge @ points)
            push -= block * np.sum(push * block, axis=1, keepdims=True)
            block[:] = unit(block + 0.2 * (1 - done) ** 2 * np.sqrt(nearest) * unit(push))
    return points
