"""What the rest of the product asks of an encoder, whatever runs it."""

from typing import Protocol

from pedcc.ml.arrays import Floats, Pixels


class Engine(Protocol):
    description: str
    size: int
    dimension: int
    concurrency: int  # how many threads calling `embed` keep the hardware busy

    def embed(self, pixels: Pixels) -> Floats:
        """Map one image [size, size, 3] to its features [dimension]. Safe to call from many threads."""
        ...
