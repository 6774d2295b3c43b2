"""TIFF files that Pillow reads in part or not at all: deep colour, float64, bands, and a preview before the image."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np
from PIL import ExifTags
from PIL.TiffImagePlugin import TiffImageFile

from pedcc.errors import Unsupported
from pedcc.imaging.rasters import Raster, Values

# None, LZW, Deflate (two numbers), PackBits, LZMA and Zstandard. These unpack into a buffer of the size that the
# header gives, whereas an image codec would take its own size from the data, past the limit on pixels.
_COMPRESSIONS = (1, 5, 8, 32946, 32773, 34925, 50000)
_ZERO_IS_WHITE, _ZERO_IS_BLACK, _RGB = 0, 1, 2
_PREMULTIPLIED, _ALPHA = 1, 2
_GDAL_NO_DATA = 42113
_PAGES_SEARCHED = 8


def pillow_suffices(image: TiffImageFile, every_bit: bool) -> bool:
    tags = image.tag_v2
    if tags.get(ExifTags.Base.NewSubfileType, 0) & 1 or tags.get(ExifTags.Base.SubfileType) == 2:  # a preview
        return False
    return not every_bit or max(tags.get(ExifTags.Base.BitsPerSample, (1,))) <= 8


@contextmanager
def main_page(file: IO[bytes]) -> Iterator[Page]:
    """The first image that is no preview of another."""
    import tifffile

    file.seek(0)
    # The flags keep tifffile from reading every page's header of these microscope formats.
    with tifffile.TiffFile(file, name="image", is_lsm=False, is_ndpi=False, is_scanimage=False) as tiff:
        if not tiff.pages:
            raise ValueError("its header cannot be read")
        yield Page(next((page for page in _pages(tiff) if not page.is_reduced and not page.is_mask), tiff.pages.first))


def _pages(tiff: Any) -> Iterator[Any]:
    for page in islice(tiff.pages, _PAGES_SEARCHED):
        yield page
        yield from islice(page.pages or (), _PAGES_SEARCHED)


class Page:
    def __init__(self, page: Any) -> None:
        self._page = page
        self.frame: int = 0 if page.is_subifd else page.index  # the nearest that Pillow can seek to
        self.orientation: int = page.tags.valueof(ExifTags.Base.Orientation, 1)
        self.profile: object = page.iccprofile

    def raster(self) -> Raster:
        page = self._page
        colours, alpha = self._channels()
        if page.imagedepth > 1 or page.dtype is None or page.dtype.kind not in "uif":
            raise Unsupported("The TIFF holds a volume or complex numbers. Save one plane as a grey or RGB image.")
        if page.compression not in _COMPRESSIONS:
            raise Unsupported(
                f"A TIFF of this depth is not read with the compression {_name(page.compression)}. "
                "Save it with LZW, Deflate or none."
            )
        padded = math.prod(page.chunks) * math.prod(page.chunked) if page.is_tiled else 0
        blank = page.tags.valueof(_GDAL_NO_DATA)
        return Raster(
            page.imagewidth,
            page.imagelength,
            bytes=max(padded, math.prod(page.shaped)) * page.dtype.itemsize,
            read=lambda: self._read(colours + bool(alpha)),
            white=1 if page.dtype.kind == "f" else 2 ** min(page.bitspersample, 16) - 1,
            deep=page.bitspersample > 8,
            zero_is_white=page.photometric == _ZERO_IS_WHITE,
            premultiplied=alpha == _PREMULTIPLIED,
            blank=None if blank is None else page.nodata,
        )

    def _channels(self) -> tuple[int, int | None]:
        """How many are colours, and the kind of the alpha after them. Three unnamed bands are taken as RGB."""
        page = self._page
        if page.photometric not in (_ZERO_IS_WHITE, _ZERO_IS_BLACK, _RGB):
            raise Unsupported(f"The TIFF's colour layout, {_name(page.photometric)}, is not read. Save it as RGB.")
        extra = page.extrasamples[-1] if page.extrasamples else None
        alpha = extra if extra in (_PREMULTIPLIED, _ALPHA) else None
        colours = page.samplesperpixel - bool(alpha)
        if page.photometric == _RGB and colours == 4 and not alpha:
            return 3, None
        if colours not in (1, 3):
            raise Unsupported(f"The TIFF has {colours} bands. Save one as a grey image, or three as RGB.")
        return colours, alpha

    def _read(self, channels: int) -> Values:
        page = self._page
        # tifffile would fill missing parts with zeros.
        if min(len(page.dataoffsets), len(page.databytecounts)) < math.prod(page.chunked):
            raise ValueError("strips or tiles are missing")
        ends = (offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False))
        if max(sum(page.databytecounts), *ends) > page.parent.filehandle.size:
            raise ValueError("its pixels run past the end of the file")
        stored = page.asarray(squeeze=False, maxworkers=1, buffersize=1 << 22)  # [planes, 1, height, width, samples]
        values: Values = np.moveaxis(stored[:, 0, :, :, 0], 0, -1) if len(stored) > 1 else stored[0, 0]
        return values[..., :channels]


def _name(code: object) -> str:
    return str(getattr(code, "name", code))
