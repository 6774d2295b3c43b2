"""What a timm model's two files say about it. Both are only data, and reading them needs no PyTorch."""

import hashlib
import json
import logging
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import safetensors

from pedcc.errors import Invalid, some

log = logging.getLogger(__name__)

CONFIG = "config.json"
WEIGHTS = "model.safetensors"

# Rotary positions leave no trace in the weights, so the families that have them are known by name.
_PLAIN_ARCHITECTURE = re.compile(r"(?!vit_pe_|.*rope)(vit_|deit).*patch\d+")
_PLAIN_WEIGHTS = {"cls_token", "pos_embed", "patch_embed.proj.weight", "blocks.0.attn.qkv.weight", "norm.weight"}
_HARMLESS_ARGUMENTS = re.compile(r"img_size|num_classes|\w*drop\w*")


class ModelFiles(NamedTuple):
    architecture: str
    size: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    fixed_size: bool
    blocks: int | None  # of a plain vision transformer with a class token. None for any other model


def read_model_files(folder: Path, name: str) -> ModelFiles:
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        architecture, preprocessing = config["architecture"], config["pretrained_cfg"]
        channels, _, size = preprocessing["input_size"]
        mean, std = tuple(preprocessing["mean"]), tuple(preprocessing["std"])
        with safetensors.safe_open(folder / WEIGHTS, "numpy") as weights:
            blocks = plain_blocks(architecture, weights.keys())
        ignored = [argument for argument in config.get("model_args") or () if not _HARMLESS_ARGUMENTS.match(argument)]
    except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError) as error:
        raise Invalid(f"{name} must hold a timm model's {CONFIG} and {WEIGHTS}: {error!r}") from error
    if not channels == len(mean) == len(std) == 3:
        raise Invalid(f"{name} does not take images of three channels.")
    if ignored:
        log.warning("%s is built as timm defines %s, without its model_args %s.", name, architecture, some(ignored))
    return ModelFiles(architecture, size, mean, std, bool(preprocessing.get("fixed_input_size")), blocks)


def plain_blocks(architecture: str, tensors: Collection[str]) -> int | None:
    """How many blocks a model has, if `EncoderNetwork` can take it apart."""
    if not (_PLAIN_ARCHITECTURE.match(architecture) and _PLAIN_WEIGHTS.issubset(tensors)) or "dist_token" in tensors:
        return None
    return sum(name.endswith(".attn.qkv.weight") for name in tensors)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
