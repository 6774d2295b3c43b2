"""Tune an encoder on labelled images, in the loop that trains everything else."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from pedcc.arrays import Pixels
from pedcc.ml import hyperparameters
from pedcc.ml.encoders.backbones import Network
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.gate.statistics import positions
from pedcc.ml.training.checkpoints import Checkpoints
from pedcc.ml.training.fitting import Examples, Fitter, Step
from pedcc.ml.training.recipes import Recipe, Schedule
from pedcc.ml.tuning.classifier import EncoderClassifier
from pedcc.ml.tuning.features import by_depth

PHASE = "tuning"
_TIMED_STEPS = 3
_FITTED_A_CLASS, _LEAST_FITTED = 6, 200  # images behind the linear layer's first fit


class Tuner:
    def __init__(
        self,
        network: Network,
        spec: EncoderSpec,
        pixels: Pixels,
        labels: Sequence[str],
        flips: Mapping[str, Sequence[bool]],
        boost: float = 1,
    ) -> None:
        """`network` has the published weights, and is on its device. A class that `flips` lacks is never flipped."""
        classes, device = sorted(set(labels)), network.mean.device
        self._network, self._spec, self._pixels, self._targets = network, spec, pixels, positions(labels, classes)
        allowed = torch.tensor([flips.get(label, (False, False)) for label in classes])
        self._classifier = EncoderClassifier(network, spec, allowed, Recipe()).to(device)
        images, targets = torch.from_numpy(pixels).permute(0, 3, 1, 2), torch.from_numpy(self._targets)
        self._examples = Examples(images.to(device), targets.to(device))
        self._rate = boost * _rate(spec)
        self._weights = 1 / targets.bincount().clamp(min=hyperparameters.TUNING_SMALL_CLASS)[targets]

    def start(self, on_batch: Callable[[], None]) -> None:
        """Not needed when a checkpoint is to be resumed."""
        each = max(_FITTED_A_CLASS, _LEAST_FITTED // len(self._classifier.centres))
        rows = np.concatenate([np.flatnonzero(self._targets == k)[:each] for k in np.unique(self._targets)])
        frozen = by_depth(self._network, self._spec, self._pixels[rows], on_batch)[:, -1]
        self._classifier.start_from(frozen, self._targets[rows])

    def seconds_a_step(self, on_step: Callable[[], None]) -> float:
        """As if this process had the machine to itself, so that a busy moment costs time and not accuracy."""
        trial, fitter = copy.deepcopy(self._classifier), Fitter(Recipe(), lambda _: on_step())
        fitter.fit(trial, self._examples, self._schedule(1))  # the first is slow
        wall, processor = time.perf_counter(), time.process_time()
        fitter.fit(trial, self._examples, self._schedule(_TIMED_STEPS))
        seconds = time.perf_counter() - wall
        if not self._examples.inputs.is_cuda:
            seconds = min(seconds, (time.process_time() - processor) / torch.get_num_threads() * 1.1)
        return seconds / _TIMED_STEPS

    def train(self, steps: int, on_step: Callable[[Step], None], checkpoints: Checkpoints | None = None) -> bytes:
        """Return the file of the tuned encoder."""
        fitter = Fitter(Recipe(), on_step, checkpoints)
        fitter.fit(self._classifier, self._examples, self._schedule(steps), PHASE, self._weights)
        return self._network.to_bytes()

    def _schedule(self, steps: int) -> Schedule:
        schedule = Schedule("adamw", self._rate, "one-cycle", 0.05, hyperparameters.TUNING_BATCH, epochs=0, clip=1)
        return replace(schedule, least_steps=steps)


def _rate(spec: EncoderSpec) -> float:
    rates = hyperparameters.TUNING_RATES
    if spec.pooling == "own":
        return rates["other"]
    if "dinov2" in spec.architecture:
        return rates["cut dinov2" if spec.depth else "dinov2"]
    return rates["cut vit" if spec.depth else "vit"]
