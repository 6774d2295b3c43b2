"""Cut an image into the patches that a view gives to the encoder."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from pedcc.arrays import Integers, Pixels
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.encoders.views import WHOLE

_THUMBNAIL = 4  # the side to which a patch shrinks for comparison


class Patches(NamedTuple):
    pixels: Pixels  # [N, patch · patch · 3]
    positions: Integers  # [N], row after row over the image


class Patchifier:
    def __init__(self, spec: EncoderSpec) -> None:
        self._patch, self._side = spec.patch, spec.size // spec.patch
        radius, odd_share = spec.glance
        offsets = np.arange(self._side) - (self._side - 1) / 2
        distances = np.hypot(offsets[:, None], offsets).ravel()
        inside = int(np.sum(distances <= max(radius * self._side, distances.min())))
        self.middle, self.rim = np.split(np.argsort(distances, kind="stable"), [inside])
        self.odd = min(round(odd_share * self._side**2), len(self.rim))

    def cut(self, pixels: Pixels, view: int) -> Patches:
        side, patch = self._side, self._patch
        pixels = pixels[: side * patch, : side * patch]
        positions = np.arange(side**2) if view == WHOLE else np.concatenate([self.middle, self._oddest(pixels)])
        chosen = pixels.reshape(side, patch, side, 3 * patch)[positions // side, :, positions % side]
        return Patches(chosen.reshape(len(positions), -1), positions)

    def _oddest(self, pixels: Pixels) -> Integers:
        """The rim's patches that are least like any in the middle, so that an object off the centre is still seen.

        The sums are of whole numbers and exact, so every machine chooses alike. Ties go to the innermost.
        """
        side = self._side
        small = np.asarray(Image.fromarray(pixels).resize((side * _THUMBNAIL,) * 2, Image.Resampling.BOX), np.float32)
        thumbnails = small.reshape(side, _THUMBNAIL, side, -1).transpose(0, 2, 1, 3).reshape(side**2, -1)
        lengths, middle = np.square(thumbnails).sum(axis=1), self.middle
        gaps = lengths + (lengths[middle] - 2 * thumbnails @ thumbnails[middle].T).min(axis=1)
        # Neighbours count too: the encoder makes more of one object than of scattered specks.
        padded = np.zeros((side + 2, side + 2))
        padded[1:-1, 1:-1] = gaps.reshape(side, side)
        rows = padded[:-2] + padded[1:-1] + padded[2:]
        oddness = (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]).ravel() + gaps
        oddest: Integers = self.rim[np.argsort(-oddness[self.rim], kind="stable")[: self.odd]]
        return oddest
