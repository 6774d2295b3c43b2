"""Vary a whole batch of images at once."""

import torch
from torch import Tensor
from torch.nn import functional

# How far each entry of the 2×3 affine matrix may move: about 10% of scale, 9° of turn or shear, 7% of shift.
_REACH = ((0.1, 0.15, 0.14), (0.15, 0.1, 0.14))


def augmented(pixels: Tensor, *, jitter: bool, mirror: bool) -> Tensor:
    """Float pixels [B, 3, H, W], each under its own small affine map."""
    if not (jitter or mirror):
        return pixels
    count, device = len(pixels), pixels.device
    maps = torch.eye(2, 3, device=device).repeat(count, 1, 1)
    if jitter:
        maps += (2 * torch.rand(count, 2, 3, device=device) - 1) * torch.tensor(_REACH).to(device, non_blocking=True)
    if mirror:
        maps[:, 0] *= 2 * torch.randint(2, (count, 1), device=device) - 1
    grid = functional.affine_grid(maps, list(pixels.shape), align_corners=False)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)
