"""Make an expert from one task's images: its network, its sums and the features that it keeps."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from pedcc.arrays import Floats, Integers, Pixels
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.experts.expert import Expert
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import measure, positions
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

    def where(self, chosen: list[bool]) -> "Images":
        if all(chosen):
            return self
        mask = np.array(chosen, dtype=bool)
        return Images(
            [label for label, kept in zip(self.labels, chosen, strict=True) if kept],
            self.features[mask],
            None if self.pixels is None else self.pixels[mask],
            None if self.mirrored is None else self.mirrored[mask],
        )


def train_expert(
    images: Images,
    recipe: Recipe = Recipe(),
    *,
    corrected: Collection[str] = (),
    validation: Images | None = None,
    device: str = "cpu",
    on_step: Callable[[Step], None] = lambda step: None,
    checkpoints: Checkpoints | None = None,
) -> tuple[Expert, list[RefinementRound]]:
    """The images of `corrected` labels are too few to train on, so they are remembered instead."""
    taught = images.where([label not in corrected for label in images.labels])
    outputs = tuple(sorted(set(taught.labels)))
    network, rounds = None, list[RefinementRound]()
    if outputs:
        inputs, targets = taught.inputs, positions(taught.labels, outputs)
        held: tuple[Floats | Pixels, Integers] | None = None
        if validation and (known := validation.where([label in outputs for label in validation.labels])).labels:
            held = known.inputs, positions(known.labels, outputs)
        network, rounds = train_network(
            inputs,
            targets,
            recipe,
            mirrored=taught.mirrored,
            validation=held,
            device=device,
            on_step=on_step,
            checkpoints=checkpoints,
        )
    probes = Embeddings(tuple(taught.labels), taught.features).sample()
    corrections = Embeddings(tuple(images.labels), images.features).where(lambda label: label in corrected)
    return Expert(network, outputs, measure(images.features, images.labels), probes, corrections), rounds
