"""Whether a runtime's features are close enough to PyTorch's."""

from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats, unit

# Sound int8 reaches 0.99; one that overflows reaches 0.98.
LEAST_COSINE = 0.985
# A transformer cut to a few blocks gives all images nearly the same features, and any engine passes the test above.
# So what sets the images apart is compared too. Sound int8 reaches 0.98.
LEAST_CENTRED_COSINE = 0.97


class Agreement(NamedTuple):
    cosine: float
    centred: float  # with the images' mean features taken away

    @property
    def is_enough(self) -> bool:
        return self.cosine >= LEAST_COSINE and self.centred >= LEAST_CENTRED_COSINE

    def __str__(self) -> str:
        return f"a cosine of {self.cosine:.3f} ({self.centred:.3f} centred)"


def agreement(features: Floats, reference: Floats) -> Agreement:
    """Of two arrays [images, views, D], on average."""
    centres = (0, reference.mean(axis=0))
    return Agreement(*(float(np.sum(unit(features - at) * unit(reference - at), axis=-1).mean()) for at in centres))
