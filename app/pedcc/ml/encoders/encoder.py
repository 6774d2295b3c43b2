"""Pixels in, features out: all that the rest of the product knows of an encoder, whatever its backbone or runtime."""

from typing import Protocol

import numpy as np

from pedcc.arrays import Floats, Pixels, Size
from pedcc.ml.encoders.views import VIEWS, WHOLE


class Encoder(Protocol):
    description: str
    size: Size
    dimension: int
    concurrency: int  # how many threads calling `encode` keep the hardware busy
    glances: bool = True  # if not, every view is the whole image

    def encode(self, pixels: Pixels, view: int) -> Floats:
        """Map one image [height, width, 3] to one view's features [dimension]. Safe to call from many threads."""
        ...

    def check(self) -> None:
        """Raise `Unavailable` if the encoder is broken for good, which on a CPU it never is."""
        return


class NoEncoder(Encoder):
    """For a collection with no encoder: its images have no features."""

    description = "no encoder"
    size = 28  # what most own networks take, so that the decoding is not wasted
    dimension = 0

    def __init__(self, threads: int) -> None:
        self.concurrency = threads

    def encode(self, pixels: Pixels, view: int) -> Floats:
        return np.empty(0, dtype=np.float32)


def every_view(encoder: Encoder, pixels: Pixels) -> Floats:
    """An image's features [2, dimension]."""
    if not encoder.glances:
        return np.stack([encoder.encode(pixels, WHOLE)] * len(VIEWS))
    return np.stack([encoder.encode(pixels, view) for view in VIEWS])
