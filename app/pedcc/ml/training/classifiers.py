"""What the training loop trains: a network together with its loss and its answer."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from pedcc.ml.experts.architectures import PixelBody
from pedcc.ml.experts.loss import pedcc_loss
from pedcc.ml.training.augmentation import augmented
from pedcc.ml.training.recipes import Recipe

_BATCH = 256


class Classifier(nn.Module, ABC):
    """`forward` gives the deep features [B, d], between which classes' distances are measured."""

    @abstractmethod
    def loss(self, features: Tensor, targets: Tensor) -> Tensor: ...

    @abstractmethod
    def scores(self, features: Tensor) -> Tensor: ...

    def varied(self, pixels: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
        """A batch of images [B, 3, H, W], augmented."""
        return augmented(pixels, jitter=recipe.jitter, mirror=recipe.mirror)

    def paces(self) -> list[tuple[list[nn.Parameter], float]]:
        """The weights to train, in groups, each with its share of the learning rate."""
        return [(list(self.parameters()), 1)]

    @torch.no_grad()
    def deep_features(self, inputs: Tensor) -> Tensor:
        self.eval()
        return torch.cat([self(batch.float()) for batch in inputs.split(_BATCH)])

    @torch.no_grad()
    def answers(self, inputs: Tensor) -> Tensor:
        return torch.cat([self.scores(block).argmax(dim=1) for block in self.deep_features(inputs).split(_BATCH)])


class PedccClassifier(Classifier):
    centres: Tensor

    def __init__(self, network: nn.Module, centres: Tensor, recipe: Recipe) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("centres", centres, persistent=False)
        self._recipe = recipe

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.normalize(self.network(inputs).float(), dim=1)

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        recipe = self._recipe
        return pedcc_loss(features, targets, self.centres, scale=recipe.scale, margin=recipe.margin, root=recipe.root)

    def scores(self, features: Tensor) -> Tensor:
        return features @ self.centres.T


@torch.no_grad()
def start_small(classifier: Classifier, scale: float) -> None:
    """The second paper's start: weights of this scale, biases at zero.

    Pixels then go in as 0 to 255. Scaled to ±1 they fade out in such small weights, which costs a dozen points.
    """
    for layer in classifier.modules():
        if isinstance(layer, PixelBody):
            layer.gain.fill_(1)
            layer.offset.zero_()
        if isinstance(layer, nn.Linear | nn.Conv2d):
            layer.weight.normal_(std=scale)
            if layer.bias is not None:
                layer.bias.zero_()
