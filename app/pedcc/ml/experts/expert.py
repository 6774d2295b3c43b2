"""An expert, and the safetensors file that stores it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pedcc.arrays import Floats
from pedcc.errors import Damaged
from pedcc.ml.experts.networks import Exemplars, Network, load_network
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import Statistics, scatter_of
from pedcc.ml.tensor_files import pack, unpack

FORMAT = 1


@dataclass(frozen=True)
class Expert:
    """All that one task leaves behind."""

    network: Network | None  # None if the task held only corrections
    outputs: tuple[str | None, ...]  # the class of each centre; None once that class is deleted
    statistics: Statistics
    probes: Embeddings  # a sample of the training images, to calibrate confidence and `unknown`
    corrections: Embeddings

    @property
    def architecture(self) -> str:
        return (self.network or Exemplars).architecture

    def relabelled(self, names: Mapping[str, str]) -> "Expert":
        """Under its classes' present names, and without those that `names` lacks."""
        return Expert(
            self.network,
            tuple(label and names.get(label) for label in self.outputs),
            self.statistics.relabelled(names),
            self.probes.relabelled(names),
            self.corrections.relabelled(names),
        )

    def to_bytes(self) -> bytes:
        description = {
            "format": FORMAT,
            "architecture": self.architecture,
            "labels": self.statistics.labels,
            "degrees": self.statistics.degrees,
            "outputs": self.outputs,
            "probes": self.probes.labels,
            "corrections": self.corrections.labels,
        }
        weights = {f"network/{name}": value for name, value in self.network.tensors().items()} if self.network else {}
        tensors: dict[str, Any] = {
            "counts": self.statistics.counts,
            "means": self.statistics.means.astype(np.float32),
            "scatter_factor": _factor(self.statistics.scatter, self.statistics.degrees).astype(np.float32),
            "probes": self.probes.features,
            "corrections": self.corrections.features,
        }
        return pack(description, weights | tensors)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Expert":
        description, tensors, network = _parse(data)
        factor = tensors["scatter_factor"].astype(np.float64)
        sums = tensors["counts"], tensors["means"], scatter_of(factor), description["degrees"]
        return cls(
            network,
            tuple(description["outputs"]),
            Statistics(tuple(description["labels"]), *sums),
            *(Embeddings(tuple(description[kind]), tensors[kind]) for kind in ("probes", "corrections")),
        )


def network_in(data: bytes) -> Network:
    """Of a stored expert that has one. This skips the sums, which take longer."""
    network = _parse(data)[2]
    assert network
    return network


def _parse(data: bytes) -> tuple[dict[str, Any], dict[str, Any], Network | None]:
    description, tensors = unpack(data)
    if description["format"] != FORMAT:
        raise Damaged(f"The expert has format {description['format']}, which needs a newer pedcc.")
    weights = {name.removeprefix("network/"): value for name, value in tensors.items() if "/" in name}
    return description, tensors, load_network(description["architecture"], weights) if weights else None


def _factor(scatter: Floats, degrees: int) -> Floats:
    """Rows [rank, views, D] that have this scatter. The rank is at most `degrees`, so small tasks stay small."""
    if not scatter.any():
        return np.empty((0, *scatter.shape[:-1]))
    # A few more random directions than the rank span it all, and leave a far smaller matrix to decompose.
    directions = np.random.default_rng(0).standard_normal((scatter.shape[-1], min(degrees + 8, scatter.shape[-1])))
    basis = np.linalg.qr(scatter @ directions).Q
    values, vectors = np.linalg.eigh(basis.swapaxes(1, 2) @ scatter @ basis)
    kept = (values > 1e-12 * max(values.max(), 1)).any(axis=0)
    columns: Floats = basis @ (vectors * np.sqrt(np.maximum(values, 0))[:, None])[..., kept]
    return np.moveaxis(columns, -1, 0)
