"""Generated images on which a runtime is compared with PyTorch.

Static int8 is most faithful on the images that set its ranges, which are flat shapes. So these are anything else.
"""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pedcc.arrays import Pixels, Size, shape_of

_SIDE = 256


def check_images(count: int, size: Size) -> Pixels:
    """[count, height, width, 3], of each kind in turn."""
    random, kinds = np.random.default_rng(0), (_clouds, _label, _weave, _stroke)
    return np.stack(
        [np.asarray(kinds[index % len(kinds)](random).resize(shape_of(size)[::-1])) for index in range(count)]
    )


def _clouds(random: np.random.Generator) -> Image.Image:
    """Noise with the spectrum of a photo."""
    frequencies = np.hypot(np.fft.fftfreq(_SIDE)[:, None], np.fft.rfftfreq(_SIDE)) + 1 / _SIDE
    spectrum = np.fft.rfft2(random.normal(size=(3, _SIDE, _SIDE))) / frequencies ** random.uniform(1, 1.8)
    values = np.fft.irfft2(spectrum).transpose(1, 2, 0) @ (1 + random.normal(0, 0.5, (3, 3)))
    return _image(random.uniform(70, 180, 3) + 55 * (values - values.mean()) / values.std())


def _label(random: np.random.Generator) -> Image.Image:
    """Lines of print, at a slant."""
    image = Image.blend(_clouds(random), Image.new("RGB", (_SIDE, _SIDE), "white"), 0.6)
    text = "\n".join("".join(random.choice(list(string.ascii_letters + "0123456789    "), 40)) for _ in range(20))
    ImageDraw.Draw(image).text((8, 8), text, "black", ImageFont.load_default(int(random.integers(14, 48))))
    return image.rotate(random.uniform(-20, 20), Image.Resampling.BILINEAR)


def _weave(random: np.random.Generator) -> Image.Image:
    """A dim, grainy texture, as an inspection camera sees one."""
    waves = np.sin(np.indices((_SIDE, _SIDE)).T @ random.normal(0, 0.4, (2, 3))).prod(axis=2, keepdims=True)
    return _image(random.uniform(40, 110) + 50 * waves + random.normal(0, 6, (_SIDE, _SIDE, 3)))


def _stroke(random: np.random.Generator) -> Image.Image:
    """Handwriting of a few pixels, white on black."""
    image = Image.new("RGB", (28, 28))
    ImageDraw.Draw(image).line(random.uniform(4, 24, 10).tolist(), "white", 2, "curve")
    return image


def _image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))
