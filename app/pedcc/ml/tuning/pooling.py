"""Learn a pooling over frozen patches with PEDCC-Loss, and try one by cross-validation."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pedcc.arrays import Floats, Integers
from pedcc.ml import hyperparameters
from pedcc.ml.encoders.patch_encoder import POOLED
from pedcc.ml.encoders.patch_network import PatchPooling
from pedcc.ml.experts.centres import evenly_distributed_centres
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.posterior import Gate
from pedcc.ml.gate.statistics import measure, positions
from pedcc.ml.inspection.curves import auroc
from pedcc.ml.training.classifiers import PedccClassifier
from pedcc.ml.training.fitting import Examples, Fitter, Step, in_bf16
from pedcc.ml.training.recipes import Recipe, Schedule

_SAMPLED = 64  # images behind the patches' mean and spread
_BATCH = 16


class _Pooled(nn.Module):
    """Its inputs are row numbers, so that the patches are never copied in single precision."""

    def __init__(self, patches: Tensor, pooling: PatchPooling, dimension: int) -> None:
        super().__init__()
        self._patches, self.pooling, self.projection = patches, pooling, nn.Linear(POOLED, dimension)

    def forward(self, rows: Tensor) -> Tensor:
        with in_bf16(rows.device):
            dtype = torch.bfloat16 if torch.is_autocast_enabled(rows.device.type) else torch.float32
            pooled = torch.cat([self.pooling(self._patches[part].to(dtype)) for part in rows.long().split(_BATCH)])
        projected: Tensor = self.projection(pooled)
        return projected


def trained_pooling(
    patches: Floats, labels: Sequence[str], photos: Sequence[str], device: str, on_step: Callable[[Step], None]
) -> PatchPooling:
    """For patches [N, places, C]. The rows of one of the `photos` are near or turned copies, and count as one."""
    targets, rows = positions(labels, sorted(set(labels))), np.arange(len(labels))
    weights = _weights(targets, np.unique(photos, return_inverse=True)[1])
    return _trained(patches, targets, rows, weights, hyperparameters.POOLING_STEPS, device, on_step)[0]


def pooling_error(patches: Floats, labels: Sequence[str], device: str, on_step: Callable[[Step], None]) -> float:
    """Of a pooling that is learned from the patches [N, places, C] of different photos. See `_error`."""
    targets = positions(labels, sorted(set(labels)))
    scores = np.zeros((len(targets), targets.max() + 1))
    for known, asked in _folds(targets):
        scores[asked] = _pooling_scores(patches, targets, known, asked, device, on_step)
    return _error(scores, targets)


def gate_error(features: Floats, labels: Sequence[str]) -> float:
    """The same measure on the same folds, for features [N, D] as they are."""
    classes = sorted(set(labels))
    targets, scores = positions(labels, classes), np.zeros((len(labels), len(classes)))
    for known, asked in _folds(targets):
        scores[asked] = _gate_scores(features[known], [labels[row] for row in known], features[asked])
    return _error(scores, targets)


def pooling_error_on(known: Embeddings, asked: Embeddings, device: str, on_step: Callable[[Step], None]) -> float:
    """The same measure, for a pooling that learns the `known` photos' patches. Both hold every class."""
    every = Embeddings.joined([known, asked])
    targets = positions(every.labels, sorted(set(every.labels)))
    learned, held_out = np.split(np.arange(len(targets)), [len(known.labels)])
    return _error(_pooling_scores(every.features, targets, learned, held_out, device, on_step), targets[held_out])


def gate_error_on(known: Embeddings, asked: Embeddings) -> float:
    """Likewise, for features as they are."""
    scores = _gate_scores(known.features, known.labels, asked.features)
    return _error(scores, positions(asked.labels, sorted(set(known.labels))))


def is_clear_gain(error: float, before: float) -> bool:
    """Whether it is worth a costlier encoder."""
    return error < hyperparameters.POOLING_CLEAR_GAIN * before


def _pooling_scores(
    patches: Floats, targets: Integers, known: Integers, asked: Integers, device: str, on_step: Callable[[Step], None]
) -> Floats:
    weights = _weights(targets, np.arange(len(targets)))
    _, classifier = _trained(patches, targets, known, weights, hyperparameters.POOLING_TRIAL_STEPS, device, on_step)
    return classifier.scores(classifier.deep_features(torch.from_numpy(asked).to(device))).cpu().numpy()


def _gate_scores(known: Floats, labels: Sequence[str], asked: Floats) -> Floats:
    scores: Floats = -np.log1p(Gate(measure(known, labels)).read_unseen(asked).distances)
    return scores


def _trained(
    patches: Floats,
    targets: Integers,
    rows: Integers,
    weights: Floats,
    steps: int,
    device: str,
    on_step: Callable[[Step], None],
) -> tuple[PatchPooling, PedccClassifier]:
    torch.manual_seed(0)
    classes, inputs = int(targets.max()) + 1, torch.from_numpy(patches)
    pooling = PatchPooling(patches.shape[2], hyperparameters.POOLING_DROPOUT)
    sample = inputs[torch.from_numpy(rows[:: 1 + len(rows) // _SAMPLED])].flatten(0, 1).float()
    pooling.origin.copy_(sample.mean(dim=0))
    pooling.spread.copy_(sample.std(dim=0).clamp(min=1e-3))
    centres = torch.from_numpy(evenly_distributed_centres(classes, classes + hyperparameters.SPARE_DIMENSIONS))
    network = _Pooled(inputs.to(device), pooling, centres.shape[1])
    classifier = PedccClassifier(network, centres, Recipe()).to(device)
    schedule = Schedule("adamw", hyperparameters.POOLING_RATE, "one-cycle", 0.05, _BATCH, epochs=0, least_steps=steps)
    examples = Examples(*(torch.from_numpy(part).to(device) for part in (rows, targets[rows])))
    Fitter(Recipe(), on_step).fit(classifier, examples, schedule, "tuning", torch.from_numpy(weights[rows]))
    return pooling.eval(), classifier


def _weights(targets: Integers, photos: Integers) -> Floats:
    """Classes are drawn alike, and within a class its photos."""
    pairs = np.unique(np.stack([targets, photos], axis=1), axis=0, return_inverse=True)[1].ravel()
    shares = 1 / np.bincount(pairs)[pairs]
    weights: Floats = shares / np.maximum(np.bincount(targets, shares), hyperparameters.TUNING_SMALL_CLASS)[targets]
    return weights


def _folds(targets: Integers) -> Iterator[tuple[Integers, Integers]]:
    """The rows to learn from and to ask about. A class of two photos or more is always learned."""
    folds = np.argsort(np.argsort(targets, kind="stable")) % hyperparameters.POOLING_FOLDS
    return ((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds))


def _error(scores: Floats, targets: Integers) -> float:
    """1 − AUROC of each class against the rest, on average. With few bad parts it is steadier than accuracy."""
    leads = (scores[:, k] - np.delete(scores, k, axis=1).max(axis=1) for k in range(scores.shape[1]))
    return 1 - float(np.mean([auroc(lead[targets != k], lead[targets == k]) for k, lead in enumerate(leads)]))
