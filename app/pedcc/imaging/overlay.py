"""Lay a heat map over an image."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

_FADE = 0.75, 1.25  # shares of the threshold: from no colour to full red
_YELLOW, _RED = (255, 220, 0), (255, 0, 0)
_OPACITY = 0.6


def overlaid(image: Image.Image, heatmap: Sequence[Sequence[float]], threshold: float) -> Image.Image:
    """The colours follow the threshold and not the image's own peak, so a good part stays nearly clear."""
    heat = Image.fromarray(np.array(heatmap, np.float32) / threshold).resize(image.size, Image.Resampling.BICUBIC)
    strength = np.interp(np.asarray(heat), _FADE, (0, 1))[..., None]
    colour = np.add(_YELLOW, strength * np.subtract(_RED, _YELLOW))
    pixels = np.asarray(image, np.float32)
    return Image.fromarray(np.rint(pixels + _OPACITY * np.sqrt(strength) * (colour - pixels)).astype(np.uint8))
