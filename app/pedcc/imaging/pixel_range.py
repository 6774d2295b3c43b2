"""Which stored values of deep (16-bit, 32-bit or float) images are black and white.

One range serves a whole collection, so that a brighter or hotter image stays brighter than the others.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PixelRange = tuple[float, float]

_STRAY_PIXELS = 0.02  # at each end of an image: dead and hot pixels, or a line of them
_SPOT = 3  # a square of this side is part of the scene, such as a hot joint, however few its pixels
_STRAY_IMAGES = 0.05  # at each end of a task: a blank or overexposed frame
_SAMPLED = 250_000
_WHOLE_RANGES = [(0, 2**bits - 1) for bits in (8, 10, 12, 14, 16, 31, 32)] + [(-(2**15), 2**15 - 1)]
_FLOAT_RANGES = [(0, 1), (-1, 1), *_WHOLE_RANGES]
_OVERSHOOT = 0.05  # filters leave float pixels a little outside 0–1
_FILLED = 0.25  # data that fills less of a usual range is a measurement, such as a temperature
_HEAD_ROOM = 0.25  # of the span, at each end, for later tasks


class Extent(NamedTuple):
    """Where one image's values lie, but for faulty pixels."""

    low: float
    high: float
    whole: bool  # stored as integers


def extent_of(values: NDArray[Any], blank: float | None = None) -> Extent | None:
    """Of [height, width, channels]. NaN, infinity and `blank` are left out; None if nothing else is there."""
    step = max(1, int((values.shape[0] * values.shape[1] / _SAMPLED) ** 0.5))
    sample = _known(values[::step, ::step], [blank])
    if not sample.size:
        return None
    low, high = _bulk(sample, sample, _STRAY_PIXELS)
    whole = values.dtype.kind != "f"
    # Sensors mark a cluster of faulty pixels with zero, or with an end of the type.
    limits = np.iinfo(values.dtype) if whole else np.finfo(values.dtype)
    marks = [blank, 0, limits.min, limits.max]
    low = _known(_over_spots(np.maximum, values), marks).min(initial=low)
    high = _known(_over_spots(np.minimum, values), marks).max(initial=high)
    return Extent(float(low), float(high), whole)


def choose_pixel_range(extents: Sequence[Extent]) -> PixelRange:
    """The usual range that the images fill, such as 12 bits or 0 to 1, or else their span with head room."""
    low, high = _bulk([extent.low for extent in extents], [extent.high for extent in extents], _STRAY_IMAGES)
    whole = all(extent.whole for extent in extents)
    for black, white in _WHOLE_RANGES if whole else _FLOAT_RANGES:
        holds = black - _OVERSHOOT <= low and high <= white + _OVERSHOOT
        if holds and (high == low or high - low >= _FILLED * (white - black)):
            return float(black), float(white)
    room = _HEAD_ROOM * ((high - low) or abs(high))
    return low - room, high + room


def _bulk(lows: Any, highs: Any, stray: float) -> PixelRange:
    return float(np.quantile(lows, stray, method="lower")), float(np.quantile(highs, 1 - stray, method="higher"))


def _known(values: NDArray[Any], marks: Sequence[Any]) -> NDArray[Any]:
    known = np.isfinite(values)
    for mark in marks:
        if mark is not None:
            known &= values != mark
    return np.asarray(values[known])


def _over_spots(pick: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
    height, width = (side - side % _SPOT for side in values.shape[:2])
    return reduce(pick, (values[y:height:_SPOT, x:width:_SPOT] for y in range(_SPOT) for x in range(_SPOT)))
