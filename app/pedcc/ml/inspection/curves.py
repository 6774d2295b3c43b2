"""How well a score tells two sets of images apart, at any threshold."""

import numpy as np

from pedcc.arrays import Floats


def auroc(lower: Floats, higher: Floats) -> float:
    """The chance that one of `higher` scores over one of `lower`. A tie counts half."""
    ordered = np.sort(lower)
    under = np.searchsorted(ordered, higher, "left") + np.searchsorted(ordered, higher, "right")
    return float(under.mean() / (2 * len(lower)))
