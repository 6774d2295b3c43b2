"""Measurements. Run each from the repository root as `python -m benchmarks.NAME`."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before any benchmark imports ONNX Runtime
