"""An encoder under one linear layer, to be trained with PEDCC-Loss. The layer is thrown away afterwards."""

import torch
from timm.layers.attention import Attention
from torch import Tensor, nn
from torch.nn import functional

from pedcc.arrays import Floats, Integers
from pedcc.ml import hyperparameters
from pedcc.ml.encoders.backbones import Network
from pedcc.ml.encoders.patches import Patchifier
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.experts.centres import evenly_distributed_centres
from pedcc.ml.training.augmentation import as_another_photo
from pedcc.ml.training.classifiers import PedccClassifier
from pedcc.ml.training.recipes import Recipe
from pedcc.ml.tuning.features import arguments

_MOST_DIMENSIONS = 512


class EncoderClassifier(PedccClassifier):
    flips: Tensor
    origin: Tensor
    spread: Tensor

    def __init__(self, network: Network, spec: EncoderSpec, flips: Tensor, recipe: Recipe) -> None:
        """`flips` [classes, 2] are those of `as_another_photo`."""
        dimension = min(len(flips) + hyperparameters.SPARE_DIMENSIONS, _MOST_DIMENSIONS)
        centres = torch.from_numpy(evenly_distributed_centres(len(flips), dimension))
        super().__init__(network.requires_grad_(True), centres, recipe)
        self.projection = nn.Linear(network.dimension, dimension, bias=False)
        self.register_buffer("flips", flips, persistent=False)
        self.register_buffer("origin", torch.zeros(network.dimension))
        self.register_buffer("spread", torch.ones(()))
        for layer in network.modules():
            if isinstance(layer, Attention) and not network.mean.is_cuda:  # the fused kernel's backward is slow
                layer.fused_attn = False  # type: ignore[misc]
        self._spec, self._layers = spec, network.layers()
        self._patchifier = Patchifier(spec) if spec.pooling == "tokens" and spec.tolerance else None

    @torch.no_grad()
    def start_from(self, frozen: Floats, targets: Integers) -> None:
        """A ridge fit of the untuned features [N, D] to the centres, so that the first steps spoil nothing."""
        features = torch.from_numpy(frozen).to(self.origin.device)
        self.origin.copy_(features.mean(dim=0))
        self.spread.copy_((features - self.origin).std().clamp(min=1e-6))
        inputs = (features - self.origin) / self.spread
        gram = inputs.T @ inputs + hyperparameters.TUNING_RIDGE * len(inputs) * torch.eye(len(self.origin)).to(inputs)
        fitted = torch.linalg.solve(gram, inputs.T @ self.centres[torch.from_numpy(targets)]).T
        noise = torch.randn(fitted.shape, generator=torch.Generator().manual_seed(0)).to(fitted)
        self.projection.weight.copy_(fitted + 0.2 * fitted.norm() * noise / noise.norm())

    def forward(self, inputs: Tensor) -> Tensor:
        self.network.eval()  # batches are too small to teach batch norm
        # Half of a batch is seen as in a glance, which is quicker and teaches the glance.
        views = [None, self._glance(self._patchifier, inputs.device)] if self._patchifier else [None]
        parts = zip(inputs.chunk(len(views)), views, strict=False)
        features = torch.cat([self.network(*arguments(self._spec, *part)) for part in parts])
        return functional.normalize(self.projection((features - self.origin) / self.spread).float(), dim=1)

    def varied(self, pixels: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
        return as_another_photo(pixels, self.flips[targets])

    def paces(self) -> list[tuple[list[nn.Parameter], float]]:
        falling = [(own, hyperparameters.TUNING_RATE_FALL**at) for at, own in enumerate(reversed(self._layers))]
        return [(list(self.projection.parameters()), hyperparameters.TUNING_LAYER_PACE), *falling]

    @staticmethod
    def _glance(cutter: Patchifier, device: torch.device) -> Tensor:
        odd = torch.from_numpy(cutter.rim)[torch.randperm(len(cutter.rim))[: cutter.odd]]
        return torch.cat([torch.from_numpy(cutter.middle), odd]).to(device)
