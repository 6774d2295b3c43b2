"""Images as arrays of their stored values, for the depths and layouts that Pillow's 8-bit modes cannot hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pedcc.errors import Invalid
from pedcc.imaging.pixel_range import Extent, PixelRange, extent_of

Values = NDArray[Any]

_OVERSHOOT = 0.25  # filters leave float pixels a little outside 0–1
_BLOCK = 1 << 18  # values scaled at once, so that no second deep copy of the image is held


@dataclass(frozen=True)
class Raster:
    """What a header says, and a way to read the values."""

    width: int
    height: int
    bytes: int  # that reading holds
    read: Callable[[], Values]  # [height, width, channels]: grey or RGB, then any alpha
    white: float  # by the format
    deep: bool = True
    zero_is_white: bool = False
    premultiplied: bool = False
    blank: float | None = None  # the value that marks a pixel with no data
    blank_is_clear: bool = False

    def extent(self) -> Extent | None:
        return extent_of(_colours(self.read()), self.blank)

    def scaled(self, pixel_range: PixelRange | None) -> Image.Image:
        """In 8 bits. Values outside the range clip, and NaN counts as its low end."""
        values = self.read()
        colours = _colours(values)
        own = (0, self.white)
        if not (pixel_range := pixel_range if self.deep else None):
            self._require_own_range(colours)
        bands = [_band(colours[..., at], pixel_range or own, self.zero_is_white) for at in range(colours.shape[2])]
        if self.blank_is_clear:
            bands[0].paste(255, mask=Image.fromarray(values[..., 0] == self.blank))
        mode = "L" if len(bands) == 1 else "RGB"
        if values.shape == colours.shape:
            return Image.merge(mode, bands)
        layer = Image.merge(mode + ("a" if self.premultiplied else "A"), [*bands, _band(values[..., -1], own, False)])
        return layer.convert(f"{mode}A") if self.premultiplied else layer

    def _require_own_range(self, colours: Values) -> None:
        extent = extent_of(colours)
        if extent and not -_OVERSHOOT * self.white <= extent.low <= extent.high <= (1 + _OVERSHOOT) * self.white:
            raise Invalid(
                f"The image's pixels run from {extent.low:g} to {extent.high:g}; "
                f"scale them to lie within 0 to {self.white}, or set the collection's pixel_range."
            )


def _colours(values: Values) -> Values:
    colours = values[..., : 1 if values.shape[2] < 3 else 3]
    if colours.dtype.kind == "f" and not np.isfinite(colours).any():
        raise Invalid("The image has no pixel values: all are NaN or infinite.")
    return colours


def _band(values: Values, pixel_range: PixelRange, inverted: bool) -> Image.Image:
    black, white = pixel_range
    band = np.empty(values.shape, np.uint8)
    rows = max(1, _BLOCK // values.shape[1])
    for top in range(0, len(values), rows):
        with np.errstate(over="ignore", invalid="ignore"):
            above_black = np.subtract(values[top : top + rows], black, dtype=np.float64)
            grey = np.multiply(above_black, 255 / (white - black), dtype=np.float32)
        grey = np.fmin(np.fmax(grey, 0), 255)
        band[top : top + rows] = (255 - grey if inverted else grey).round()
    return Image.fromarray(band)
