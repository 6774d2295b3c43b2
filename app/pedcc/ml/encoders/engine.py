"""What the rest of the product asks of an encoder, whatever runs it."""

from typing import Protocol

import numpy as np

from pedcc.ml.arrays import Floats, Pixels
from pedcc.ml.views import VIEWS


class Engine(Protocol):
    description: str
    size: int
    dimension: int
    concurrency: int  # how many threads calling `embed` keep the hardware busy

    def embed(self, pixels: Pixels, view: int) -> Floats:
        """Map one image [size, size, 3] to one view's features [dimension]. Safe to call from many threads."""
        ...

    def check(self) -> None:
        """Raise `Unavailable` if the engine is broken for good, which on a CPU it never is."""
        return


class NoEngine(Engine):
    """For a collection with no encoder: its images have no features."""

    description = "no encoder"
    size = 28  # what most own networks take, so that the decoding is not wasted
    dimension = 0

    def __init__(self, threads: int) -> None:
        self.concurrency = threads

    def embed(self, pixels: Pixels, view: int) -> Floats:
        return np.empty(0, dtype=np.float32)


def every_view(engine: Engine, pixels: Pixels) -> Floats:
    """An image's features [2, dimension]."""
    return np.stack([engine.embed(pixels, view) for view in VIEWS])
