"""Find an encoder's weights, in a local folder or on the Hugging Face Hub."""

from pathlib import Path

from pedcc.errors import Invalid, Misconfigured, Unavailable
from pedcc.ml.encoders.hub import hub_file
from pedcc.ml.encoders.model_files import WEIGHTS, sha256_of
from pedcc.ml.encoders.spec import EncoderSpec


def locate_weights(spec: EncoderSpec, folder: Path | None) -> Path:
    """The file with exactly the pinned weights. The network is used only if it is nowhere on disk."""
    if folder and (folder / WEIGHTS).is_file() and sha256_of(folder / WEIGHTS) == spec.weights_sha256:
        return folder / WEIGHTS
    if spec.revision is None:
        raise Misconfigured(
            f"The encoder {spec.source!r} came from a local folder. Set PEDCC_ENCODER_DIR to that folder."
        )
    try:
        path = hub_file(spec.source, WEIGHTS, spec.revision)
    except (Invalid, Unavailable) as error:  # the name was accepted, so this is no fault of a request
        raise Misconfigured(str(error)) from error
    if sha256_of(path) != spec.weights_sha256:
        raise Misconfigured(f"{path.resolve()} is not the pinned encoder. Delete it to download it again.")
    return path
