"""Turn answers about labelled images into the parts of a report that tasks and evaluations share."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats
from pedcc.ml.gate.statistics import positions
from pedcc.ml.training.distances import closest_pairs, distance_matrix
from pedcc.schemas.reports import ClassScore, Confusion, Matrices, Method, Mistake, Pair, Report, Score

MOST_IN_MATRIX = 200
LISTED = 20
MOST_MEASURED = 2000  # images behind dist_bt, whose cost is their number squared; never under one a class


class LabelledAnswer(NamedTuple):
    name: str
    label: str
    answered: str
    confidence: float | None
    anomaly: float | None = None
    caught: bool = False  # it shows a defect that was never taught, and was rejected

    @property
    def right(self) -> bool:
        return self.label == self.answered or self.caught


def score(verdicts: Sequence[LabelledAnswer]) -> Score:
    return Score(images=len(verdicts), accuracy=sum(v.right for v in verdicts) / len(verdicts) if verdicts else None)


def mistakes(verdicts: Sequence[LabelledAnswer]) -> list[Mistake]:
    wrong = sorted((verdict for verdict in verdicts if not verdict.right), key=lambda v: -(v.confidence or 0))
    return [Mistake(**verdict._asdict()) for verdict in wrong]


def basic_report(
    method: Method,
    classes: Collection[str],
    verdicts: Sequence[LabelledAnswer],
    features: Floats,
    feature_labels: Sequence[str],
) -> Report:
    """dist_bt is measured on `features` [N, d], which `measured_rows` chooses."""
    labels = sorted({*classes, *feature_labels, *(verdict.label for verdict in verdicts)})
    by_label: dict[str, list[LabelledAnswer]] = {label: [] for label in labels}
    for verdict in verdicts:
        by_label[verdict.label].append(verdict)
    counts = Counter((verdict.label, verdict.answered) for verdict in verdicts)
    wrong = Counter((verdict.label, verdict.answered) for verdict in verdicts if not verdict.right)
    confusions = [Confusion(label=a, answered=b, images=n) for (a, b), n in wrong.most_common()]
    scores = [ClassScore(label=label, **score(own).model_dump()) for label, own in by_label.items()]
    recalls = [entry.accuracy for entry in scores if entry.accuracy is not None]
    targets = positions(feature_labels, labels)
    pairs = closest_pairs(features, targets, LISTED)
    return Report(
        **score(verdicts).model_dump(),
        method=method,
        mean_recall=sum(recalls) / len(recalls) if recalls else None,
        classes=scores,
        confusions=confusions[: 5 * LISTED],
        wrong=mistakes(verdicts),
        closest_pairs=[Pair(first=labels[a], second=labels[b], distance=distance) for a, b, distance in pairs],
        matrices=_matrices(labels, counts, distance_matrix(features, targets, len(labels)))
        if len(labels) <= MOST_IN_MATRIX
        else None,
    )


def measured_rows(labels: Sequence[str]) -> list[int]:
    """Every image, or of a large batch the same number from each class."""
    each = len(labels) if len(labels) <= MOST_MEASURED else max(MOST_MEASURED // len(set(labels)), 1)
    seen: Counter[str] = Counter()
    rows = []
    for row in np.random.default_rng(0).permutation(len(labels)).tolist():
        seen[labels[row]] += 1
        if seen[labels[row]] <= each:
            rows.append(row)
    return sorted(rows)


def _matrices(labels: list[str], counts: Counter[tuple[str, str]], distances: Floats) -> Matrices:
    index = {label: position for position, label in enumerate(labels)}
    confusions = np.zeros((len(labels), len(labels) + 1), dtype=int)
    for (label, answered), images in counts.items():
        confusions[index[label], index.get(answered, -1)] += images
    rounded = [[None if np.isnan(value) else value for value in row] for row in distances.round(4).tolist()]
    return Matrices(labels=labels, distances=rounded, confusions=confusions.tolist())
