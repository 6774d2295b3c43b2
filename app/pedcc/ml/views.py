"""The two ways in which the encoder looks at an image. Features have one row for each."""

from typing import Final, Protocol

from pedcc.ml.arrays import Floats

WHOLE: Final = 0  # every patch
GLANCE: Final = 1  # two fifths of them: the middle, and what stands out around it
VIEWS: Final = (WHOLE, GLANCE)

TOLERANCE = 0.003  # the share of the taught images that a glance may mislead about


class Features(Protocol):
    """One image's features [D], by view: an array [2, D], or something that encodes a view when asked for it."""

    def __getitem__(self, view: int, /) -> Floats: ...
