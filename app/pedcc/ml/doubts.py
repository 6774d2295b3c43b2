"""A second opinion on taught photos that look mislabelled."""

from collections import Counter
from collections.abc import Sequence

from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.gate.calibration import Calibration, Handicap
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.posterior import Gate
from pedcc.ml.gate.statistics import measure, positions, subtract

_BLOCK = 256  # photos compared with every class at once


def upheld(pooled: Pooled, calibration: Calibration, doubted: Embeddings, handicaps: Sequence[Handicap]) -> list[bool]:
    """For photos [N, D] of `pooled`, whether a gate that was fitted on none of them still names another class.

    A wrong label pulls its class toward the true one, whose photos then look mislabelled too.
    A class that would be left with no photo stays in the gate, and its doubts stand.
    """
    sums = pooled.statistics.view(WHOLE)
    trusted = Counter(dict(zip(sums.labels, sums.counts.tolist(), strict=True))) - Counter(doubted.labels)
    withheld = doubted.where(trusted.__contains__)
    if not withheld.labels:
        return [True] * len(doubted.labels)
    gate = Gate(subtract(sums, measure(withheld.features, withheld.labels)), None, pooled.twins, pooled.shrinkage)
    answers: list[int] = []
    for start in range(0, len(doubted.labels), _BLOCK):
        rows = slice(start, start + _BLOCK)
        distances = gate.read_unseen(doubted.features[rows]).distances
        answers += calibration.handicapped(distances, handicaps[rows]).argmin(axis=1).tolist()
    targets = positions(doubted.labels, sums.labels).tolist()
    return [
        label not in trusted or answer != target
        for label, answer, target in zip(doubted.labels, answers, targets, strict=True)
    ]
