import math

import numpy as np
import torch

from pedcc.ml.training import fitting
from pedcc.ml.training.experts import Images
from pedcc.ml.training.recipes import recipe_for
from tests.support.experts import train_expert


def test_the_loss_is_not_waited_for_at_every_step(monkeypatch):
    monkeypatch.setattr(fitting, "LOSS_SECONDS", 1e9)
    images = Images(["a", "b"] * 8, np.random.default_rng(0).normal(size=(16, 2, 8)).astype(np.float32))
    steps, reads = [], []

    class CountingReads(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ in ("item", "__float__", "__bool__"):
                reads.append(len(steps))
            return function(*args, **(kwargs or {}))

    with CountingReads():
        train_expert(images, recipe_for(epochs=20), on_step=lambda step: steps.append(float(step.loss)))
    assert len(steps) >= 20
    assert {read for read in reads if read < len(steps)} == {0, len(steps) - 1}
    assert math.isfinite(steps[0])
    assert steps[-1] < steps[0]
