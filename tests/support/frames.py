"""Nearly identical frames of a photo, as a video or a burst holds them."""

import io
from functools import partial

import numpy as np
from PIL import Image, ImageDraw

from tests.support.pictures import encoded


def frame(data, random, *, shift=0.0, crop=0.0, turn=0.0, light=0.0, noise=0.0, quality=95):
    """The most by which each may change: shares of the side, degrees, a share of the brightness, and grey levels."""
    image = _opened(data)
    size = np.array(image.size)
    angle = np.radians(random.uniform(-turn, turn))
    linear = (1 - random.uniform(0, crop)) * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    margin = max(image.size) // 10 + 2  # mirrored, so that no black edge comes into view
    offset = size / 2 - linear @ (size / 2) + size * random.uniform(-shift, shift, 2) + margin
    padded = Image.fromarray(np.pad(image, [(margin, margin), (margin, margin), (0, 0)], "symmetric"))
    moved = padded.transform(
        image.size, Image.Transform.AFFINE, np.c_[linear, offset].ravel().tolist(), Image.Resampling.BICUBIC
    )
    pixels = np.asarray(moved) * (1 + random.uniform(-light, light))
    pixels += noise * random.standard_normal(pixels.shape, dtype=np.float32)
    return encoded(Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8)), "JPEG", quality=quality)


def frames(data: bytes, count: int, seed: int = 0) -> list[bytes]:
    """JPEG files that all differ, as from a camera held still by hand."""
    random = np.random.default_rng(seed)
    return [
        frame(data, random, shift=0.01, crop=0.01, turn=0.5, light=0.05, noise=2, quality=int(random.integers(85, 96)))
        for _ in range(count)
    ]


def _opened(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def _cropped(data, random):
    image = _opened(data)
    near, far = np.rint(random.uniform(0, 0.03, (2, 2)) * image.size).astype(int)
    return encoded(image.crop(np.r_[near, image.size - far].tolist()), "JPEG", quality=90)


def _turned(data, random):
    """Black comes into view at the corners."""
    image = _opened(data)
    shift = np.rint(random.uniform(-0.012, 0.012, 2) * image.size).tolist()
    return encoded(image.rotate(random.uniform(-2, 2), Image.Resampling.BILINEAR, translate=shift), "JPEG", quality=90)


def _exposed(data, random):
    pixels = (np.asarray(_opened(data)) / 255) ** random.uniform(0.8, 1.25) * random.uniform(0.75, 1.2)
    return encoded(Image.fromarray((255 * pixels.clip(0, 1)).astype(np.uint8)), "JPEG", quality=90)


def _resized(data, random):
    image = _opened(data)
    size = np.maximum(28, random.uniform(0.5, 1) * np.array(image.size)).astype(int).tolist()
    return encoded(image.resize(size, Image.Resampling.BILINEAR), "JPEG", quality=int(random.integers(50, 90)))


# Each takes a file and a random generator, and gives a file.
KINDS = {
    "steady": partial(frame, shift=0.01, crop=0.01, turn=0.5, light=0.05, noise=2, quality=90),
    "shaky": partial(frame, shift=0.02, crop=0.03, turn=2, light=0.15, noise=4, quality=80),
    "cropped": _cropped,
    "turned": _turned,
    "exposed": _exposed,
    "resized": _resized,
    "noisy": partial(frame, noise=8, quality=85),
}


def before(background, photo, random, share):
    """What a fixed camera sees: a round cut of `photo`, `share` of the side across, near the background's middle."""
    scene, side = _opened(background).resize((224, 224)), round(224 * share)
    mask = Image.new("L", (side, side))
    ImageDraw.Draw(mask).ellipse((0, 0, side, side), fill=255)
    scene.paste(_opened(photo).resize((side, side)), (112 - side // 2 + random.integers(-11, 12, 2)).tolist(), mask)
    return frame(encoded(scene), random, light=0.03, noise=2)
