"""Vary a whole batch of images at once."""

import torch
from torch import Tensor
from torch.nn import functional

# How far each entry of the 2×3 affine matrix may move: about 10% of scale, 9° of turn or shear, 7% of shift.
_REACH = ((0.1, 0.15, 0.14), (0.15, 0.1, 0.14))
# For tuning: the share of the side in view, degrees, a share of half the side, and a share of the light.
_ZOOM, _TURN, _SHIFT, _LIGHT = (0.75, 1.05), 9, 0.1, 0.2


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
    return _warped(pixels, maps)


def as_another_photo(pixels: Tensor, flips: Tensor) -> Tensor:
    """Float pixels [B, 3, H, W], each zoomed, turned, shifted and lit anew.

    `flips` [B, 2] says which of them may be mirrored, and which may be turned upside down.
    """

    def drawn(low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(len(pixels), *shape, device=pixels.device).uniform_(low, high)

    angle = drawn(-_TURN, _TURN).deg2rad()
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    signs = torch.where(flips & (drawn(0, 1, 2) < 0.5), -1, 1)
    maps = torch.cat([turn * drawn(*_ZOOM, 1, 1) * signs[:, :, None], drawn(-_SHIFT, _SHIFT, 2, 1)], dim=2)
    pixels = _warped(pixels, maps)
    brightness, contrast = (drawn(1 - _LIGHT, 1 + _LIGHT, 1, 1, 1) for _ in range(2))
    return (brightness * torch.lerp(pixels.mean(dim=(1, 2, 3), keepdim=True), pixels, contrast)).clamp(0, 255)


def _warped(pixels: Tensor, maps: Tensor) -> Tensor:
    grid = functional.affine_grid(maps, list(pixels.shape), align_corners=False)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)
