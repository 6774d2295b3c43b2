"""Files from the Hugging Face Hub. The network is used only for one that is not in the Hub's cache on disk."""

import logging
import os
from pathlib import Path

from pedcc.errors import Invalid, Unavailable

log = logging.getLogger(__name__)

# The Hub answers alike for a repository that is private and one that does not exist.
_REFUSALS = (401, 403, 404)


def hub_file(repository: str, name: str, revision: str | None = None) -> Path:
    """It lies in a folder named after its commit. With no `revision`, that is the newest at the first download."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    log.info("Downloading %s of the encoder %s. This happens once.", name, repository)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the Hub, its HTTP library and its transfer library each have their own
        cause = error.__cause__ or error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in _REFUSALS:
            raise Invalid(f"The Hugging Face Hub has no public {repository} with a {name}: HTTP {status}.") from error
        reason = f"HTTP {status}" if status else str(cause).strip().partition("\n")[0].rstrip(".") or repr(cause)
        raise Unavailable(
            f"The encoder {repository} could not be downloaded from the Hugging Face Hub: {reason}. "
            "Without a network, put its config.json and model.safetensors in a folder and set PEDCC_ENCODER_DIR."
        ) from error
