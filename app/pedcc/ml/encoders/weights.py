"""Find an encoder's weights, in a local folder or on the Hugging Face Hub."""

import hashlib
import json
import logging
import os
from pathlib import Path

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.spec import ENCODERS, EncoderSpec

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"


def describe_folder(folder: Path) -> EncoderSpec:
    """The encoder in a folder that holds timm's `config.json` and `model.safetensors`."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        preprocessing = config["pretrained_cfg"]
        spec = EncoderSpec(
            architecture=config["architecture"],
            weights_sha256=_sha256(folder / WEIGHTS),
            size=preprocessing["input_size"][-1],
            mean=tuple(preprocessing["mean"]),
            std=tuple(preprocessing["std"]),
            name=folder.resolve().name,
        )
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise Misconfigured(
            f"{folder} must hold a timm vision transformer's config.json and {WEIGHTS}: {error!r}"
        ) from error
    return next((known for known in ENCODERS.values() if known and known == spec), spec)


def locate_weights(spec: EncoderSpec, folder: Path | None) -> Path:
    """The file with exactly the pinned weights. The network is used only if it is nowhere on disk."""
    if folder and _sha256(folder / WEIGHTS) == spec.weights_sha256:
        return folder / WEIGHTS
    if spec.revision is None:
        raise Misconfigured(
            f"The encoder {spec.name!r} came from a local folder. Set PEDCC_ENCODER_DIR to that folder."
        )
    path = _download(spec)
    if _sha256(path) != spec.weights_sha256:
        raise Misconfigured(f"{path.resolve()} is not the pinned encoder. Delete it to download it again.")
    return path


def _download(spec: EncoderSpec) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(spec.name, WEIGHTS, revision=spec.revision)
    if isinstance(cached, str):
        return Path(cached)
    log.info("Downloading the encoder %s. This happens once.", spec.name)
    try:
        return Path(huggingface_hub.hf_hub_download(spec.name, WEIGHTS, revision=spec.revision))
    except Exception as error:  # the Hub, its HTTP library and its transfer library each have their own
        raise Misconfigured(
            f"The encoder {spec.name} could not be downloaded from huggingface.co: {error} "
            f"Without a network, put its config.json and {WEIGHTS} in a folder and set PEDCC_ENCODER_DIR."
        ) from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
