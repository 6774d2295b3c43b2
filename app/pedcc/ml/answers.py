"""What is said about one image, before it is put into the API's words."""

from dataclasses import dataclass, field

import numpy as np

from pedcc.arrays import Floats, Integers


@dataclass(frozen=True)
class Match:
    label: str
    confidence: float | None  # None without an encoder, as are the answer's other fields
    cosine: float
    score: float
    expert_id: str


@dataclass(frozen=True)
class Answer:
    top: list[Match]
    familiarity: float | None
    unknown: bool | None
    confidences: Floats | None = field(default=None, compare=False)  # of every class


def best_of(scores: Floats, count: int) -> Integers:
    """Their positions, the best first. Ties go by position."""
    leading = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return leading[np.argsort(-scores[leading], kind="stable")[:count]]
