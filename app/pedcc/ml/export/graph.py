"""From an image of any size to every class's confidence, as a module that can be traced."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pedcc.arrays import is_first_best, shape_of, unit
from pedcc.ml.encoders.backbones import Network
from pedcc.ml.encoders.patch_network import PatchNetwork
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.networks import LazyNetwork, cosines
from pedcc.ml.export.resizing import squeezed
from pedcc.ml.gate.calibration import familiarity
from pedcc.ml.inspection.inspector import Inspector
from pedcc.ml.inspection.memory_bank import score_of
from pedcc.ml.scorer import following_gate, gating_of
from pedcc.ml.tuning.features import arguments

_TIE = 1 - 1e-4  # the exporter drops a factor that is within 1e-5 of 1


class Asking(NamedTuple):
    """The collection's settings."""

    gated: bool
    unknown_rate: float | None


class Graph(nn.Module):
    """It takes no glance, and runs every expert."""

    def __init__(
        self,
        network: Network | PatchNetwork,
        spec: EncoderSpec,
        ensemble: Ensemble,
        inspector: Inspector | None,
        asking: Asking,
    ) -> None:
        super().__init__()
        assert ensemble.gate
        assert ensemble.calibration
        self.network, self._spec = network, spec
        self._gate, self._calibration = _in_torch(ensemble.gate), ensemble.calibration
        self._dimension, self._threshold = (
            len(ensemble.gate.middle),
            ensemble.calibration.threshold(asking.unknown_rate),
        )
        self._weight = ensemble.weight * asking.gated
        self._changed: Any = torch.from_numpy(ensemble.changed)
        networks = (member.network for member in ensemble.members)
        self._experts = [_in_torch(n.read() if isinstance(n, LazyNetwork) else n, torch.float16) for n in networks]
        own = [np.flatnonzero(ensemble.output_classes == k) for k in range(len(ensemble.labels))]
        self._outputs = torch.from_numpy(np.array([np.resize(row, max(map(len, own))) for row in own]))
        self._inspector, self._bank = inspector, inspector and _in_torch(inspector.bank)

    def forward(self, image: Tensor, region: Tensor) -> dict[str, Tensor]:
        pixels = squeezed(image, region, shape_of(self._spec.input_size))
        encoded = self.network(*arguments(self._spec, pixels[None]))[0]
        features, finding, outputs = encoded[: self._dimension], None, {}
        distances, similarities = self._gate.read(features)
        if self._inspector and self._bank:
            rows, columns = (side // self._spec.patch for side in shape_of(self._spec.input_size))
            outputs["distances"] = self._bank.distances(unit(encoded[self._dimension :].reshape(rows, columns, -1)))
            outputs["anomaly"] = score_of(outputs["distances"])
            finding = self._inspector.finding(outputs["anomaly"])
            distances = self._calibration.handicapped(distances[None], [finding.handicap])[0]

        experts = (replace(e, **{name: part.float() for name, part in vars(e).items()}) for e in self._experts)
        found: list[Any] = [cosines(expert, features[None])[0] for expert in experts]
        gating: Any = gating_of(distances, self._weight)
        best: Any = torch.cat(found)[self._outputs].amax(dim=1)
        best = following_gate(best, gating, distances, self._changed)
        winner = is_first_best(best + gating)
        # The classes that the winner passed tie with it, but for so little that it is still the greatest.
        confidence: Any = self._calibration.confidences(distances.maximum(torch.where(winner, distances, -1).max()))
        familiar: Any = familiarity(similarities)
        unknown = familiar < self._threshold
        if finding:
            confidence = finding.capped(confidence)
            unknown = finding.is_unknown(winner[finding.handicap.position], unknown)
        confidence = torch.where(winner, confidence, confidence.minimum(_TIE * (confidence * winner).sum()))
        scores = {"familiarity": familiar, "cosine": best, "score": best + gating}
        return {"confidence": confidence, "unknown": unknown, **scores, **outputs}


def _in_torch(holder: object, precision: torch.dtype = torch.float32) -> Any:
    """A copy whose arrays are tensors."""
    converted = copy.copy(holder)
    for name, value in vars(holder).items():
        if isinstance(value, np.ndarray):
            vars(converted)[name] = torch.tensor(value, dtype=precision if value.dtype.kind == "f" else None)
    return converted
