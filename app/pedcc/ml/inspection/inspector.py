"""What an anomaly score says about a part: whether it is flagged, and how much it counts against the good class."""

from typing import NamedTuple

import numpy as np

from pedcc.ml.gate.calibration import Handicap
from pedcc.ml.hyperparameters import ANOMALY_NEUTRAL, ANOMALY_WEIGHT
from pedcc.ml.inspection.memory_bank import MemoryBank

_EXCESS = -1.5, 10  # beyond these, a score says nothing more


class Finding(NamedTuple):
    score: float
    flagged: bool
    handicap: Handicap
    most_confidence: float  # in the good class: the gate knows only the defects that were taught


class Inspector:
    def __init__(self, bank: MemoryBank, normal: int, rate: float | None, learned_pooling: bool) -> None:
        """`normal` is the good class's position, and `rate` the share of good parts to flag."""
        self.bank, self.threshold = bank, bank.threshold(rate)
        self.normal, self._neutral = normal, ANOMALY_NEUTRAL[learned_pooling]
        self._usual, self._limit = bank.usual, bank.threshold(rate or None)

    def finding(self, score: float) -> Finding:
        excess = float(np.clip((score - self._limit) / (self._limit - self._usual), *_EXCESS))
        handicap = Handicap(self.normal, ANOMALY_WEIGHT * (excess - self._neutral))
        return Finding(score, score > self.threshold, handicap, float(1 / (1 + np.exp(ANOMALY_WEIGHT * excess))))
