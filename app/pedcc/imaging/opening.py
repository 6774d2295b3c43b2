"""Open a file by its content, with the reader that keeps all that is needed of its pixels."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from pedcc.errors import Invalid, Unsupported
from pedcc.imaging import tiff
from pedcc.imaging.colour import flatten
from pedcc.imaging.deep_formats import grey_raster, netpbm_raster, png_raster
from pedcc.imaging.pixel_range import PixelRange
from pedcc.imaging.rasters import Raster

# An explicit list, since other plug-ins run outside programs. Multi-frame JPEG opens as "JPEG".
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
_FORMAT_NAMES = "JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF, PGM or PPM"
_NETPBM = re.compile(rb"P[1-6f]\s+[\d#]")  # Pillow's own test would take any text that starts with "Py"


@dataclass(frozen=True)
class Picture:
    """An image whose header has been read. Its pixels come from `source`, its orientation and profile from `header`."""

    source: Image.Image | Raster
    header: Image.Image | tiff.Page

    @property
    def deep(self) -> Raster | None:
        return self.source if isinstance(self.source, Raster) and self.source.deep else None

    def flattened(self, pixel_range: PixelRange | None) -> tuple[Image.Image, object, object]:
        """The opaque 8-bit image, with the EXIF orientation and the colour profile that are still to be applied."""
        image = self.source.scaled(pixel_range) if isinstance(self.source, Raster) else self.source
        image.load()
        if isinstance(self.header, tiff.Page):
            return flatten(image), self.header.orientation, self.header.profile
        # Read after loading: TIFF turns itself then, and PNG may keep its EXIF at the end.
        return flatten(image), _orientation(self.header), self.header.info.get("icc_profile")


@contextmanager
def opened(file: IO[bytes], every_bit: bool) -> Iterator[Picture]:
    """Without `every_bit`, the high byte of 16-bit colour is enough."""
    file.seek(0)
    start = file.read(32)
    if not start:
        raise Invalid("The file is empty.")
    formats = ("PPM",) if _NETPBM.match(start) else _FORMATS
    with ExitStack() as stack:
        try:
            image = stack.enter_context(Image.open(file, formats=formats))
        except UnidentifiedImageError:
            if not any(accept and accept(start) is True for _, accept in map(Image.OPEN.__getitem__, formats)):
                raise Unsupported(f"The file is not an image in a format that is read ({_FORMAT_NAMES}).") from None
            if not start.startswith(tuple(TiffImagePlugin.PREFIXES)):
                raise Invalid("The image is cut short or damaged: its header cannot be read.") from None
            image = None
        if image is None or (
            isinstance(image, TiffImagePlugin.TiffImageFile) and not tiff.pillow_suffices(image, every_bit)
        ):
            yield _tiff_picture(stack.enter_context(tiff.main_page(file)), image)
        else:
            yield Picture(_raster(image, file, every_bit) or image, image)


def _raster(image: ImageFile.ImageFile, file: IO[bytes], every_bit: bool) -> Raster | None:
    if image.format == "PPM":
        return netpbm_raster(image, file) or grey_raster(image)
    return grey_raster(image) or (png_raster(image, file) if every_bit and image.format == "PNG" else None)


def _tiff_picture(page: tiff.Page, image: Image.Image | None) -> Picture:
    try:
        return Picture(page.raster(), page)
    except Unsupported:  # Pillow knows more compressions and colour layouts, such as JPEG and CMYK
        if image is None:
            raise
        image.seek(page.frame)
        return Picture(grey_raster(image) or image, image)


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # viewers show a photo with broken EXIF as it is stored
        return None
