"""What identifies an encoder, and which one a name means. Features compare only when all of a spec is the same."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pedcc.arrays import Size
from pedcc.errors import Invalid, Misconfigured, some
from pedcc.ml.encoders.hub import hub_file
from pedcc.ml.encoders.model_files import CONFIG, WEIGHTS, ModelFiles, read_model_files, sha256_of
from pedcc.ml.encoders.naming import LOCAL, TIMM_MODEL, Name, parse_name, without_options
from pedcc.ml.hyperparameters import GLANCE_TOLERANCE

# What release 0.1 computed, and did not store. These stay unwritten, so that one encoder has one stored form.
_IMPLIED: dict[str, Any] = {"mean_patch_length": 0.4, "depth": None, "pooling": "tokens", "named": False, "tuned": None}
_IMPLIED |= {"width": None}
_BUILT_IN_BLOCKS = 12
SMALLEST_SIZE, LARGEST_SIZE = 28, 1024


TunedPart = Literal["weights", "pooling"] | None


class Tuned(NamedTuple):
    """Weights that were trained further, from the published ones."""

    artifact: str  # their key in the store, which holds their hash
    held_out_below: str  # they were trained on no group of near copies whose id sorts before this


@dataclass(frozen=True)
class EncoderSpec:
    architecture: str  # by its name in timm
    weights_sha256: str  # of the published weights
    size: int  # the whole image is squeezed into a square of this side
    mean: tuple[float, ...]
    std: tuple[float, ...]
    # Where the weights came from, with any options. It is not part of the identity: a local copy is the same encoder.
    name: str = field(compare=False)
    revision: str | None = field(default=None, compare=False)  # set when `source` is on the Hugging Face Hub
    # A glance takes the patches within this radius, as a share of the side, and this share of all patches beyond it.
    glance: tuple[float, float] = (0.335, 0.056)
    # Beside the class token's 1. The mean patch adds two points on line drawings; at 1 it costs one on photos.
    mean_patch_length: float = 0.4
    tolerance: float | None = field(default=GLANCE_TOLERANCE, compare=False)  # see `Glance`. With None, none is taken
    depth: int | None = None  # how many of a transformer's blocks run. None is all
    # A plain vision transformer gives its class token and mean patch, and for `patches` each patch too.
    # Any other model pools in its own way.
    pooling: Literal["tokens", "patches", "own"] = "tokens"
    named: bool = field(default=False, compare=False)  # a user asked for it, so a tuning looks for no other
    tuned: Tuned | None = None
    width: int | None = None  # for long parts, and only with `patches`. `size` is then the height

    @property
    def input_size(self) -> Size:
        return (self.size, self.width) if self.width else self.size

    @property
    def tuned_part(self) -> TunedPart:
        return self.tuned and ("pooling" if self.pooling == "patches" else "weights")

    @property
    def source(self) -> str:
        """The repository on the Hub, or the name of the folder."""
        return without_options(self.name)

    @property
    def patch(self) -> int:
        """The side of a patch, in pixels."""
        found = re.search(r"patch(\d+)", self.architecture)
        if not found:
            raise Misconfigured(f"{self.architecture!r} is not a plain timm vision transformer.")
        return int(found[1])

    @property
    def fingerprint(self) -> str:
        stored = _stored(self)
        names = [part.name for part in fields(self) if part.compare and part.name in stored]
        identity = [{name: stored[name]} if name in _IMPLIED else stored[name] for name in names]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def spec_to_json(spec: EncoderSpec | None) -> dict[str, Any] | None:
    """None stands for no encoder, here and wherever a spec is passed."""
    return _stored(spec) if spec else None


def spec_from_json(stored: dict[str, Any] | None) -> EncoderSpec | None:
    if stored is None:
        return None
    values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
    values["tuned"] = Tuned(*values["tuned"]) if values.get("tuned") else None
    return EncoderSpec(**_IMPLIED | values)


def _stored(spec: EncoderSpec) -> dict[str, Any]:
    written = (item for item in asdict(spec).items() if item not in _IMPLIED.items())
    return {name: list(value) if isinstance(value, tuple) else value for name, value in written}


BALANCED = EncoderSpec(
    architecture="vit_small_patch16_224",
    weights_sha256="63a99b748a5685b179446b88068c779b1378017d091eaa4cf07c4a58ed32a76d",
    size=224,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    name="timm/vit_small_patch16_224.augreg_in21k",
    revision="e92009a28e352478c6e975418e05faa03b337559",
)

ENCODERS: dict[str, EncoderSpec | None] = {
    "fast": replace(BALANCED, size=160, tolerance=0.03),
    "balanced": BALANCED,
    "accurate": replace(
        BALANCED,
        architecture="vit_base_patch16_224",
        weights_sha256="2d31bb5597c720912f8ea5e4f1de73909a6911798d78ae5d1b9d63a955fed049",
        name="timm/vit_base_patch16_224.augreg_in21k",
        revision="bb70896cd6bffdd579c3d4f7284f39d0c4ab46c3",
    ),
    "dinov2": EncoderSpec(
        architecture="vit_small_patch14_dinov2",
        weights_sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        size=224,
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
        name="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    ),
    "none": None,
}
_BUILT_IN = {name: spec for name, spec in ENCODERS.items() if spec}


def spec_named(name: str, folder: Path | None = None) -> EncoderSpec | None:
    """The encoder that a user means by a name. `folder` is PEDCC_ENCODER_DIR.

    A timm model is downloaded in order to be pinned, so call this outside any transaction.
    """
    spec = ENCODERS[name] if name in ENCODERS else _parsed(name, folder)
    return spec and replace(spec, named=True)


def _parsed(name: str, folder: Path | None) -> EncoderSpec:
    asked = parse_name(name)
    if spec := _BUILT_IN.get(asked.model):
        return _with_options(spec, _files_of(spec), asked)
    if asked.model in ENCODERS:
        raise Invalid(f"The encoder {asked.model!r} takes no options.")
    if TIMM_MODEL.fullmatch(asked.model):
        return _with_options(*_from_hub(asked.model), asked)
    if asked.model == LOCAL:
        if folder is None:
            raise Invalid(f"The encoder {LOCAL!r} is the model in PEDCC_ENCODER_DIR, which is not set.")
        return _with_options(*_from_folder(folder), asked)
    raise Invalid(
        f"There is no encoder {name[:200]!r}. Choose {some([*ENCODERS, LOCAL], 10)}, "
        "or a model of timm, such as 'timm/resnet18.a1_in1k'."
    )


def short_name(spec: EncoderSpec | None) -> str:
    """The name to show, which `spec_named` takes back to the same encoder, untuned."""
    if spec is None:
        return "none"
    # `fast` and `balanced` share their weights, so the nearer one gives its name.
    relatives = [
        (known.tolerance != spec.tolerance, known.size != spec.size, name)
        for name, known in _BUILT_IN.items()
        if replace(known, size=spec.size, depth=spec.depth, tuned=spec.tuned, width=spec.width, pooling=spec.pooling)
        == spec
    ]
    if relatives:
        _, other_size, name = min(relatives)
        return str(Name(name, spec.size if other_size else None, spec.depth, spec.width, spec.pooling == "patches"))
    return spec.name if spec.revision else LOCAL + spec.name.removeprefix(spec.source)


def tolerance_of(stored: dict[str, Any] | None) -> float | None:
    """None if the encoder cannot glance."""
    return (spec_from_json(stored) or BALANCED).tolerance


def resized(spec: EncoderSpec, size: int, depth: int | None, width: int | None = None) -> EncoderSpec:
    name = Name(spec.source, size, depth, None if width == size else width, spec.pooling == "patches")
    return replace(spec, size=size, depth=depth, width=name.width, name=str(name))


def with_patches(spec: EncoderSpec | None) -> EncoderSpec:
    """The same encoder, fit for an inspection collection."""
    if spec is None or spec.pooling == "own":
        raise Invalid(
            f"Finding defects takes a plain vision transformer, and the encoder {short_name(spec)} is none. "
            "Name no encoder, or one such as 'dinov2'."
        )
    name = parse_name(LOCAL + spec.name.removeprefix(spec.source))._replace(model=spec.source, patches=True)
    return replace(spec, pooling="patches", tolerance=None, name=str(name))


INSPECTION = with_patches(resized(_BUILT_IN["dinov2"], 336, 9))


def _from_hub(repository: str) -> tuple[EncoderSpec, ModelFiles]:
    try:
        snapshot = hub_file(repository, CONFIG).parent
    except Invalid as error:
        raise Invalid(f"{error} A name ends with the tag of its weights, as 'timm/resnet18.a1_in1k' does.") from error
    digest = sha256_of(hub_file(repository, WEIGHTS, snapshot.name))
    return _described(read_model_files(snapshot, repository), digest, repository, snapshot.name)


def _from_folder(folder: Path) -> tuple[EncoderSpec, ModelFiles]:
    digest = sha256_of(folder / WEIGHTS) if (folder / WEIGHTS).is_file() else ""
    if digest == (dinov2 := _BUILT_IN["dinov2"]).weights_sha256:  # whose configuration is not timm's
        return dinov2, _files_of(dinov2)
    return _described(read_model_files(folder, str(folder)), digest, folder.resolve().name, None)


def _described(files: ModelFiles, digest: str, name: str, revision: str | None) -> tuple[EncoderSpec, ModelFiles]:
    spec = EncoderSpec(files.architecture, digest, files.size, files.mean, files.std, name, revision)
    if files.blocks is None:
        spec = replace(spec, pooling="own", tolerance=None)
    return next((known for known in _BUILT_IN.values() if known == spec), spec), files


def _files_of(built_in: EncoderSpec) -> ModelFiles:
    return ModelFiles(built_in.architecture, built_in.size, built_in.mean, built_in.std, False, _BUILT_IN_BLOCKS)


def _with_options(spec: EncoderSpec, files: ModelFiles, asked: Name) -> EncoderSpec:
    size = None if asked.size == spec.size else asked.size
    depth = None if asked.depth == files.blocks else asked.depth
    width = None if asked.width == (size or spec.size) else asked.width
    for side in (side for side in (size, width) if side is not None):
        step = spec.patch if files.blocks else 1
        if files.fixed_size and not files.blocks:
            raise Invalid(f"The encoder {asked.model} takes no size but its own, {spec.size}.")
        if not SMALLEST_SIZE <= side <= LARGEST_SIZE:
            raise Invalid(f"An encoder's size must be from {SMALLEST_SIZE} to {LARGEST_SIZE:,} pixels, not {side:,}.")
        if side % step:
            raise Invalid(f"The size of {asked.model} must be a multiple of its patches' {step} pixels, not {side}.")
    if width and not asked.patches:
        raise Invalid("Only an encoder with the option `patches` takes a width of its own.")
    if depth is not None:
        if files.blocks is None:
            raise Invalid(f"The encoder {asked.model} takes no depth, since it is not a plain vision transformer.")
        if not 1 <= depth <= files.blocks:
            raise Invalid(f"The depth of {asked.model} must be from 1 to {files.blocks} blocks, not {depth}.")
    spec = replace(
        spec, size=size or spec.size, depth=depth, width=width, name=str(Name(spec.name, size, depth, width))
    )
    return with_patches(spec) if asked.patches else spec
