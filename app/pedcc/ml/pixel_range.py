"""Which stored values of deep (16-bit, 32-bit or float) images are black and white.

One range serves a whole collection, so that a brighter or hotter image stays brighter than the others.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PixelRange = tuple[float, float]

_STRAY_PIXELS = 0.005  # at each end of an image: dead and hot pixels, glints
_STRAY_IMAGES = 0.05  # at each end of a task: a blank or overexposed frame
_SAMPLED = 250_000
_WHOLE_RANGES = [(0, 2**bits - 1) for bits in (8, 10, 12, 14, 16, 31, 32)] + [(-(2**15), 2**15 - 1)]
_FLOAT_RANGES = [(0, 1), (-1, 1), *_WHOLE_RANGES]
_OVERSHOOT = 0.05  # filters leave float pixels a little outside their range
_FILLED = 0.25  # data that fills less of a usual range is a measurement, such as a temperature
_HEAD_ROOM = 0.25  # of the span, at each end, for later tasks


class Extent(NamedTuple):
    """Where nearly all of one image's values lie."""

    low: float
    high: float
    whole: bool  # stored as integers


def extent_of(values: NDArray[Any], blank: float | None = None) -> Extent | None:
    """Of [height, width, channels]. NaN, infinity and `blank` are left out; None if nothing else is there."""
    step = max(1, int((values.shape[0] * values.shape[1] / _SAMPLED) ** 0.5))
    sample = values[::step, ::step]
    finite = sample[np.isfinite(sample) if blank is None else np.isfinite(sample) & (sample != blank)]
    if not finite.size:
        return None
    return Extent(*_bulk(finite, finite, _STRAY_PIXELS), whole=values.dtype.kind != "f")


def choose_pixel_range(extents: Sequence[Extent]) -> PixelRange:
    """The usual range that the images fill, such as 12 bits or 0 to 1, or else their span with head room."""
    low, high = _bulk([extent.low for extent in extents], [extent.high for extent in extents], _STRAY_IMAGES)
    whole = all(extent.whole for extent in extents)
    for black, white in _WHOLE_RANGES if whole else _FLOAT_RANGES:
        slack = 0 if whole else _OVERSHOOT * (white - black)
        holds = black - slack <= low and high <= white + slack
        if holds and (high == low or high - low >= _FILLED * (white - black)):
            return float(black), float(white)
    room = _HEAD_ROOM * ((high - low) or abs(high))
    return low - room, high + room


def _bulk(lows: Any, highs: Any, stray: float) -> PixelRange:
    return float(np.quantile(lows, stray, method="lower")), float(np.quantile(highs, 1 - stray, method="higher"))
