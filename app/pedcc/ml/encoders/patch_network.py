"""A transformer that gives each of its patches beside its features, and may pool them in a way that it has learned."""

from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from pedcc.ml.encoders.network import EncoderNetwork, cut_into_patches
from pedcc.ml.encoders.patch_encoder import POOLED
from pedcc.ml.encoders.spec import EncoderSpec

# These shape a tuned encoder's features, so a change needs a new format of its file.
_STRONGEST = 0.01  # the share of the patches over which a channel is averaged
_CLASS_TOKEN_LENGTH = 0.4  # beside the pooled channels' 1. It keeps what classes that are taught later may need


class PatchPooling(nn.Module):
    """Each channel is a detector that runs on every patch, and counts only where it is strongest."""

    origin: Tensor
    spread: Tensor

    def __init__(self, channels: int, dropout: float = 0) -> None:
        super().__init__()
        self.register_buffer("origin", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.dropout = nn.Dropout(dropout)
        self.first, self.second = nn.Linear(channels, POOLED), nn.Linear(POOLED, POOLED)

    def forward(self, patches: Tensor) -> Tensor:
        """Map [B, N, C] to [B, POOLED]. Channels are standardised and dropped in the weights, which are far fewer."""
        weights = self.first.weight * self.dropout((1 / self.spread).expand(patches.shape[0], 1, -1))
        hidden = patches @ weights.transpose(1, 2) + (self.first.bias - weights @ self.origin)[:, None]
        found: Tensor = self.second(functional.gelu(hidden)).transpose(1, 2).contiguous()
        strongest = max(round(_STRONGEST * patches.shape[1]), 1)
        return found.topk(strongest, sorted=False).values.float().mean(dim=2)


class PatchNetwork(nn.Module):
    def __init__(self, spec: EncoderSpec, weights: Path) -> None:
        super().__init__()
        self.backbone = EncoderNetwork(replace(spec, tuned=None), None if spec.tuned else weights)
        self._spec, channels = spec, self.backbone.transformer.embed_dim
        self.pooling = PatchPooling(channels) if spec.tuned else None
        if spec.tuned:
            self.load_state_dict(safetensors.torch.load_file(weights))
        self.eval().requires_grad_(False)
        self.dimension = channels * (1 + len(self.backbone.patch_embed.places)) + (POOLED if spec.tuned else channels)

    def forward(self, pixels: Tensor) -> Tensor:
        """Map images [B, height, width, 3] to their features, followed by their patches as one vector of length 1."""
        cut = cut_into_patches(pixels.permute(0, 3, 1, 2), self._spec.patch)
        tokens = self.backbone.tokens(cut, torch.arange(cut.shape[1], device=cut.device))
        tokens = functional.normalize(tokens.float(), dim=2)
        token, patches = tokens[:, 0], tokens[:, 1:]
        if self.pooling:
            pooled = self.pooling(patches.to(self.pooling.origin.dtype))
            features = [functional.normalize(pooled), _CLASS_TOKEN_LENGTH * token]
        else:
            features = [token, self._spec.mean_patch_length * functional.normalize(patches.mean(dim=1))]
        return torch.cat([*features, patches.flatten(1) / patches.shape[1] ** 0.5], dim=1)

    def to_bytes(self) -> bytes:
        """The file of a tuned encoder, once it has been given a pooling."""
        return safetensors.torch.save({name: v.cpu().half().contiguous() for name, v in self.state_dict().items()})
