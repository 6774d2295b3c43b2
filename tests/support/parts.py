"""Generated parts for inspection: brushed plates, good or with one small defect at a known place."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tests.support.pictures import encoded

SMALL = "dinov2:size=112,depth=4"


def plate(number, defect=None, at=(0.7, 0.3), size=(224, 224)):
    """`at` is x and y, as shares."""
    random = np.random.default_rng(number)
    grain = random.integers(110, 150, (size[1] // 2, size[0] // 16), dtype=np.uint8)
    image = Image.fromarray(grain).resize(size, Image.Resampling.BILINEAR).filter(ImageFilter.GaussianBlur(0.6))
    draw, (x, y) = ImageDraw.Draw(image), np.multiply(at, size)
    if defect == "hole":
        draw.ellipse([x - 7, y - 7, x + 7, y + 7], fill=10)
    elif defect == "scratch":
        draw.line([x - 9, y - 14, x + 9, y + 14], 255, 3)
    return image


def part(number, defect=None, **options):
    return encoded(plate(number, defect, **options))


def parts(label, count, start=0, **options):
    """{LABEL/NAME: bytes}. The label is the defect, which lies somewhere else on each."""
    places = np.random.default_rng(start).uniform(0.1, 0.9, (count, 2))
    return {f"{label}/{n}.png": part(n, label, at=at, **options) for n, at in enumerate(places, start)}
