"""What an inspector needs of a report: the bad parts that were missed, and the good ones that were rejected."""

from collections.abc import Collection, Sequence

import numpy as np

from pedcc.ml.inspection.curves import auroc
from pedcc.ml.inspection.inspector import Finding
from pedcc.schemas.reports import InspectionReport, OperatingPoint
from pedcc.services.trainer.scores import LabelledAnswer

UNKNOWN = "(unknown)"  # in place of the good label, for a part that was flagged
_SHARES_REJECTED = 0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5  # of the good parts: a threshold is listed for each


def as_inspected(
    answer: LabelledAnswer, score: float, unknown: bool, normal: str, taught: Collection[str]
) -> LabelledAnswer:
    """A good part is right if it passes. A defect that was never taught is right if it does not."""
    answered = UNKNOWN if unknown and answer.answered == normal else answer.answered
    return answer._replace(answered=answered, anomaly=score, caught=answer.label not in taught and answered != normal)


def with_finding(answer: LabelledAnswer, finding: Finding | None, labels: Sequence[str]) -> LabelledAnswer:
    """`labels` are the ensemble's."""
    if finding is None:
        return answer
    return as_inspected(answer, finding.score, finding.flagged, labels[finding.handicap.position], labels)


def inspection_report(answers: Sequence[LabelledAnswer], normal: str, threshold: float) -> InspectionReport:
    good, bad = ([answer for answer in answers if (answer.label == normal) == side] for side in (True, False))
    good_scores, bad_scores = (np.array([answer.anomaly for answer in own], float) for own in (good, bad))
    thresholds = {threshold}
    if good:
        thresholds.update(np.quantile(good_scores, 1 - np.array(_SHARES_REJECTED), method="higher").tolist())
    if bad:
        thresholds.add(float(np.nextafter(bad_scores.min(), 0)))  # it misses none
    return InspectionReport(
        good=len(good),
        bad=len(bad),
        good_rejected=sum(answer.answered != normal for answer in good),
        bad_missed=sum(answer.answered == normal for answer in bad),
        auroc=auroc(good_scores, bad_scores) if good and bad else None,
        threshold=threshold,
        thresholds=[
            OperatingPoint(threshold=at, good_rejected=np.sum(good_scores > at), bad_missed=np.sum(bad_scores <= at))
            for at in sorted(thresholds)
        ],
    )
