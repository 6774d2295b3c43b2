"""The encoder on a CPU: the fastest OpenVINO model that agrees with PyTorch on this machine."""

import itertools
import logging
import os
import platform
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pedcc.arrays import Floats, Pixels, unit
from pedcc.errors import Misconfigured
from pedcc.ml.encoders.encoder import Encoder, every_view
from pedcc.ml.encoders.patches import Patches, Patchifier
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.encoders.views import WHOLE

log = logging.getLogger(__name__)

INT8_MODEL = "int8.xml"
FLOAT_MODEL = "float.xml"
REFERENCE = "reference.safetensors"
# The mean cosine to PyTorch's features. Sound int8 reaches 0.99; without VNNI it saturates, and reaches 0.98.
LEAST_AGREEMENT = 0.985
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
        self._inputs = [tensor.data[0] for tensor in self._request.input_tensors]
        self._features = self._request.get_output_tensor().data[0]

    def run(self, patches: Patches) -> Floats:
        for held, given in zip(self._inputs, patches, strict=True):
            held[:] = given
        self._request.start_async()
        self._request.wait()
        return np.array(self._features)


class OpenVinoEncoder(Encoder):
    def __init__(self, model: Path, spec: EncoderSpec, precision: str | None, *, threads: int, bulk: bool) -> None:
        """An encoder for `bulk` work saves the memory and time of the models for lone images."""
        self._patchifier = Patchifier(spec)
        options = {"ENABLE_CPU_PINNING": "NO"} | ({"INFERENCE_PRECISION_HINT": precision} if precision else {})
        if threads < (os.cpu_count() or 1):  # otherwise OpenVINO chooses, and knows which cores are worth using
            options["INFERENCE_NUM_THREADS"] = str(threads)
        core = import_openvino().Core()
        stored = core.read_model(model)

        def fixed(patches: int) -> Any:
            graph = stored.clone()  # the weights are shared
            graph.reshape({0: [1, patches, 3 * spec.patch**2], 1: [1, patches]})
            return graph

        # Under load each image gets a core, with no wait for a batch. An image that comes alone gets them all.
        with ThreadPoolExecutor(threads) as pool:
            compiling = [
                pool.map(
                    partial(core.compile_model, device_name="CPU", config=options | {"PERFORMANCE_HINT": hint}),
                    map(fixed, self._patchifier.counts),
                )
                for hint in (["THROUGHPUT"] if bulk else ["THROUGHPUT", "LATENCY"])
            ]
        compiled = [list(views) for views in compiling]
        crowd, lone = compiled[0], compiled[-1]
        streams = min(int(view.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")) for view in crowd)
        self.description = f"OpenVINO {model.stem}"
        self.size = spec.size
        self.dimension = int(crowd[WHOLE].output().shape[1])
        self.concurrency = 2 * streams  # one image is decoded, or queued, while another runs
        self._idle: queue.SimpleQueue[list[_Request]] = queue.SimpleQueue()
        for _ in range(self.concurrency):
            self._idle.put([_Request(view) for view in crowd])
        self._lone_requests, self._lone_turn = [_Request(view) for view in lone], threading.Lock()
        self._crowded_at = 0.0

    def encode(self, pixels: Pixels, view: int) -> Floats:
        patches, requests = self._patchifier.cut(pixels, view), self._idle.get()
        try:
            if self._idle.qsize() < self.concurrency - 1:
                self._crowded_at = time.monotonic()
            if time.monotonic() - self._crowded_at < _CROWD_SECONDS:
                return requests[view].run(patches)
            with self._lone_turn:
                return self._lone_requests[view].run(patches)
        finally:
            self._idle.put(requests)


def checked_encoder(folder: Path, spec: EncoderSpec, *, threads: int, bulk: bool = False) -> OpenVinoEncoder:
    """Check at every start, since a cache can move to another CPU with a disk or an image."""
    reference = safetensors.numpy.load_file(folder / REFERENCE)
    models = [INT8_MODEL, FLOAT_MODEL] if platform.machine() == "x86_64" else [FLOAT_MODEL]  # Arm simulates int8
    # OpenVINO's own choice for the float layers is bf16 or f16 where the CPU has them.
    for model, precision in itertools.product(models, (None, "f32")):
        try:
            encoder = OpenVinoEncoder(folder / model, spec, precision, threads=threads, bulk=bulk)
        except RuntimeError as error:
            log.info("OpenVINO cannot run %s here: %s", model, str(error).strip().splitlines()[-1])
            continue
        with ThreadPoolExecutor(encoder.concurrency) as pool:
            features = np.array(list(pool.map(partial(every_view, encoder), reference["pixels"])))
        agreement = float(np.sum(unit(features) * unit(reference["features"]), axis=-1).mean())
        log.info("%s agrees with PyTorch to a cosine of %.3f.", encoder.description, agreement)
        if agreement >= LEAST_AGREEMENT:
            return encoder
    raise Misconfigured(f"No model in {folder} agrees with PyTorch on this CPU. Delete the folder to rebuild it.")
