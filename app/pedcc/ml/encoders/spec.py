"""What identifies an encoder. Features compare only when all of this is the same."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class EncoderSpec:
    architecture: str  # a vision transformer, by its name in timm
    weights_sha256: str
    size: int  # the whole image is squeezed into a square of this side
    mean: tuple[float, ...]
    std: tuple[float, ...]
    # Where the weights came from is not part of the identity: a local copy is the same encoder.
    name: str = field(compare=False)
    revision: str | None = field(default=None, compare=False)  # set when `name` is on the Hugging Face Hub

    @property
    def fingerprint(self) -> str:
        identity = [self.architecture, self.weights_sha256, self.size, self.mean, self.std]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "EncoderSpec":
        values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        return cls(**values)


BALANCED = EncoderSpec(
    architecture="vit_small_patch16_224",
    weights_sha256="63a99b748a5685b179446b88068c779b1378017d091eaa4cf07c4a58ed32a76d",
    size=224,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    name="timm/vit_small_patch16_224.augreg_in21k",
    revision="e92009a28e352478c6e975418e05faa03b337559",
)
