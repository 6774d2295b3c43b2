"""Names for the array types that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Pixels = NDArray[np.uint8]
Size = int | tuple[int, int]  # a square's side, or a height and a width


def shape_of(size: Size) -> tuple[int, int]:
    return size if isinstance(size, tuple) else (size, size)


def namespace(array: object) -> Any:
    """NumPy, or its like for PyTorch. An export traces the functions that use this, so they never branch on a value."""
    if isinstance(array, np.ndarray | np.generic | float):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def is_first_best(values: Floats) -> Any:
    """Along the last axis: true at the first of the greatest."""
    xp = namespace(values)
    return xp.arange(values.shape[-1]) == xp.argmax(values, axis=-1, keepdims=True)


def unit(vectors: Floats) -> Floats:
    """Scale each vector on the last axis to length 1. A zero vector stays zero."""
    xp = namespace(vectors)
    scaled: Floats = vectors / xp.clip(xp.linalg.vector_norm(vectors, axis=-1, keepdims=True), min=1e-12)
    return scaled
