"""One trainer for each usable GPU, or one for the CPU."""

import os

from pedcc.ml.encoders.gpus import usable_gpus


def trainer_environments(device: str) -> list[dict[str, str]]:
    """Each trainer sees only its own GPU."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [visible.split(",")[index].strip() if visible else str(index) for index in usable_gpus(device)]
    return [{"CUDA_VISIBLE_DEVICES": name} for name in names] or [{}]
