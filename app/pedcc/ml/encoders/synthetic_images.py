"""Generated images, to calibrate int8 without anyone's photos."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from pedcc.arrays import Pixels


def synthetic_images(count: int, size: int, seed: int) -> Pixels:
    """[count, size, size, 3] of overlapping shapes: sparse and crowded, sharp and blurred, colour and grey."""
    random = np.random.default_rng(seed)

    def colour() -> tuple[int, ...]:
        return tuple(random.integers(0, 256, 3).tolist())

    pictures = []
    for index in range(count):
        picture = Image.new("RGB", (size, size), colour())
        draw = ImageDraw.Draw(picture)
        shapes = int(np.exp(random.uniform(1, 6.5)))
        for radius in np.sort(size * np.exp(random.uniform(-4.3, -0.6, shapes)))[::-1]:
            middle, reach = random.uniform(0, size, 2), radius * random.uniform(0.3, 1, 2)
            shape = draw.ellipse if random.random() < 0.5 else draw.rectangle
            shape([*(middle - reach), *(middle + reach)], fill=colour())
        if index % 4 == 1:
            picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(1, 4)))
        if index % 6 == 2:
            picture = picture.convert("L").convert("RGB")
        pictures.append(np.asarray(picture))
    return np.stack(pictures)
