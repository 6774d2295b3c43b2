"""Train a `head` expert with PEDCC-Loss on one task's features."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from pedcc.errors import Invalid
from pedcc.ml.arrays import Floats
from pedcc.ml.centres import evenly_distributed_centres
from pedcc.ml.expert import Expert
from pedcc.ml.head import Head
from pedcc.ml.loss import pedcc_loss
from pedcc.ml.statistics import Statistics, measure, positions

HIDDEN = 256
DROPOUT = 0.2
BATCH = 128
PEAK_RATE = 3e-3
WEIGHT_DECAY = 0.05
EPOCHS = 12
LEAST_STEPS = 300  # twelve epochs of a small task would be a few dozen steps
VARIANCE_FLOOR = 1e-4  # a feature that a small task never varies must not be magnified


@dataclass(frozen=True)
class Recipe:
    epochs: int | None = None
    seed: int = 0
    dimension: int | None = None  # of the centres; by default, room for a simplex up to 512 classes
    # s, m and n, as in the public code of the paper's authors
    scale: float = 7.5
    margin: float = 0.35
    root: float = 1.0


def train_expert(
    features: Floats,
    labels: Sequence[str],
    recipe: Recipe = Recipe(),
    *,
    device: str = "cpu",
    on_step: Callable[[int, int], None] = lambda done, total: None,
) -> Expert:
    """Learn features [N, D], one label each. The same input and seed give the same expert."""
    statistics = measure(features, labels)
    classes = len(statistics.labels)
    centres = evenly_distributed_centres(classes, recipe.dimension or min(max(64, classes), 512))
    shift, spread = (torch.from_numpy(part).float().to(device) for part in _standardisation(statistics))
    inputs = torch.from_numpy(features).to(device)
    targets = torch.from_numpy(positions(labels, statistics.labels)).to(device)
    fixed_centres = torch.from_numpy(centres).to(device)

    torch.manual_seed(recipe.seed)
    hidden, latent = nn.Linear(features.shape[1], HIDDEN), nn.Linear(HIDDEN, centres.shape[1])
    network = nn.Sequential(nn.Dropout(DROPOUT), hidden, nn.GELU("tanh"), latent).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    per_epoch = math.ceil(len(features) / BATCH)
    steps = recipe.epochs * per_epoch if recipe.epochs else max(LEAST_STEPS, EPOCHS * per_epoch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, total_steps=steps)
    for step, batch in enumerate(islice(_batches(len(features), per_epoch, device), steps), start=1):
        latents = network((inputs[batch] - shift) / spread)
        loss = pedcc_loss(
            latents, targets[batch], fixed_centres, scale=recipe.scale, margin=recipe.margin, root=recipe.root
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        on_step(step, steps)

    hidden_weight = (hidden.weight / spread).T
    parameters = (hidden_weight, hidden.bias - shift @ hidden_weight, latent.weight.T, latent.bias)
    if not all(parameter.isfinite().all() for parameter in parameters):
        raise Invalid("Training diverged: the network's weights are not finite numbers.")
    first, first_bias, second, second_bias = (p.detach().contiguous().cpu().numpy() for p in parameters)
    return Expert(Head(first, first_bias, second, second_bias, centres), statistics)


def _standardisation(statistics: Statistics) -> tuple[Floats, Floats]:
    """Each feature's mean and standard deviation over the task, [D] each."""
    counts, total = statistics.counts, statistics.counts.sum()
    mean = counts @ statistics.means / total
    variance = (np.diag(statistics.scatter) + counts @ np.square(statistics.means - mean)) / total
    return mean, np.sqrt(variance + VARIANCE_FLOOR)


def _batches(images: int, per_epoch: int, device: str) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(images).to(device).tensor_split(per_epoch)
