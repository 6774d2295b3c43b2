"""An expert's safetensors file. Format 2 holds its network. Format 1 also holds the sums of its images."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pedcc.errors import Damaged
from pedcc.ml.experts.networks import Network, load_network
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import Statistics, measure, scatter_of, subtract
from pedcc.ml.tensor_files import pack, unpack

FORMAT = 2


def network_to_bytes(network: Network) -> bytes:
    weights = {f"network/{name}": value for name, value in network.tensors().items()}
    return pack({"format": FORMAT, "architecture": network.architecture}, weights)


def network_in(data: bytes) -> Network:
    """Of a stored expert that has one, in either format."""
    network = _parse(data)[2]
    assert network
    return network


@dataclass(frozen=True)
class Expert:
    """One that carries its own sums, as release 0.1 stored them: its images have no records."""

    network: Network | None  # None if the task held only corrections
    outputs: tuple[str | None, ...]  # the class of each centre; None once that class is deleted
    statistics: Statistics
    probes: Embeddings  # a sample of the training images, to calibrate confidence and `unknown`
    corrections: Embeddings

    @classmethod
    def from_bytes(cls, data: bytes) -> Expert:
        description, tensors, network = _parse(data)
        factor = tensors["scatter_factor"].astype(np.float64)
        sums = tensors["counts"], tensors["means"], scatter_of(factor), description["degrees"]
        return cls(
            network,
            tuple(description["outputs"]),
            Statistics(tuple(description["labels"]), *sums),
            *_photos(description, tensors),
        )

    def relabelled(self, names: Mapping[str, str]) -> Expert:
        """Under its classes' present names, and without those that `names` lacks."""
        return Expert(
            self.network,
            tuple(label and names.get(label) for label in self.outputs),
            self.statistics.relabelled(names),
            self.probes.relabelled(names),
            self.corrections.relabelled(names),
        )

    def without(self, photos: Collection[int]) -> Expert:
        """`photos` are positions among the probes and then the corrections."""
        every, gone, first = Embeddings.joined([self.probes, self.corrections]), set(photos), len(self.probes.labels)
        if len(every.labels) == self.statistics.counts.sum():
            rest = every.without(gone)
            sums = measure(rest.features, rest.labels)
        else:
            taken = every.rows(sorted(gone))
            sums = subtract(self.statistics, measure(taken.features, taken.labels))
            # The probes are rounded, which can leave a direction with less than no variance.
            values, vectors = np.linalg.eigh(sums.scatter)
            sums = replace(sums, scatter=(vectors * np.maximum(values, 0)[:, None]) @ vectors.swapaxes(1, 2))
        corrections = self.corrections.without({photo - first for photo in gone})
        return replace(self, statistics=sums, probes=self.probes.without(gone), corrections=corrections)


def photos_in(data: bytes) -> tuple[Embeddings, Embeddings, Embeddings]:
    """Of a file in format 1: the sum of each class's features, its probes and its corrections."""
    description, tensors = unpack(data)
    totals = tensors["means"].astype(np.float64) * tensors["counts"][:, None, None]
    return Embeddings(tuple(description["labels"]), totals), *_photos(description, tensors)


def _photos(description: dict[str, Any], tensors: dict[str, Any]) -> tuple[Embeddings, Embeddings]:
    probes, corrections = (Embeddings(tuple(description[kind]), tensors[kind]) for kind in ("probes", "corrections"))
    return probes, corrections


def _parse(data: bytes) -> tuple[dict[str, Any], dict[str, Any], Network | None]:
    description, tensors = unpack(data)
    if description["format"] > FORMAT:
        raise Damaged(f"The expert has format {description['format']}, which needs a newer pedcc.")
    weights = {name.removeprefix("network/"): value for name, value in tensors.items() if "/" in name}
    return description, tensors, load_network(description["architecture"], weights) if weights else None
