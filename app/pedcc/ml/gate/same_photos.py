"""Recognise the very same file by its features alone, which is all that release 0.1 kept of a photo."""

import numpy as np

from pedcc.arrays import Floats, Integers, unit
from pedcc.ml.hyperparameters import (
    OTHER_RUNTIME_DISTANCE,
    OTHER_RUNTIME_QUORUM,
    OTHER_RUNTIME_RATIO,
    OTHER_RUNTIME_SPREAD,
    SAME_RUNTIME_DISTANCE,
)

_BLOCK = 2048  # new photos compared at once


def same_photos(new: Floats, stored: Floats) -> dict[int, int]:
    """Rows of `new` [N, views, D] to the rows of `stored` [M, views, D] that are the same file, one to one.

    One runtime made all of `stored`, as it does for one expert.
    """
    if not new.size or not stored.size:
        return {}
    # A file that was stored twice must not pass for its own look-alike.
    firsts = np.sort(np.unique(stored.reshape(len(stored), -1), axis=0, return_index=True)[1])
    kept, (share, least) = stored[firsts], OTHER_RUNTIME_QUORUM
    if len(kept) < least <= len(new):
        # Too few for a quorum, as in a correction. Each of them has to stand out among the new photos instead.
        return {row: int(firsts[at]) for at, row in _matches(kept, new, len(kept)).items()}
    quorum = max(share * min(len(new), len(kept)), least)
    return {row: int(firsts[at]) for row, at in _matches(new, kept, quorum).items()}


def _matches(photos: Floats, kept: Floats, quorum: float) -> dict[int, int]:
    among = _directions(kept)
    blocks = [_nearest_two(_directions(photos[at : at + _BLOCK]), among) for at in range(0, len(photos), _BLOCK)]
    nearest, distances, runners_up = (np.concatenate(part) for part in zip(*blocks, strict=True))
    equal = distances <= SAME_RUNTIME_DISTANCE
    # Another runtime moves a photo as far as the next part on a belt lies, so a match must also stand out.
    clear = equal | ((distances <= OTHER_RUNTIME_DISTANCE) & (distances <= OTHER_RUNTIME_RATIO * runners_up))
    sure, likely = (_one_to_one(np.flatnonzero(rows), nearest, distances) for rows in (equal, clear))
    # If most matches are exact, the runtime is the same, and the rest are look-alikes.
    if len(likely) <= 2 * len(sure) or len(likely) < quorum:
        return sure
    # The matches tell how far this runtime moves a photo. That also finds one that lies beside its look-alike.
    usual = min(OTHER_RUNTIME_SPREAD * float(np.median(distances[list(likely)])), OTHER_RUNTIME_DISTANCE)
    return _one_to_one(np.flatnonzero(clear | (distances <= usual)), nearest, distances)


def _directions(features: Floats) -> Floats:
    """The product of two is their mean cosine over the views."""
    return unit(unit(features.astype(np.float32)).reshape(len(features), -1))


def _nearest_two(photos: Floats, kept: Floats) -> tuple[Integers, Floats, Floats]:
    """For each photo: the nearest row, its cosine distance, and that of the next, which is 0 if there is none."""
    distances = 1 - photos @ kept.T
    runners_up = np.partition(distances, 1)[:, 1].copy() if len(kept) > 1 else np.zeros(len(photos))
    return distances.argmin(axis=1), distances.min(axis=1), runners_up


def _one_to_one(chosen: Integers, nearest: Integers, distances: Floats) -> dict[int, int]:
    """Each stored row goes to the closest of the chosen photos that are nearest to it."""
    owners: dict[int, int] = {}
    for row in sorted(chosen.tolist(), key=distances.tolist().__getitem__):
        owners.setdefault(int(nearest[row]), row)
    return {row: at for at, row in owners.items()}
