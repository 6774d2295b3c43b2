"""What identifies an encoder. Features compare only when all of this is the same."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from pedcc.errors import Invalid, Misconfigured, some
from pedcc.ml.hyperparameters import GLANCE_TOLERANCE
from pedcc.names import EncoderName

_BEFORE_THEY_WERE_STORED: dict[str, Any] = {"mean_patch_length": 0.4}  # by release 0.1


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
    # A glance takes the patches within this radius, as a share of the side, and this share of all patches beyond it.
    glance: tuple[float, float] = (0.335, 0.056)
    # Beside the class token's 1. The mean patch adds two points on line drawings; at 1 it costs one on photos.
    mean_patch_length: float = 0.4
    tolerance: float = field(default=GLANCE_TOLERANCE, compare=False)  # see `Glance`

    @property
    def patch(self) -> int:
        """The side of a patch, in pixels."""
        found = re.search(r"patch(\d+)", self.architecture)
        if not found:
            raise Misconfigured(f"{self.architecture!r} is not a plain timm vision transformer.")
        return int(found[1])

    @property
    def fingerprint(self) -> str:
        identity = [getattr(self, part.name) for part in fields(self) if part.compare]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def spec_to_json(spec: EncoderSpec | None) -> dict[str, Any] | None:
    """None stands for no encoder, here and wherever a spec is passed."""
    return asdict(spec) if spec else None


def spec_from_json(stored: dict[str, Any] | None) -> EncoderSpec | None:
    if stored is None:
        return None
    values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
    return EncoderSpec(**_BEFORE_THEY_WERE_STORED | values)


BALANCED = EncoderSpec(
    architecture="vit_small_patch16_224",
    weights_sha256="63a99b748a5685b179446b88068c779b1378017d091eaa4cf07c4a58ed32a76d",
    size=224,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    name="timm/vit_small_patch16_224.augreg_in21k",
    revision="e92009a28e352478c6e975418e05faa03b337559",
)

ENCODERS: dict[EncoderName, EncoderSpec | None] = {
    "fast": replace(BALANCED, size=160, tolerance=0.03),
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


def spec_named(name: str) -> EncoderSpec | None:
    """The encoder that a user means by a name."""
    for known, spec in ENCODERS.items():
        if name == known:
            return spec
    raise Invalid(f"There is no encoder {name!r}. Choose one of {some(ENCODERS)}.")


def short_name(spec: EncoderSpec | None) -> str:
    return next((name for name, known in ENCODERS.items() if known == spec), "local")


def tolerance_of(stored: dict[str, Any] | None) -> float:
    return (spec_from_json(stored) or BALANCED).tolerance
