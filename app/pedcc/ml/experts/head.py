"""The `head` network, as it predicts: two layers on the encoder's features."""

from dataclasses import dataclass
from typing import ClassVar

from pedcc.arrays import Floats, Pixels, namespace, unit


@dataclass(frozen=True)
class Head:
    architecture: ClassVar[str] = "head"
    size: ClassVar[None] = None

    hidden_weight: Floats  # [D, H], with the standardisation of the features folded in
    hidden_bias: Floats  # [H]
    latent_weight: Floats  # [H, d]
    latent_bias: Floats  # [d]
    centres: Floats  # [K, d]

    def latents(self, inputs: Floats | Pixels) -> Floats:
        """Map features [N, D] to unit vectors [N, d]."""
        return unit(_gelu(inputs @ self.hidden_weight + self.hidden_bias) @ self.latent_weight + self.latent_bias)

    def tensors(self) -> dict[str, Floats]:
        return dict(vars(self))


def _gelu(x: Floats) -> Floats:
    """The tanh form, which training uses too."""
    activated: Floats = 0.5 * x * (1 + namespace(x).tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
    return activated
