"""Recognise the very same file by its features alone, which is all that release 0.1 kept of a photo."""

import numpy as np

from pedcc.arrays import Floats, unit
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.hyperparameters import SAME_PHOTO_COSINE


def same_photos(new: Floats, stored: Floats) -> dict[int, int]:
    """Rows of `new` [N, views, D] to rows of `stored` [M, views, D], one to one."""
    if not new.size or not stored.size:
        return {}
    cosines = unit(stored[:, WHOLE].astype(np.float32)) @ unit(new[:, WHOLE].astype(np.float32)).T
    return {int(row): at for at, row in enumerate(cosines.argmax(axis=1)) if cosines[at, row] >= SAME_PHOTO_COSINE}
