"""The `head` network, as it predicts: two layers on the encoder's features."""

from dataclasses import dataclass

import numpy as np

from pedcc.ml.arrays import Floats, unit


@dataclass(frozen=True)
class Head:
    hidden_weight: Floats  # [D, H], with the standardisation of the features folded in
    hidden_bias: Floats  # [H]
    latent_weight: Floats  # [H, d]
    latent_bias: Floats  # [d]
    centres: Floats  # [K, d]

    def cosines(self, features: Floats) -> Floats:
        """Map features [..., D] to the cosine to each centre, [..., K]."""
        latents = _gelu(features @ self.hidden_weight + self.hidden_bias) @ self.latent_weight
        # Rounding must not lift a cosine above 1: the fan-out skips experts on that bound.
        return np.clip(unit(latents + self.latent_bias) @ self.centres.T, -1, 1)


def _gelu(x: Floats) -> Floats:
    """The tanh form, which training uses too."""
    activated: Floats = 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
    return activated
