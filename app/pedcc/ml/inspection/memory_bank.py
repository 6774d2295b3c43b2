"""A core set of the good parts' patches, as in PatchCore, under a Mahalanobis distance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from pedcc.arrays import Floats, Integers, namespace
from pedcc.ml.hyperparameters import (
    ANOMALY_LEAST_SPREAD,
    ANOMALY_TAIL_SLOPE,
    BANK_CANDIDATES,
    BANK_ODDEST,
    BANK_PATCHES,
    BANK_ROUNDS,
    BANK_SHRINKAGE,
    FEW_GOOD_ALLOWANCE,
    GOOD_FLAGGED,
    HEATMAP_BLUR,
    WORST_PATCHES,
)
from pedcc.ml.inspection.patches import patches_from_bytes

NEVER = 1e9  # the threshold at a rate of 0
_BLOCK = 2048  # patches compared at once
_LEAST_VARIANCE, _LEAST_SPREAD = 1e-6, 1e-3  # blank images have neither
_SUSPECTS = 8  # times its worst patches: those of a photo that may still be the worst once the bank is complete


class GoodPhoto(NamedTuple):
    id: str
    group: str  # of near copies
    patches: bytes


@dataclass(frozen=True)
class MemoryBank:
    photos: list[str]  # by id
    groups: list[str]
    mean: Floats  # [C]
    whitening: Floats  # [C, C]
    entries: Floats  # [M, C + 1]; see `_entries`
    owners: Integers  # [M], among the groups
    left_out: Floats  # for each group, the score of its first photo as if the group had never been seen

    @classmethod
    def of(cls, photos: Sequence[GoodPhoto]) -> MemoryBank:
        """The same photos, in the same order, give the same bank. They lie in two groups or more."""
        random, groups = np.random.default_rng(0), list(dict.fromkeys(photo.group for photo in photos))
        drawn = [
            random.permutation(_flat(patches_from_bytes(photo.patches)))[: BANK_CANDIDATES // len(photos)].copy()
            for photo in photos
        ]
        owners = np.repeat([groups.index(photo.group) for photo in photos], [len(own) for own in drawn])
        candidates = np.concatenate(drawn)
        mean = candidates.mean(axis=0)
        candidates -= mean
        variances, axes = np.linalg.eigh((candidates.T @ candidates).astype(np.float64) / len(candidates))
        floor = BANK_SHRINKAGE * max(variances.mean(), _LEAST_VARIANCE)
        whitening = (axes / np.sqrt((variances + floor) * len(variances))).astype(np.float32)
        candidates = candidates @ whitening
        kept = _core_set(candidates, random)
        ids = [photo.id for photo in photos]
        core = cls(ids, groups, mean, whitening, _entries(candidates[kept]), owners[kept], np.empty(0))
        return core._completed(photos)

    def _completed(self, photos: Sequence[GoodPhoto]) -> MemoryBank:
        """With each photo's oddest patches, and the left-out scores."""
        suspects, worst = [], 0
        for photo in photos:
            points = self._whitened(patches_from_bytes(photo.patches))
            worst = _worst(len(points))
            suspects.append(points[np.argsort(-self._distances(points, photo.group))[: _SUSPECTS * worst]])
        oddest = [own[: BANK_ODDEST * worst] for own in suspects]
        owners = np.repeat([self.groups.index(photo.group) for photo in photos], len(oddest[0]))
        entries = np.concatenate([self.entries, *map(_entries, oddest)])
        bank = replace(self, entries=entries, owners=np.concatenate([self.owners, owners]))
        firsts = {photo.group: own for photo, own in reversed(list(zip(photos, suspects, strict=True)))}
        scores = [np.sort(bank._distances(firsts[group], group))[-worst:].mean() for group in self.groups]
        return replace(bank, left_out=np.array(scores, float))

    def distances(self, patches: Floats, without: str | None = None) -> Floats:
        """From each patch [rows, columns, C] to the nearest good one. `without` is a group to leave out."""
        return self._distances(self._whitened(patches), without).reshape(patches.shape[:2])

    def _whitened(self, patches: Floats) -> Floats:
        whitened: Floats = (_flat(patches) - self.mean) @ self.whitening
        return whitened

    def _distances(self, points: Floats, without: str | None) -> Floats:
        hidden = np.flatnonzero(self.owners == self.groups.index(without)) if without in self.groups else None
        found: Floats = namespace(points).sqrt(_squared_distances(points, self.entries, hidden))
        return found

    @property
    def usual(self) -> float:
        """A new good part's score."""
        return float(np.median(self._expected))

    def threshold(self, rate: float | None = None) -> float:
        """`rate` is the share of good parts to flag. It is always over the usual score."""
        if rate == 0:
            return NEVER
        scores, share = self._expected, rate or GOOD_FLAGGED
        spread = max(float(scores.std()), ANOMALY_LEAST_SPREAD * self.usual, _LEAST_SPREAD)
        # A new part lies over the highest of n once in n + 1 times. For a rarer share, go above them all.
        beyond = ANOMALY_TAIL_SLOPE * max(-np.log(share * (len(scores) + 1)), 0) * spread
        return max(float(np.quantile(scores, 1 - share, method="weibull") + beyond), self.usual + spread / 10)

    @property
    def _expected(self) -> Floats:
        return self.left_out * (1 + FEW_GOOD_ALLOWANCE / len(self.left_out))


def score_of(distances: Floats) -> float:
    """A scalar of the array's own library, so that an export can trace it."""
    flat = distances.reshape(-1)
    return cast(float, flat[flat.argsort()[-_worst(len(flat)) :]].mean())


def heatmap_of(distances: Floats) -> Floats:
    """Smoothed, and stretched from its median so that its peak is as high as the score."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(distances, 1, "edge"), (3, 3)).mean(axis=(2, 3))
    smooth = distances + HEATMAP_BLUR * (around - distances)
    middle, peak = float(np.median(smooth)), float(smooth.max())
    heatmap: Floats = np.interp(smooth, [0, middle, peak], [0, middle, max(score_of(distances), middle)])
    return heatmap


def _worst(patches: int) -> int:
    return max(round(WORST_PATCHES * patches), 1)


def _flat(patches: Floats) -> Floats:
    return patches.reshape(-1, patches.shape[-1])


def _entries(points: Floats) -> Floats:
    """With half of each one's squared length, so that one matrix product ranks them by distance."""
    return np.hstack([-points, np.square(points).sum(axis=1, keepdims=True) / 2])


def _squared_distances(points: Floats, entries: Floats, hidden: Integers | None = None) -> Floats:
    xp, least = namespace(points), []
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        halves = xp.concat([block, xp.ones_like(block[:, :1])], axis=1) @ entries.T
        if hidden is not None:
            halves[:, hidden] = np.inf
        least.append(xp.min(halves, axis=1))
    squared: Floats = xp.clip(xp.sum(points * points, axis=1) + 2 * xp.concat(least), min=0)
    return squared


def _core_set(points: Floats, random: np.random.Generator) -> Integers:
    """Each round prefers the points that are far from those drawn so far, so that rare but good spots are kept."""
    if len(points) <= BANK_PATCHES:
        return np.arange(len(points))
    each, squared = BANK_PATCHES // BANK_ROUNDS, np.full(len(points), np.inf)
    rounds = [random.choice(len(points), each, replace=False)]
    for _ in range(BANK_ROUNDS - 1):
        squared = np.minimum(squared, _squared_distances(points, _entries(points[rounds[-1]])))
        squared[rounds[-1]] = 0
        weights = np.square(squared) + 1e-12
        rounds.append(random.choice(len(points), each, replace=False, p=weights / weights.sum()))
    return np.concatenate(rounds)
