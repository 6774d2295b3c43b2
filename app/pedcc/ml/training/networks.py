"""Train one task's network with PEDCC-Loss, from scratch and on that task's images alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pedcc.arrays import Floats, Integers, Pixels
from pedcc.errors import Invalid
from pedcc.ml.experts.centres import evenly_distributed_centres
from pedcc.ml.experts.networks import Network, load_network
from pedcc.ml.experts.pixel_network import build_network
from pedcc.ml.hyperparameters import HEAD_DROPOUT, HEAD_VARIANCE_FLOOR, HEAD_WIDTH
from pedcc.ml.training.checkpoints import Checkpoints
from pedcc.ml.training.classifiers import PedccClassifier, start_small
from pedcc.ml.training.fitting import Examples, Fitter, Step, seed_random
from pedcc.ml.training.recipes import Recipe
from pedcc.ml.training.refinement import RefinementRound, a_fifth, refine


class Trained(NamedTuple):
    network: Network
    rounds: list[RefinementRound]  # of refinement


def train_network(
    inputs: Floats | Pixels,
    targets: Integers,
    recipe: Recipe = Recipe(),
    *,
    mirrored: Floats | None = None,
    validation: tuple[Floats | Pixels, Integers] | None = None,
    device: str = "cpu",
    on_step: Callable[[Step], None] = lambda step: None,
    checkpoints: Checkpoints | None = None,
) -> Trained:
    """Learn features [N, D] with a `head`, or pixels [N, size, size, 3] with any other architecture.

    Targets [N] count from 0. Only refinement uses `validation`, and holds a fifth out if there is none.
    A head cannot mirror its input, so it takes the mirror images' features as `mirrored`.
    """
    classes = int(targets.max()) + 1
    training = as_examples(inputs, targets, device)
    checking = as_examples(*validation, device) if validation else None
    held = torch.zeros(len(targets), dtype=torch.bool)
    if recipe.refine and checking is None and classes > 1:
        held = a_fifth(training.targets.cpu(), recipe.seed)
        training, checking = training.where(~held), training.where(held)
    if mirrored is not None:
        twins = as_examples(mirrored, targets, device).where(~held)
        training = Examples(*map(torch.cat, zip(training, twins, strict=True)))

    centres = evenly_distributed_centres(classes, recipe.dimension or min(max(64, classes), 512))
    seed_random(recipe.seed, torch.device(device))
    is_head = recipe.architecture == "head"
    network = (
        _HeadNetwork(training.inputs, centres.shape[1])
        if is_head
        else build_network(recipe.architecture, centres.shape[1])
    )
    classifier = PedccClassifier(network, torch.from_numpy(centres), recipe).to(device)
    if recipe.initial_scale:
        start_small(classifier, recipe.initial_scale)
    fitter, rounds = Fitter(recipe, on_step, checkpoints), list[RefinementRound]()
    # A head's steps are too small to share out, and threads that wait for a busy core slow them tenfold.
    with torch_threads(1 if is_head else torch.get_num_threads()):
        fitter.fit(classifier, training, recipe.schedule)
        if recipe.refine and checking and len(checking.targets.unique()) > 1:
            classifier, rounds = refine(classifier, training, checking, fitter)

    best = classifier.network
    state = best.folded() if isinstance(best, _HeadNetwork) else best.state_dict()
    tensors = {name: value.detach().cpu().contiguous().numpy() for name, value in state.items()}
    if not all(np.isfinite(value).all() for value in tensors.values()):
        raise Invalid("Training diverged: the network's weights became NaN.")
    return Trained(load_network(recipe.architecture, tensors | {"centres": centres}), rounds)


def as_examples(inputs: Floats | Pixels, targets: Integers, device: str) -> Examples:
    """Pixels stay 8-bit, and keep their channels-last layout."""
    tensor = torch.from_numpy(inputs).to(device)
    return Examples(tensor.permute(0, 3, 1, 2) if tensor.dim() == 4 else tensor, torch.from_numpy(targets).to(device))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class _HeadNetwork(nn.Module):
    """`pedcc.ml.experts.head.Head`, as it trains."""

    shift: Tensor
    spread: Tensor

    def __init__(self, features: Tensor, dimension: int) -> None:
        super().__init__()
        variance, mean = torch.var_mean(features, dim=0, correction=0)
        self.register_buffer("shift", mean)
        self.register_buffer("spread", (variance + HEAD_VARIANCE_FLOOR).sqrt())
        self.hidden = nn.Linear(features.shape[1], HEAD_WIDTH)
        self.latent = nn.Linear(HEAD_WIDTH, dimension)

    def forward(self, features: Tensor) -> Tensor:
        standard = (features - self.shift) / self.spread
        if self.training:  # several times faster on a CPU than nn.Dropout
            standard = standard * (torch.rand_like(standard) >= HEAD_DROPOUT) / (1 - HEAD_DROPOUT)
        latents: Tensor = self.latent(nn.functional.gelu(self.hidden(standard), approximate="tanh"))
        return latents

    def folded(self) -> dict[str, Tensor]:
        weight = (self.hidden.weight / self.spread).T
        hidden = {"hidden_weight": weight, "hidden_bias": self.hidden.bias - self.shift @ weight}
        return hidden | {"latent_weight": self.latent.weight.T, "latent_bias": self.latent.bias}
