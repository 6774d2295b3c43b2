"""The size and the shape of an encoder that gives patches, from the images' own."""

from collections.abc import Callable, Sequence

import numpy as np

from pedcc.arrays import Pixels
from pedcc.ml.encoders.spec import LARGEST_SIZE, SMALLEST_SIZE, EncoderSpec, resized
from pedcc.ml.hyperparameters import LONG_PART

_AGREEING = 0.25, 0.75  # the images between these quantiles must all be long the same way


def shaped(spec: EncoderSpec, shapes: Sequence[tuple[int, int]], share: float) -> EncoderSpec:
    """With as many patches as a square of that `share` of its side has. `shapes` are heights and widths."""
    low, high = np.quantile([width / height for height, width in shapes], _AGREEING)
    ratio = np.sqrt(low * high) if low >= LONG_PART or high <= 1 / LONG_PART else 1
    side, most, least = share * spec.size / spec.patch, LARGEST_SIZE // spec.patch, -(-SMALLEST_SIZE // spec.patch)
    long = int(np.clip(round(side * np.sqrt(max(ratio, 1 / ratio))), least, most))
    sides = spec.patch * max(round(side**2 / long), least), spec.patch * long
    height, width = sides if ratio >= 1 else sides[::-1]
    return resized(spec, height, spec.depth, width)


def usual_side(shapes: Sequence[tuple[int, int]]) -> float:
    """That of a square with the median image's pixels."""
    return float(np.sqrt(np.median([height * width for height, width in shapes])))


def turns(spec: EncoderSpec) -> list[Callable[[Pixels], Pixels]]:
    """The image as it is, and then others of the same size. A defect is the same whichever way the part lies."""
    if spec.width:
        return [np.asarray, lambda image: image[::-1, ::-1], lambda image: image[:, ::-1], lambda image: image[::-1]]
    return [np.asarray, lambda image: image[::-1, ::-1], np.rot90, lambda image: image.swapaxes(0, 1)]
