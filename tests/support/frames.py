"""Nearly identical frames of a photo, as a video or a burst holds them."""

import io

import numpy as np
from PIL import Image


def frame(data, random, *, shift=0.0, crop=0.0, turn=0.0, light=0.0, noise=0.0, quality=95):
    """The most by which each may change: shares of the side, degrees, a share of the brightness, and grey levels."""
    image = Image.open(io.BytesIO(data)).convert("RGB")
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
    file = io.BytesIO()
    Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=quality)
    return file.getvalue()


def frames(data: bytes, count: int, seed: int = 0) -> list[bytes]:
    """JPEG files that all differ, as from a camera held still by hand."""
    random = np.random.default_rng(seed)
    return [
        frame(data, random, shift=0.01, crop=0.01, turn=0.5, light=0.05, noise=2, quality=int(random.integers(85, 96)))
        for _ in range(count)
    ]
