"""What an encoder's network is given for each view of an image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcc.arrays import Pixels, shape_of
from pedcc.ml.encoders.patches import Patchifier
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.encoders.views import VIEWS, WHOLE

Input = tuple[NDArray[Any], ...]  # the network's arguments for one image


class Inputs:
    def __init__(self, spec: EncoderSpec) -> None:
        self._size = shape_of(spec.input_size)
        self._patchifier = Patchifier(spec) if spec.pooling == "tokens" else None
        self.glances = self._patchifier is not None  # only a transformer can leave patches out
        self.views = VIEWS if self.glances else (WHOLE,)  # those that differ

    def of(self, pixels: Pixels, view: int) -> Input:
        return self._patchifier.cut(pixels, view) if self._patchifier else (pixels,)

    def blank(self, view: int) -> Input:
        return self.of(np.zeros((*self._size, 3), np.uint8), view)
