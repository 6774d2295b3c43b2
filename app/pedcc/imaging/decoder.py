"""The one decode path, for training and prediction: an image file to sRGB pixels of one size."""

import errno
import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from pedcc.arrays import Pixels, Size, shape_of
from pedcc.errors import Invalid, PedccError, TooLarge, Unavailable, whole_install
from pedcc.imaging.colour import to_srgb
from pedcc.imaging.jpeg_end import with_end_marker
from pedcc.imaging.opening import Picture, opened
from pedcc.imaging.pixel_range import Extent, PixelRange, choose_pixel_range
from pedcc.imaging.rasters import Raster
from pedcc.imaging.regions import ON_ITS_SIDE, Region, cropped

_UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PIXEL_BYTES = 4  # of an 8-bit image in Pillow
_DEEP_PIXEL_BYTES = 8  # 16-bit RGBA; images with more must have fewer pixels
THUMBNAIL_SIDE, _VIEWING_SIDE = 192, 1024
_MACHINE_FAULTS = (errno.EIO, errno.EMFILE, errno.ENFILE, errno.ENOSPC, errno.ESTALE)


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
        with self._opened(file, every_bit=True) as picture:
            return picture.deep is not None

    def extent(self, file: IO[bytes]) -> Extent | None:
        """Where a deep image's values lie. None for an 8-bit image, which is not decoded."""
        with self._opened(file, every_bit=True) as picture:
            if not picture.deep:
                return None
            with self._reserved(_pixels_held(picture.deep)):
                return picture.deep.extent()

    def decode(
        self, file: IO[bytes], size: Size, pixel_range: PixelRange | None = None, region: Region | None = None
    ) -> Pixels:
        """The first frame, upright, on white, squeezed whole into [height, width, 3].

        With a `region`, only that. A deep image is scaled by `pixel_range`, or without one by its format's range.
        """
        return np.asarray(self._rendered(file, size, pixel_range, region, thumbnail=0)[0])

    def decode_with_thumbnail(
        self, file: IO[bytes], size: Size, pixel_range: PixelRange | None = None, region: Region | None = None
    ) -> tuple[Pixels, bytes]:
        """What `decode` gives, and a small JPEG in the image's own proportions."""
        square, thumbnail = self._rendered(file, size, pixel_range, region, thumbnail=THUMBNAIL_SIDE)
        return np.asarray(square), to_jpeg(thumbnail)

    def for_viewing(self, file: IO[bytes], region: Region | None = None) -> Image.Image:
        """Upright and of a screen's size. A deep image is scaled by its own range."""
        extent = self.extent(file)
        return self.upright(file, _VIEWING_SIDE, extent and choose_pixel_range([extent]), region)

    def upright(
        self, file: IO[bytes], longest: int, pixel_range: PixelRange | None = None, region: Region | None = None
    ) -> Image.Image:
        """In its own proportions, with at most so many pixels a side."""
        return self._rendered(file, longest, pixel_range, region, thumbnail=longest)[1]

    def _rendered(
        self, file: IO[bytes], size: Size, pixel_range: PixelRange | None, region: Region | None, thumbnail: int
    ) -> list[Image.Image]:
        with self._opened(file, every_bit=pixel_range is not None) as picture:
            try:
                return self._shrunk(picture, size, pixel_range, region, thumbnail)
            except OSError:
                if not isinstance(picture.source, JpegImageFile) or not (whole := self._ended(file)):
                    raise
        with self._opened(io.BytesIO(whole), every_bit=False) as picture:
            return self._shrunk(picture, size, pixel_range, region, thumbnail)

    def _shrunk(
        self, picture: Picture, size: Size, pixel_range: PixelRange | None, region: Region | None, thumbnail: int
    ) -> list[Image.Image]:
        held, (height, width) = _pixels_held(source := picture.source), shape_of(size)
        if isinstance(source, Image.Image):
            source.draft(None, (math.ceil(max(height, width) / min(region[2:] if region else [1])),) * 2)
            # A progressive JPEG is buffered whole, however small its draft.
            held = held if source.info.get("progressive") else _pixels_held(source)
        with self._reserved(held):
            flat, orientation, profile = picture.flattened(pixel_range)
            flat = cropped(flat, region, orientation) if region else flat
            small = [squeezed(flat, (width, height) if orientation in ON_ITS_SIDE else (height, width))]
            if thumbnail:
                small.append(_thumbnail(flat, small[0], thumbnail))
            flat.close()
            if isinstance(picture.header, Image.Image):
                picture.header.close()
        turn = _UPRIGHT.get(orientation)
        return [to_srgb(image if turn is None else image.transpose(turn), profile) for image in small]

    def _ended(self, file: IO[bytes]) -> bytes | None:
        file.seek(0)
        data = file.read()
        with self._opened(io.BytesIO(data), every_bit=False) as picture:
            held = 2 * _pixels_held(picture.source)
        with self._reserved(held):
            return with_end_marker(data)

    @contextmanager
    def _opened(self, file: IO[bytes], every_bit: bool) -> Iterator[Picture]:
        limit = f"the limit is {self._max_pixels:,} (PEDCC_MAX_IMAGE_PIXELS)"
        try:
            with whole_install("This kind of image"), opened(file, every_bit) as picture:
                source = picture.source
                if source.width * source.height > self._max_pixels:
                    raise TooLarge(f"The image has too many pixels: {source.width:,} × {source.height:,}; {limit}.")
                if isinstance(source, Raster) and source.bytes > _DEEP_PIXEL_BYTES * self._max_pixels:
                    raise TooLarge(
                        f"The image has too many pixels for its depth: they take {source.bytes:,} bytes; "
                        f"{limit} pixels of {_DEEP_PIXEL_BYTES} bytes."
                    )
                yield picture
        except PedccError, MemoryError:
            raise
        except Image.DecompressionBombError, Image.DecompressionBombWarning:
            raise TooLarge(f"The image has too many pixels; {limit}.") from None
        except Exception as error:  # each codec has its own ways to fail
            if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
                raise Unavailable(f"The service cannot read the upload from its disk: {error.strerror}.") from error
            raise Invalid(f"The image is cut short or damaged: {str(error).strip()}.") from error

    @contextmanager
    def _reserved(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self._max_pixels)  # the largest deep images are decoded alone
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


def to_jpeg(image: Image.Image) -> bytes:
    """With none of its metadata."""
    image.info = {}
    image.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()


def squeezed(image: Image.Image, size: Size) -> Image.Image:
    """Hamming's filter shrinks as sharply as the bicubic one in two thirds of the time, but enlarges into blocks."""
    height, width = shape_of(size)
    shrinks = image.height >= height and image.width >= width
    return image.resize(
        (width, height), Image.Resampling.HAMMING if shrinks else Image.Resampling.BICUBIC, reducing_gap=3
    )


def _thumbnail(image: Image.Image, square: Image.Image, side: int) -> Image.Image:
    scale = min(1, side / max(image.size))
    shape = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    # Shrinking the square is quicker, where it has the detail.
    source = square if scale < 1 and min(square.size) >= side else image
    return source.resize(shape, Image.Resampling.HAMMING, reducing_gap=3)


def _pixels_held(source: Image.Image | Raster) -> int:
    """In pixels of an 8-bit image."""
    return source.width * source.height + (source.bytes // _PIXEL_BYTES if isinstance(source, Raster) else 0)
