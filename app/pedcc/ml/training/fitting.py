"""The one training loop, for heads, whole networks, encoders and each phase of refinement."""

import math
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pedcc.errors import Invalid
from pedcc.ml.training.checkpoints import Checkpoints, freeze, thaw
from pedcc.ml.training.classifiers import Classifier
from pedcc.ml.training.recipes import Recipe, Schedule

LOSS_SECONDS = 0.25  # reading the loss waits for the GPU, so it is read only this often


class Examples(NamedTuple):
    inputs: Tensor  # features [N, D], or uint8 pixels [N, 3, H, W]
    targets: Tensor  # [N]

    def where(self, chosen: Tensor) -> Examples:
        return Examples(self.inputs[chosen], self.targets[chosen])


class Step(NamedTuple):
    phase: str
    done: int
    total: int
    epoch: int
    loss: float  # of a recent step
    seconds_left: float


@dataclass(frozen=True)
class Fitter:
    recipe: Recipe
    on_step: Callable[[Step], None] = lambda step: None
    checkpoints: Checkpoints | None = None

    def fit(
        self,
        classifier: Classifier,
        examples: Examples,
        schedule: Schedule,
        phase: str = "training",
        weights: Tensor | None = None,
    ) -> None:
        """Each step's randomness follows from the seed, so a resumed training is the same as an unbroken one.

        `weights` [N], on the CPU, say how often each example is drawn. If `on_step` raises, the training is saved.
        """
        inputs, targets = examples
        per_epoch, steps = schedule.steps_per_epoch(len(inputs)), schedule.steps(len(inputs))
        optimiser = _optimiser(classifier, schedule)
        saved = self.checkpoints.load(phase) if self.checkpoints is not None else None
        first = thaw(classifier, optimiser, saved) if saved else 0
        seed = zlib.crc32(f"{self.recipe.seed} {phase}".encode())
        half = in_bf16(inputs.device, enabled=inputs.dim() == 4)
        started = last_save = time.monotonic()
        last_read = -math.inf
        classifier.train()
        for step in range(first, steps):
            epoch, position = divmod(step, per_epoch)
            if step == first or position == 0:
                order = _epoch(len(inputs), weights, torch.Generator().manual_seed(seed + epoch))
                batches = order.to(inputs.device, non_blocking=True).tensor_split(per_epoch)
            seed_random(seed + steps + step, inputs.device)
            batch = inputs[batches[position]].float()
            if batch.dim() == 4:
                batch = classifier.varied(batch, targets[batches[position]], self.recipe)
            with half:
                features = classifier(batch)
            loss = classifier.loss(features.float(), targets[batches[position]])
            for group in optimiser.param_groups:
                group["lr"] = group["pace"] * schedule.rate_at(step, steps)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            if schedule.clip:
                torch.nn.utils.clip_grad_norm_(classifier.parameters(), schedule.clip, foreach=True)
            optimiser.step()

            done, now = step + 1, time.monotonic()
            if done == steps or now - last_read > LOSS_SECONDS:
                recent, last_read = loss.item(), time.monotonic()
                if not math.isfinite(recent):
                    raise Invalid(f"Training diverged: the loss became NaN by epoch {epoch + 1}.")
            left = (now - started) / (done - first) * (steps - done)
            try:
                self.on_step(Step(phase, done, steps, epoch + 1, recent, left))
            except Exception:
                if self.checkpoints is not None:
                    self.checkpoints.save(phase, freeze(classifier, optimiser, done))
                raise
            # A phase that was long enough to be saved is saved at its end too, so that it is never repeated.
            if self.checkpoints is not None and (
                now - last_save > self.checkpoints.seconds or (done == steps and last_save > started)
            ):
                self.checkpoints.save(phase, freeze(classifier, optimiser, done))
                last_save = time.monotonic()


def seed_random(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed_all(seed)


def in_bf16(device: torch.device, *, enabled: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and _has_bf16(device))


def _epoch(count: int, weights: Tensor | None, random: torch.Generator) -> Tensor:
    """Rows in a random order. With weights they are drawn at even intervals, so none comes up by luck alone."""
    order = torch.randperm(count, generator=random)
    if weights is None:
        return order
    edges = weights[order].double().cumsum(0)
    marks = (torch.arange(count) + torch.rand((), generator=random, dtype=torch.float64)) * edges[-1] / count
    return order[torch.searchsorted(edges, marks).clamp(max=count - 1)][torch.randperm(count, generator=random)]


def _optimiser(classifier: Classifier, schedule: Schedule) -> torch.optim.Optimizer:
    groups = [{"params": weights, "pace": pace} for weights, pace in classifier.paces()]
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=schedule.weight_decay)
    return torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)


def _has_bf16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
