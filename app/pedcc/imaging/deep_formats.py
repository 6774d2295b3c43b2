"""The stored values of deep images whose header Pillow reads. Pillow itself keeps only the high byte of colour."""

import re
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from pedcc.imaging.rasters import Raster, Values


def grey_raster(image: Image.Image) -> Raster | None:
    if not image.mode.startswith(("I", "F")):
        return None
    tags = image.tag_v2 if isinstance(image, TiffImagePlugin.TiffImageFile) else None
    bits = min(tags.get(ExifTags.Base.BitsPerSample, (16,))[0], 16) if tags else 16
    return Raster(
        *image.size,
        bytes=image.width * image.height * (4 if image.mode.startswith("I;16") else 8),
        read=lambda: np.asarray(image)[..., None],
        white=1 if image.mode == "F" else 2**bits - 1,
        zero_is_white=bool(tags and tags.get(ExifTags.Base.PhotometricInterpretation) == 0),
        blank=image.info.get("transparency"),
        blank_is_clear="transparency" in image.info,
    )


def png_raster(image: ImageFile.ImageFile, file: IO[bytes]) -> Raster | None:
    """For 16-bit colour, and 16-bit grey with alpha."""
    if not image.tile or image.tile[0].args not in ("RGB;16B", "RGBA;16B", "LA;16B"):
        return None

    def read() -> Values:
        import imagecodecs

        file.seek(0)
        return np.asarray(imagecodecs.png_decode(file.read()))

    return Raster(*image.size, bytes=image.width * image.height * 8, read=read, white=65535)


def netpbm_raster(image: ImageFile.ImageFile, file: IO[bytes]) -> Raster | None:
    """For PGM and PPM, unless binary with a maximum of 255. Pillow would rescale those, one value at a time."""
    codec, _, offset, arguments = image.tile[0]
    if image.mode in ("1", "F") or arguments in ("L", "RGB"):
        return None
    white = int(arguments[1]) if isinstance(arguments, tuple) else 65535
    stored = np.dtype(">u2" if white > 255 else "u1")
    shape = image.height, image.width, len(image.getbands())
    count = shape[0] * shape[1] * shape[2]

    def read() -> Values:
        file.seek(offset)
        values: Values
        if codec == "ppm_plain":
            values = np.fromstring(re.sub(rb"#[^\r\n]*", b"", file.read()).strip(), np.uint32, sep=" ")[:count]
        else:
            data = file.read(count * stored.itemsize)
            values = np.frombuffer(data, stored, len(data) // stored.itemsize)
        if len(values) < count:
            raise ValueError(f"it has {len(values):,} of its {count:,} values")
        if values.max() > white:
            raise ValueError(f"it has values above {white}, the maximum in its header")
        return values.reshape(shape)

    return Raster(*image.size, bytes=count * stored.itemsize, read=read, white=white, deep=white > 255)
