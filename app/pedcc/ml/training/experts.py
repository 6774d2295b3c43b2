"""Train an expert's network on labelled images."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pedcc.arrays import Floats, Integers, Pixels
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.experts.networks import Network
from pedcc.ml.gate.statistics import positions
from pedcc.ml.training.checkpoints import Checkpoints
from pedcc.ml.training.fitting import Step
from pedcc.ml.training.networks import train_network
from pedcc.ml.training.recipes import Recipe
from pedcc.ml.training.refinement import RefinementRound


@dataclass(frozen=True)
class Images:
    labels: list[str]
    features: Floats  # [N, views, D]; D is 0 without an encoder
    pixels: Pixels | None = None  # [N, size, size, 3], for a network of its own
    mirrored: Floats | None = None  # [N, D], the mirror images' features, for a head

    @property
    def inputs(self) -> Floats | Pixels:
        return self.features[:, WHOLE] if self.pixels is None else self.pixels

    def where(self, chosen: list[bool]) -> Images:
        if all(chosen):
            return self
        mask = np.array(chosen, dtype=bool)
        return Images(
            [label for label, kept in zip(self.labels, chosen, strict=True) if kept],
            self.features[mask],
            None if self.pixels is None else self.pixels[mask],
            None if self.mirrored is None else self.mirrored[mask],
        )


class Trained(NamedTuple):
    network: Network
    outputs: tuple[str, ...]  # the label of each centre
    rounds: list[RefinementRound]


def train_on(
    images: Images,
    recipe: Recipe = Recipe(),
    *,
    validation: Images | None = None,
    device: str = "cpu",
    on_step: Callable[[Step], None] = lambda step: None,
    checkpoints: Checkpoints | None = None,
) -> Trained:
    outputs = tuple(sorted(set(images.labels)))
    held: tuple[Floats | Pixels, Integers] | None = None
    if validation and (known := validation.where([label in outputs for label in validation.labels])).labels:
        held = known.inputs, positions(known.labels, outputs)
    network, rounds = train_network(
        images.inputs,
        positions(images.labels, outputs),
        recipe,
        mirrored=images.mirrored,
        validation=held,
        device=device,
        on_step=on_step,
        checkpoints=checkpoints,
    )
    return Trained(network, outputs, rounds)
