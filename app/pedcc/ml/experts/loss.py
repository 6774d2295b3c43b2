"""PEDCC-Loss: an additive-margin softmax on fixed centres, plus the distance to the own centre."""

import torch
from torch import Tensor
from torch.nn import functional


def pedcc_loss(
    latents: Tensor, targets: Tensor, centres: Tensor, *, scale: float, margin: float, root: float
) -> Tensor:
    """L_AM + L_MSE^(1/n) for latents [B, d], targets [B] and unit centres [K, d].

    `scale`, `margin` and `root` are the paper's s, m and n. The paper sums L_MSE over the batch;
    the mean is taken here, so that the balance of the two terms is the same at any batch size.
    """
    latents = functional.normalize(latents.float(), dim=1)
    cosines = latents @ centres.T
    margins = torch.zeros_like(cosines).scatter_(1, targets[:, None], margin)
    additive_margin = functional.cross_entropy(scale * (cosines - margins), targets)
    squared_error = 0.5 * (latents - centres[targets]).square().sum(dim=1).mean()
    # A root's slope is infinite at zero, which a perfectly fitted batch reaches.
    return additive_margin + squared_error.clamp_min(1e-12) ** (1 / root)
