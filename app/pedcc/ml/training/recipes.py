"""Everything that decides how an expert is trained: the fast defaults, and each paper's settings."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Schedule:
    optimiser: Literal["adamw", "sgd"]
    rate: float
    decay: Literal["one-cycle", "paper1", "paper2"]
    weight_decay: float
    batch: int
    epochs: int
    least_steps: int = 0  # twelve epochs of a small task would be a few dozen steps
    most_steps: int | None = None
    clip: float | None = None  # the gradient's greatest length

    def steps_per_epoch(self, images: int) -> int:
        return math.ceil(images / self.batch)

    def steps(self, images: int) -> int:
        steps = max(self.epochs * self.steps_per_epoch(images), self.least_steps)
        return min(steps, self.most_steps or steps)

    def lasting(self, epochs: int | None) -> Schedule:
        return replace(self, epochs=epochs, least_steps=0) if epochs else self

    def rate_at(self, step: int, steps: int) -> float:
        done = (step + 0.5) / steps
        if self.decay == "paper1":  # a tenth after epochs 20, 50, 80 and 100 of 120
            return self.rate * 0.1 ** sum(done > epoch / 120 for epoch in (20, 50, 80, 100))
        if self.decay == "paper2":
            return self.rate * 0.4 ** (step // 300)
        return self.rate * min(done / 0.25, (1 - done) / 0.75)


@dataclass(frozen=True)
class Recipe:
    architecture: str = "head"
    schedule: Schedule = Schedule("adamw", 2e-3, "one-cycle", weight_decay=0.05, batch=64, epochs=12, least_steps=200)
    seed: int = 0
    dimension: int | None = None  # of the centres; by default, room for a simplex up to 512 classes
    # s, m and n, as in the public code of the first paper's authors
    scale: float = 7.5
    margin: float = 0.35
    root: float = 1.0
    jitter: bool = False
    mirror: bool = False  # it turns b into d
    initial_scale: float | None = None  # of the starting weights; None keeps PyTorch's
    refine: bool = False
    special_epochs: int | None = None  # None: half of the basic training's
    global_epochs: int | None = None  # None: as the basic training
    most_rounds: int = 5


_FAST_NETWORK = Recipe(dimension=512, jitter=True)
_PRESETS = {
    "paper1": Recipe("vgg", Schedule("sgd", 0.1, "paper1", 5e-4, batch=256, epochs=120), dimension=512, jitter=True),
    "paper2": Recipe(
        "lenet",
        # After 2,100 steps the rate is under a 600th of its start, and the network no longer changes.
        Schedule("adamw", 1e-3, "paper2", weight_decay=0, batch=128, epochs=200, most_steps=2100),
        initial_scale=0.01,
        refine=True,
        special_epochs=100,
    ),
}


def recipe_for(
    architecture: str | None = None, preset: str | None = None, epochs: int | None = None, **changes: Any
) -> Recipe:
    """Start from the preset or the architecture's fast default. A change of None changes nothing."""
    recipe = _PRESETS[preset] if preset else Recipe() if architecture in (None, "head") else _FAST_NETWORK
    return replace(
        recipe,
        architecture=architecture or recipe.architecture,
        schedule=recipe.schedule.lasting(epochs),
        **{name: value for name, value in changes.items() if value is not None},
    )
