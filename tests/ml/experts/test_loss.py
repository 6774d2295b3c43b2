from math import exp, log

import pytest
import torch

from pedcc.ml.experts.loss import pedcc_loss

CENTRES = torch.eye(2)


@pytest.mark.parametrize("root", [1, 2, 3.5])
def test_a_worked_example(root):
    # Normalised, the latents are (0.6, 0.8) and (0, 1). With s = 2 and m = 0.1:
    first = -log(exp(2 * 0.5) / (exp(2 * 0.5) + exp(2 * 0.8)))
    second = -log(exp(2 * 0.9) / (exp(2 * 0.9) + exp(0)))
    squared_error = 0.5 * ((0.4**2 + 0.8**2) + 0) / 2
    loss = pedcc_loss(torch.tensor([[3.0, 4], [0, 7]]), torch.tensor([0, 1]), CENTRES, scale=2, margin=0.1, root=root)
    assert loss.item() == pytest.approx((first + second) / 2 + squared_error ** (1 / root))


def test_a_perfect_fit_has_a_finite_gradient_under_a_root():
    latents = CENTRES.clone().requires_grad_()
    pedcc_loss(latents, torch.tensor([0, 1]), CENTRES, scale=7.5, margin=0.35, root=3).backward()
    assert latents.grad.isfinite().all()
