"""The features of single images, with their labels."""

import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pedcc.arrays import Floats
from pedcc.ml.hyperparameters import CALIBRATION_SAMPLE


@dataclass(frozen=True)
class Embeddings:
    labels: tuple[str, ...]
    features: Floats  # [N, views, D], or [N, D] for one view

    @staticmethod
    def joined(parts: Iterable[Embeddings]) -> Embeddings:
        listed = list(parts)
        return Embeddings(
            tuple(label for part in listed for label in part.labels), np.concatenate([p.features for p in listed])
        )

    def view(self, view: int) -> Embeddings:
        return Embeddings(self.labels, self.features[:, view])

    def where(self, wanted: Callable[[str], bool]) -> Embeddings:
        return self.rows([row for row, label in enumerate(self.labels) if wanted(label)])

    def without(self, rows: Collection[int]) -> Embeddings:
        return self.rows([row for row in range(len(self.labels)) if row not in rows])

    def relabelled(self, names: Mapping[str, str]) -> Embeddings:
        kept = self.where(names.__contains__)
        return Embeddings(tuple(names[label] for label in kept.labels), kept.features)

    def sample(self) -> Embeddings:
        """Those with the lowest hashes, in that order.

        A sample of samples is then the sample of all the images, however they were split into tasks.
        """
        halved = Embeddings(self.labels, self.features.astype(np.float16))
        keys = [(zlib.crc32(row.tobytes()), label) for row, label in zip(halved.features, self.labels, strict=True)]
        return halved.rows(
            sorted(range(len(keys)), key=keys.__getitem__)[: CALIBRATION_SAMPLE if self.features.size else 0]
        )

    def latest(self) -> Embeddings:
        """Of identical photos, only the last."""
        return self.rows(list({row.tobytes(): position for position, row in enumerate(self.features)}.values()))

    def rows(self, rows: list[int]) -> Embeddings:
        return Embeddings(tuple(self.labels[row] for row in rows), self.features[rows])
