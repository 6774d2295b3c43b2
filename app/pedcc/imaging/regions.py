"""A part of an image, given in shares of the image as it is viewed."""

from PIL import Image

Region = tuple[float, float, float, float]  # x, y, width and height

ON_ITS_SIDE = 5, 6, 7, 8  # EXIF orientations that swap the axes
# Those in which an axis of the stored image runs backwards.
_X_REVERSED, _Y_REVERSED = (2, 3, 7, 8), (3, 4, 6, 7)


def cropped(stored: Image.Image, region: Region, orientation: object) -> Image.Image:
    """Of an image that has not been turned upright yet. It has at least one pixel."""
    x, y, width, height = region
    across, down = ((y, height), (x, width)) if orientation in ON_ITS_SIDE else ((x, width), (y, height))
    left, right = _span(*across, stored.width, orientation in _X_REVERSED)
    top, bottom = _span(*down, stored.height, orientation in _Y_REVERSED)
    return stored.crop((left, top, right, bottom))


def _span(start: float, length: float, pixels: int, is_reversed: bool) -> tuple[int, int]:
    first = min(round(start * pixels), pixels - 1)
    end = min(max(round((start + length) * pixels), first + 1), pixels)
    return (pixels - end, pixels - first) if is_reversed else (first, end)
