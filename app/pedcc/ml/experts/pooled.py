"""What a set of experts adds up to. It can be grown, renamed and stored without reading them again."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pedcc.ml.encoders.spec import TunedPart
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.networks import LazyNetwork, Network
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import Statistics, pool
from pedcc.ml.hyperparameters import CALIBRATION_SAMPLE, POOLING_SHRINKAGE, SHRINKAGE
from pedcc.ml.tensor_files import pack, unpack


class EnsembleMember(NamedTuple):
    expert_id: str
    network: Network
    outputs: tuple[str | None, ...]


@dataclass(frozen=True)
class Pooled:
    statistics: Statistics
    probes: Embeddings
    members: list[EnsembleMember]
    corrections: list[tuple[str, Embeddings]]  # by expert, oldest first
    # The classes whose images are no longer those that their networks learned, each with an expert that has some.
    changed: Mapping[str, str] = field(default_factory=dict)
    twins: Collection[str] = ()  # see `Gate`
    tuned: TunedPart = None  # what of the encoder was trained on these classes

    @property
    def shrinkage(self) -> float:
        """Of a gate on these sums."""
        return POOLING_SHRINKAGE if self.tuned == "pooling" else SHRINKAGE

    @classmethod
    def of(cls, experts: Iterable[tuple[str, Expert]], base: Pooled | None = None) -> Pooled:
        """Join (id, expert) pairs, at least one in all, to those of `base`."""
        members, corrections = (list(base.members), list(base.corrections)) if base else ([], [])
        probes = [base.probes] if base else []

        def sums() -> Iterator[Statistics]:
            # One scatter matrix at a time: a thousand of them would fill gigabytes.
            if base:
                yield base.statistics
            for expert_id, expert in experts:
                if expert.network and any(expert.outputs):
                    members.append(EnsembleMember(expert_id, expert.network, expert.outputs))
                if expert.corrections.labels:
                    corrections.append((expert_id, expert.corrections))
                probes.append(expert.probes)
                if sum(len(part.labels) for part in probes) > 8 * CALIBRATION_SAMPLE:
                    probes[:] = [Embeddings.joined(probes).sample()]
                yield expert.statistics

        return cls(pool(sums()), Embeddings.joined(probes).sample(), members, corrections)

    def renamed(self, names: Mapping[str, str]) -> Pooled:
        """`names` has every class. It is fit to be a `base` only: its classes are not yet sorted or merged."""
        return Pooled(
            self.statistics.relabelled(names),
            self.probes.relabelled(names),
            [
                member._replace(outputs=tuple(name and names[name] for name in member.outputs))
                for member in self.members
            ],
            [(expert_id, photos.relabelled(names)) for expert_id, photos in self.corrections],
        )

    def to_bytes(self) -> bytes:
        """Everything but the networks."""
        sums, corrected = self.statistics, [photos.features for _, photos in self.corrections]
        description = {
            "labels": sums.labels,
            "degrees": sums.degrees,
            "probes": self.probes.labels,
            "members": [(m.expert_id, m.network.architecture, m.network.size, m.outputs) for m in self.members],
            "corrections": [(expert_id, photos.labels) for expert_id, photos in self.corrections],
        }
        tensors = {
            "counts": sums.counts,
            "means": sums.means.astype(np.float32),
            "scatter": sums.scatter,
            "probes": self.probes.features,
            "corrections": np.concatenate(corrected) if corrected else np.empty(0),
        }
        return pack(description, tensors)

    @classmethod
    def from_bytes(cls, data: bytes, network_of: Callable[[str], Network]) -> Pooled:
        """`network_of` is asked for an expert's network, by its id, when that is first needed."""
        description, tensors = unpack(data)
        sums = tensors["counts"], tensors["means"], tensors["scatter"], description["degrees"]
        ends = accumulate(len(labels) for _, labels in description["corrections"])
        return cls(
            Statistics(tuple(description["labels"]), *sums),
            Embeddings(tuple(description["probes"]), tensors["probes"]),
            [
                EnsembleMember(
                    expert_id, LazyNetwork(architecture, size, partial(network_of, expert_id)), tuple(outputs)
                )
                for expert_id, architecture, size, outputs in description["members"]
            ],
            [
                (expert_id, Embeddings(tuple(labels), tensors["corrections"][end - len(labels) : end]))
                for (expert_id, labels), end in zip(description["corrections"], ends, strict=True)
            ],
        )
