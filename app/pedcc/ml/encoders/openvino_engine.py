"""The encoder on a CPU: the fastest OpenVINO model that agrees with PyTorch on this machine."""

import itertools
import logging
import os
import platform
import queue
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pedcc.errors import Misconfigured
from pedcc.ml.arrays import Floats, Pixels, unit

log = logging.getLogger(__name__)

INT8_MODEL = "int8.xml"
FLOAT_MODEL = "float.xml"
REFERENCE = "reference.safetensors"
# Mean cosine to PyTorch's features. Sound int8 reaches 0.99, but it can saturate on a CPU without VNNI.
LEAST_AGREEMENT = 0.98


def import_openvino() -> Any:
    """OpenVINO and NNCF report usage unless told otherwise before they are imported."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    return openvino


class OpenVinoEngine:
    def __init__(self, model: Path, precision: str | None = None) -> None:
        # One image a stream keeps every core busy without making requests wait for a batch.
        options = {"PERFORMANCE_HINT": "THROUGHPUT", "ENABLE_CPU_PINNING": "NO"}
        if precision:
            options["INFERENCE_PRECISION_HINT"] = precision
        compiled = import_openvino().Core().compile_model(model, "CPU", options)
        streams = int(compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
        self.description = f"OpenVINO {model.stem}"
        self.size = int(compiled.input().shape[1])
        self.dimension = int(compiled.output().shape[1])
        self.concurrency = 2 * streams  # one image is decoded while another runs
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(streams):
            self._idle.put(compiled.create_infer_request())

    def embed(self, pixels: Pixels) -> Floats:
        request = self._idle.get()
        try:
            request.get_input_tensor().data[0] = pixels
            request.start_async()
            request.wait()
            return np.array(request.get_output_tensor().data[0])
        finally:
            self._idle.put(request)


def checked_engine(folder: Path) -> OpenVinoEngine:
    """Check at every start, since a cache can move to another CPU with a disk or an image."""
    reference = safetensors.numpy.load_file(folder / REFERENCE)
    models = [INT8_MODEL, FLOAT_MODEL] if platform.machine() == "x86_64" else [FLOAT_MODEL]  # Arm simulates int8
    # OpenVINO's own choice for the float layers is bf16 or f16 where the CPU has them.
    for model, precision in itertools.product(models, (None, "f32")):
        try:
            engine = OpenVinoEngine(folder / model, precision)
        except RuntimeError as error:
            log.info("OpenVINO cannot run %s here: %s", model, str(error).strip().splitlines()[-1])
            continue
        with ThreadPoolExecutor(engine.concurrency) as threads:
            features = np.array(list(threads.map(engine.embed, reference["pixels"])))
        agreement = float(np.sum(unit(features) * unit(reference["features"]), axis=1).mean())
        log.info("%s agrees with PyTorch to a cosine of %.3f.", engine.description, agreement)
        if agreement >= LEAST_AGREEMENT:
            return engine
    raise Misconfigured(f"No model in {folder} agrees with PyTorch on this CPU. Delete the folder to rebuild it.")
