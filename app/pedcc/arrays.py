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


def unit(vectors: Floats) -> Floats:
    """Scale each vector on the last axis to length 1. A zero vector stays zero."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
