"""One trainer for each GPU, or one for the CPU."""

import os

from pedcc.ml.encoders.loading import cuda_devices


def trainer_environments(device: str) -> list[dict[str, str]]:
    """Each trainer sees only its own GPU."""
    count = 0 if device == "cpu" else cuda_devices()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:count] if visible else map(str, range(count))
    return [{"CUDA_VISIBLE_DEVICES": name} for name in names] or [{}]
