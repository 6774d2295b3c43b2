"""Bring any 8-bit pixel format to sRGB on white, as a viewer would show it."""

import io
from functools import lru_cache

from PIL import Image, ImageCms


def flatten(image: Image.Image) -> Image.Image:
    """An opaque 8-bit image in mode L, RGB or CMYK, still in the colours of its own profile."""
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
