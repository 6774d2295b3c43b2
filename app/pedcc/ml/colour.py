"""Bring any pixel format to 8-bit sRGB on white, as a viewer would show it."""

import io
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageCms, TiffImagePlugin

from pedcc.errors import Invalid
from pedcc.ml.pixel_range import PixelRange

_OVERSHOOT = 0.25  # filters leave float pixels a little outside 0–1


def flatten(image: Image.Image, pixel_range: PixelRange | None) -> Image.Image:
    """An opaque 8-bit image in mode L, RGB or CMYK, still in the colours of its own profile."""
    if image.mode.startswith(("I", "F")):
        return _scaled(image, pixel_range)
    if image.has_transparency_data:
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        layer = image if image.mode == f"{mode}A" else image.convert(f"{mode}A")
        paper = Image.new(mode, image.size, "white")
        paper.paste(layer, mask=layer)
        return paper
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def to_srgb(image: Image.Image, profile: object) -> Image.Image:
    """Apply an ICC profile to a flattened image. A profile that does not fit it is ignored."""
    transform = _transform(profile, image.mode) if profile and isinstance(profile, bytes) else None
    return transform.apply(image) if transform else image.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _scaled(image: Image.Image, pixel_range: PixelRange | None) -> Image.Image:
    """Deep grey pixels to 8 bits, by the format's range, so that brightness stays comparable."""
    tags = image.tag_v2 if isinstance(image, TiffImagePlugin.TiffImageFile) else None
    bits = min(tags.get(ExifTags.Base.BitsPerSample, (16,))[0], 16) if tags else 16
    white = 1 if image.mode == "F" else 2**bits - 1
    stored = np.asarray(image)
    low, high = stored.min(), stored.max()
    if not pixel_range and not -_OVERSHOOT * white <= low <= high <= (1 + _OVERSHOOT) * white:
        raise Invalid(f"The image's pixels run from {low:g} to {high:g}; scale them to lie within 0 to {white}.")
    black, white = pixel_range or (0, white)
    grey = np.nan_to_num(np.subtract(stored, black, dtype=np.float32) * (255 / (white - black)))
    if tags and tags.get(ExifTags.Base.PhotometricInterpretation) == 0:  # zero is white
        np.subtract(255, grey, out=grey)
    if "transparency" in image.info:
        grey[stored == image.info["transparency"]] = 255
    return Image.fromarray(grey.round(out=grey).clip(0, 255, out=grey).astype(np.uint8))
