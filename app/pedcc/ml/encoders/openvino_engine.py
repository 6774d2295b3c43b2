"""The encoder on a CPU: the fastest OpenVINO model that agrees with PyTorch on this machine."""

import itertools
import logging
import os
import platform
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pedcc.errors import Misconfigured
from pedcc.ml.arrays import Floats, Pixels, unit
from pedcc.ml.encoders.spec import EncoderSpec

log = logging.getLogger(__name__)

INT8_MODEL = "int8.xml"
FLOAT_MODEL = "float.xml"
REFERENCE = "reference.safetensors"
_CROWD_SECONDS = 0.1  # after two images overlapped, more are likely to follow


def import_openvino() -> Any:
    """OpenVINO and NNCF report usage unless told otherwise before they are imported."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    return openvino


class _Request:
    def __init__(self, compiled: Any) -> None:
        self._request = compiled.create_infer_request()
        # Taken here, on one thread: OpenVINO deadlocks if two threads make a process's first `data` call together.
        self._pixels = self._request.get_input_tensor().data[0]
        self._features = self._request.get_output_tensor().data[0]

    def run(self, pixels: Pixels) -> Floats:
        self._pixels[:] = pixels
        self._request.start_async()
        self._request.wait()
        return np.array(self._features)


class OpenVinoEngine:
    def __init__(self, model: Path, precision: str | None = None) -> None:
        options = {"ENABLE_CPU_PINNING": "NO"} | ({"INFERENCE_PRECISION_HINT": precision} if precision else {})
        # Under load each image gets a core, with no wait for a batch. An image that comes alone gets them all.
        core = import_openvino().Core()
        compiled, lone = (
            core.compile_model(model, "CPU", options | {"PERFORMANCE_HINT": hint}) for hint in ("THROUGHPUT", "LATENCY")
        )
        self._streams = int(compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
        self.description = f"OpenVINO {model.stem}"
        self.size = int(compiled.input().shape[1])
        self.dimension = int(compiled.output().shape[1])
        self.concurrency = 2 * self._streams  # one image is decoded while another runs
        self._idle: queue.SimpleQueue[_Request] = queue.SimpleQueue()
        for _ in range(self._streams):
            self._idle.put(_Request(compiled))
        self._lone_request, self._lone_turn = _Request(lone), threading.Lock()
        self._crowded_at = 0.0

    def embed(self, pixels: Pixels) -> Floats:
        request = self._idle.get()
        try:
            if self._idle.qsize() < self._streams - 1:
                self._crowded_at = time.monotonic()
            if time.monotonic() - self._crowded_at < _CROWD_SECONDS:
                return request.run(pixels)
            with self._lone_turn:
                return self._lone_request.run(pixels)
        finally:
            self._idle.put(request)


def checked_engine(folder: Path, spec: EncoderSpec) -> OpenVinoEngine:
    """Check at every start, since a cache can move to another CPU with a disk or an image."""
    reference = safetensors.numpy.load_file(folder / REFERENCE)
    # The mean cosine to PyTorch's features. int8 can saturate on a CPU without VNNI. Even when it is sound,
    # merging turns its rounding into other choices of token.
    least = 0.94 if spec.merges else 0.975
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
        if agreement >= least:
            return engine
    raise Misconfigured(f"No model in {folder} agrees with PyTorch on this CPU. Delete the folder to rebuild it.")
