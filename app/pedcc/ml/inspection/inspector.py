"""What an anomaly score says about a part: whether it is flagged, and how much it counts against the good class."""

from typing import NamedTuple

from pedcc.arrays import Floats, namespace
from pedcc.ml.gate.calibration import Handicap
from pedcc.ml.hyperparameters import ANOMALY_NEUTRAL, ANOMALY_WEIGHT
from pedcc.ml.inspection.memory_bank import MemoryBank

_EXCESS = -1.5, 10.0  # beyond these, a score says nothing more


class Finding(NamedTuple):
    score: float
    flagged: bool
    handicap: Handicap
    most_confidence: float  # in the good class: the gate knows only the defects that were taught

    def capped(self, confidences: Floats) -> Floats:
        xp = namespace(confidences)
        is_good = xp.arange(len(confidences)) == self.handicap.position
        found: Floats = xp.where(is_good, xp.minimum(confidences, self.most_confidence), confidences)
        return found

    def is_unknown(self, passes: bool, unfamiliar: bool) -> bool:
        """A flagged part never passes: it gets a defect, or is unknown."""
        return self.flagged & (passes | unfamiliar)


class Inspector:
    def __init__(self, bank: MemoryBank, normal: int, rate: float | None, learned_pooling: bool) -> None:
        """`normal` is the good class's position, and `rate` the share of good parts to flag."""
        self.bank, self.threshold = bank, bank.threshold(rate)
        self.normal, self._neutral = normal, ANOMALY_NEUTRAL[learned_pooling]
        self._usual, self._limit = bank.usual, bank.threshold(rate or None)

    def finding(self, score: float) -> Finding:
        xp = namespace(score)
        excess = xp.clip((score - self._limit) / (self._limit - self._usual), *_EXCESS)
        handicap = Handicap(self.normal, ANOMALY_WEIGHT * (excess - self._neutral))
        return Finding(score, score > self.threshold, handicap, 1 / (1 + xp.exp(ANOMALY_WEIGHT * excess)))
