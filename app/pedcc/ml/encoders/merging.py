"""Token merging: later blocks work on fewer tokens, since most patches repeat their neighbours.

Each image keeps the patches that the class token attends to and that no better-attended patch
resembles, so a small, odd detail survives. Every other patch is averaged into the most similar one.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Merge(nn.Module):
    def __init__(self, kept: int) -> None:
        super().__init__()
        self.register_buffer("slots", torch.arange(kept)[:, None], persistent=False)
        self._kept = kept

    def forward(self, tokens: Tensor, sizes: Tensor, query: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Return fewer `tokens` [B, N, C], the class token first, and `sizes` [B, N, 1], the patches behind each.

        `query` [B, heads, 1, c] is the class token's, scaled. `keys` are [B, heads, N, c].
        """
        patches, weights = tokens[:, 1:], sizes[:, 1:].transpose(1, 2)
        attended = (query @ keys.transpose(2, 3)).softmax(dim=-1).mean(dim=1)[..., 1:] * weights  # [B, 1, N − 1]
        directions = functional.normalize(patches - patches.mean(dim=1, keepdim=True), dim=-1, eps=1e-4)
        similarities = directions @ directions.transpose(1, 2)
        covered = torch.where(attended > attended.transpose(1, 2), similarities, -1).amax(dim=-1)
        chosen = (attended[:, 0] * (1 - covered)).topk(self._kept, sorted=False).indices
        nearest = similarities[torch.arange(len(tokens))[:, None], chosen].argmax(dim=1, keepdim=True)
        shares = (nearest == self.slots) * weights  # [B, kept, N − 1]
        totals = shares.sum(dim=-1, keepdim=True).clamp_min(1e-3)  # of two identical tokens, one may get nothing
        return torch.cat([tokens[:, :1], (shares / totals) @ patches], dim=1), torch.cat([sizes[:, :1], totals], dim=1)
