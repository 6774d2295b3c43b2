"""An expert, and the safetensors file that stores it."""

import json
from dataclasses import dataclass, fields

import numpy as np
import safetensors.numpy

from pedcc.errors import Damaged
from pedcc.ml.arrays import Floats
from pedcc.ml.head import Head
from pedcc.ml.statistics import Statistics

FORMAT = 1


@dataclass(frozen=True)
class Expert:
    """All that one task leaves behind. Output k of the head is class k of the statistics."""

    head: Head
    statistics: Statistics

    def to_bytes(self) -> bytes:
        description = {"format": FORMAT, "architecture": "head", "labels": self.statistics.labels}
        tensors = {f"head.{field.name}": getattr(self.head, field.name) for field in fields(Head)}
        tensors |= {
            "description": np.frombuffer(json.dumps(description).encode(), dtype=np.uint8),
            "counts": self.statistics.counts,
            "means": self.statistics.means.astype(np.float32),
            "scatter_factor": _factor(self.statistics.scatter).astype(np.float32),
        }
        return safetensors.numpy.save({name: np.ascontiguousarray(t) for name, t in tensors.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Expert":
        tensors = safetensors.numpy.load(data)
        description = json.loads(tensors["description"].tobytes())
        if description["format"] != FORMAT:
            raise Damaged(f"The expert has format {description['format']}, which needs a newer pedcc.")
        factor = tensors["scatter_factor"].astype(np.float64)
        return cls(
            Head(**{field.name: tensors[f"head.{field.name}"] for field in fields(Head)}),
            Statistics(tuple(description["labels"]), tensors["counts"], tensors["means"], factor.T @ factor),
        )


def _factor(scatter: Floats) -> Floats:
    """F [rank, D] with FᵀF = scatter. A task of n images has rank under n, so small tasks stay small."""
    values, vectors = np.linalg.eigh(scatter)
    kept = values > 1e-12 * max(values[-1], 1)
    factor: Floats = (vectors[:, kept] * np.sqrt(values[kept])).T
    return factor
