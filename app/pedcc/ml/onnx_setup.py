"""ONNX Runtime's settings for a whole process."""

import os
from typing import Any


def import_onnxruntime() -> Any:
    """It reports usage unless told otherwise before it is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime
