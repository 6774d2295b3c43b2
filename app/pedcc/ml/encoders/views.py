"""The two ways in which the encoder looks at an image. Features have one row for each."""

from typing import Final

WHOLE: Final = 0  # every patch
GLANCE: Final = 1  # two fifths of them: the middle, and what stands out around it
VIEWS: Final = (WHOLE, GLANCE)
