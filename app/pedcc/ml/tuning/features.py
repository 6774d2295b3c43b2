"""An encoder's features in PyTorch, for batches of images, before it is compiled."""

from collections.abc import Callable

import torch
from torch import Tensor

from pedcc.arrays import Floats, Pixels
from pedcc.ml.encoders.backbones import Network
from pedcc.ml.encoders.network import EncoderNetwork, cut_into_patches
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.training.fitting import in_bf16

_BATCH = 16


def arguments(spec: EncoderSpec, images: Tensor, positions: Tensor | None = None) -> tuple[Tensor, ...]:
    """What the network takes for images [B, 3, size, size]: for a transformer, these patches or else all."""
    if spec.pooling != "tokens":
        return (images.permute(0, 2, 3, 1),)
    side = spec.size - spec.size % spec.patch
    patches = cut_into_patches(images[..., :side, :side], spec.patch)
    if positions is None:
        positions = torch.arange(patches.shape[1], device=images.device)
    return patches[:, positions], positions.expand(len(images), -1)


@torch.no_grad()
def by_depth(network: Network, spec: EncoderSpec, pixels: Pixels, on_batch: Callable[[], None]) -> Floats:
    """[N, depths, D] for images [N, size, size, 3]. The last depth is the whole network."""
    device, features = network.mean.device, []
    for images in torch.from_numpy(pixels).permute(0, 3, 1, 2).split(_BATCH):
        given = arguments(spec, images.to(device))
        with in_bf16(device):
            found = network.at_every_depth(*given) if isinstance(network, EncoderNetwork) else network(*given)[:, None]
        features.append(found.float().cpu())
        on_batch()
    return torch.cat(features).numpy()
