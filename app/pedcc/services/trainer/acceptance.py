"""From which confidence to accept an answer without asking, so that few of the accepted ones are wrong."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from pedcc.arrays import Floats
from pedcc.schemas.reports import Acceptance, AcceptanceReport

_SURE = 0.95  # that the error is under its bound
_THRESHOLDS = 0.9999, 0.9995, 0.999, 0.998, 0.995, 0.99, 0.98, 0.97, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0


def acceptance_report(confidences: Floats, right: NDArray[np.bool_], max_error: float) -> AcceptanceReport:
    """An unknown image has the confidence −1.

    Thresholds are tried from the top, and the first that fails ends the search.
    Taking the lowest that passes anywhere would pick a lucky one.
    """
    needed, rows, best, failed = math.ceil(math.log(1 - _SURE) / math.log(1 - max_error)), [], None, False
    for threshold in _THRESHOLDS:
        accepted, wrong = int(np.sum(confidences >= threshold)), int(np.sum(~right[confidences >= threshold]))
        bound = float(betaincinv(wrong + 1, accepted - wrong, _SURE)) if wrong < accepted else 1  # Clopper and Pearson
        error = wrong / accepted if accepted else None
        rows.append(Acceptance(threshold=threshold, accepted=accepted / len(right), error=error, error_at_most=bound))
        if accepted >= needed and not (failed := failed or bound > max_error):
            best = rows[-1]
    if best:
        summary = (
            f"With accept_above at {best.threshold:g}, {best.accepted:.0%} of such images are accepted, "
            f"and at most {best.error_at_most:.1%} of those are wrong."
        )
    elif failed:
        summary = (
            f"No threshold is shown to keep the error under {100 * max_error:g}%. Score more images, or teach more."
        )
    else:
        summary = (
            f"There are too few images to show an error under {100 * max_error:g}%. "
            f"That takes at least {needed:,} that are not unknown."
        )
    return AcceptanceReport(
        max_error=max_error, accept_above=best.threshold if best else None, summary=summary, thresholds=rows
    )
