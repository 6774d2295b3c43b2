"""The one decode path, for training and prediction: an image file to a square of sRGB pixels."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from pedcc.errors import Invalid, PedccError, TooLarge, Unsupported
from pedcc.ml.arrays import Pixels
from pedcc.ml.colour import flatten, to_srgb
from pedcc.ml.pixel_range import Extent, PixelRange, extent_of

# An explicit list, since other plug-ins run outside programs. Multi-frame JPEG opens as "JPEG".
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
_FORMAT_NAMES = "JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF"
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = [_UPRIGHT[orientation] for orientation in (5, 6, 7, 8)]
_THUMBNAIL_SIDE = 192


class Decoder:
    """Safe to share between threads, which together hold at most `max_pixels` decoded pixels."""

    def __init__(self, max_pixels: int = 120_000_000) -> None:
        pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        Image.init()
        if Image.MAX_IMAGE_PIXELS is not None:
            Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, max_pixels)
        self._max_pixels = max_pixels
        self._free_pixels = max_pixels
        self._turn = threading.Lock()
        self._released = threading.Condition()

    def check(self, file: IO[bytes]) -> bool:
        """Whether a pixel range applies to the image. Raises what `decode` would for the header, and reads no pixel."""
        with self._opened(file) as image:
            return image.mode.startswith(("I", "F"))

    def extent(self, file: IO[bytes]) -> Extent | None:
        """Where a deep image's values lie. None for an 8-bit image, which is not decoded."""
        with self._opened(file) as image:
            if not image.mode.startswith(("I", "F")):
                return None
            with self._reserved(image.width * image.height):
                return extent_of(np.asarray(image))

    def decode(self, file: IO[bytes], size: int, pixel_range: PixelRange | None = None) -> Pixels:
        """The first frame, upright, on white, squeezed whole into [size, size, 3]."""
        return np.asarray(self._square(file, size, pixel_range)[0])

    def decode_with_thumbnail(
        self, file: IO[bytes], size: int, pixel_range: PixelRange | None = None
    ) -> tuple[Pixels, bytes]:
        """What `decode` gives, and a small JPEG in the image's own proportions."""
        square, shape = self._square(file, size, pixel_range)
        return np.asarray(square), _thumbnail(square, *shape)

    def _square(
        self, file: IO[bytes], size: int, pixel_range: PixelRange | None
    ) -> tuple[Image.Image, tuple[int, int]]:
        with self._opened(file) as image:
            full = image.width * image.height
            image.draft(None, (size, size))
            # A progressive JPEG is buffered whole, however small its draft.
            with self._reserved(full if image.info.get("progressive") else image.width * image.height):
                image.load()
                small = squeezed(flatten(image, pixel_range), size)
                # Read after loading: TIFF turns itself then, and PNG may keep its EXIF at the end.
                turn, profile, shape = _turn_upright(image), image.info.get("icc_profile"), image.size
                image.close()
        small = to_srgb(small, profile)
        return small if turn is None else small.transpose(turn), shape[::-1] if turn in _SIDEWAYS else shape

    @contextmanager
    def _opened(self, file: IO[bytes]) -> Iterator[Image.Image]:
        start = file.read(32)
        if not start:
            raise Invalid("The file is empty.")
        limit = f"the limit is {self._max_pixels:,} (PEDCC_MAX_IMAGE_PIXELS)"
        try:
            with Image.open(file, formats=FORMATS) as image:
                if image.width * image.height > self._max_pixels:
                    raise TooLarge(f"The image has too many pixels: {image.width:,} × {image.height:,}; {limit}.")
                yield image
        except (PedccError, MemoryError):
            raise
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise TooLarge(f"The image has too many pixels; {limit}.") from None
        except UnidentifiedImageError:
            if any(accept and accept(start) is True for _, accept in map(Image.OPEN.__getitem__, FORMATS)):
                raise Invalid("The image is cut short or damaged: its header cannot be read.") from None
            raise Unsupported(f"The file is not an image in a format that is read ({_FORMAT_NAMES}).") from None
        except Exception as error:  # each codec has its own ways to fail
            raise Invalid(f"The image is cut short or damaged: {str(error).strip()}.") from error

    @contextmanager
    def _reserved(self, pixels: int) -> Iterator[None]:
        # Waiting in turn keeps a stream of small images from starving a large one.
        with self._turn, self._released:
            self._released.wait_for(lambda: self._free_pixels >= pixels)
            self._free_pixels -= pixels
        try:
            yield
        finally:
            with self._released:
                self._free_pixels += pixels
                self._released.notify()


def squeezed(image: Image.Image, size: int) -> Image.Image:
    """Hamming's filter shrinks as sharply as the bicubic one in two thirds of the time, but enlarges into blocks."""
    resampling = Image.Resampling.HAMMING if min(image.size) >= size else Image.Resampling.BICUBIC
    return image.resize((size, size), resampling, reducing_gap=3)


def _thumbnail(square: Image.Image, width: int, height: int) -> bytes:
    scale = min(1, _THUMBNAIL_SIDE / max(width, height))
    shape = max(1, round(width * scale)), max(1, round(height * scale))
    square.resize(shape, Image.Resampling.BILINEAR).save(file := io.BytesIO(), "JPEG", quality=80, comment=b"")
    return file.getvalue()


def _turn_upright(image: Image.Image) -> Image.Transpose | None:
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # viewers show a photo with broken EXIF as it is stored
        return None
