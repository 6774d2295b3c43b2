"""What identifies an encoder. Features compare only when all of this is the same."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class EncoderSpec:
    architecture: str  # a vision transformer, by its name in timm
    weights_sha256: str
    size: int  # the whole image is squeezed into a square of this side
    mean: tuple[float, ...]
    std: tuple[float, ...]
    merges: tuple[tuple[int, int], ...]  # (block, patch tokens left after it); see `merging`
    # Where the weights came from is not part of the identity: a local copy is the same encoder.
    name: str = field(compare=False)
    revision: str | None = field(default=None, compare=False)  # set when `name` is on the Hugging Face Hub

    @property
    def fingerprint(self) -> str:
        identity = [self.architecture, self.weights_sha256, self.size, self.mean, self.std, self.merges]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def spec_to_json(spec: EncoderSpec | None) -> dict[str, Any] | None:
    """None stands for no encoder, here and wherever a spec is passed."""
    return asdict(spec) if spec else None


def spec_from_json(stored: dict[str, Any] | None) -> EncoderSpec | None:
    if stored is None:
        return None
    values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
    values["merges"] = tuple(map(tuple, values["merges"]))
    return EncoderSpec(**values)


BALANCED = EncoderSpec(
    architecture="vit_small_patch16_224",
    weights_sha256="63a99b748a5685b179446b88068c779b1378017d091eaa4cf07c4a58ed32a76d",
    size=224,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    merges=(),
    name="timm/vit_small_patch16_224.augreg_in21k",
    revision="e92009a28e352478c6e975418e05faa03b337559",
)

ENCODERS = {
    # Only here are tokens merged. Even late merging, which saves a fifth of the work, costs over a point.
    "fast": replace(BALANCED, size=176, merges=((3, 96), (5, 68), (7, 44), (9, 24))),
    "balanced": BALANCED,
    "accurate": replace(
        BALANCED,
        architecture="vit_base_patch16_224",
        weights_sha256="2d31bb5597c720912f8ea5e4f1de73909a6911798d78ae5d1b9d63a955fed049",
        name="timm/vit_base_patch16_224.augreg_in21k",
        revision="bb70896cd6bffdd579c3d4f7284f39d0c4ab46c3",
    ),
    "none": None,
}


def short_name(spec: EncoderSpec | None) -> str:
    return next((name for name, known in ENCODERS.items() if known == spec), "local")
