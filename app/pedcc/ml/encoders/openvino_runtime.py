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

from pedcc.arrays import Floats, Pixels
from pedcc.ml.encoders.agreement import agreement
from pedcc.ml.encoders.encoder import Encoder, every_view
from pedcc.ml.encoders.inputs import Input, Inputs
from pedcc.ml.encoders.spec import EncoderSpec, short_name
from pedcc.ml.encoders.views import WHOLE

log = logging.getLogger(__name__)

INT8_MODEL = "int8.xml"
FLOAT_MODEL = "float.xml"
REFERENCE = "reference.safetensors"
FAILURE = "failure.txt"  # in place of all three, why the encoder cannot be compiled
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

    def run(self, given: Input) -> Floats:
        for held, part in zip(self._inputs, given, strict=True):
            held[:] = part
        self._request.start_async()
        self._request.wait()
        return np.array(self._features)


class OpenVinoEncoder(Encoder):
    def __init__(self, model: Path, spec: EncoderSpec, precision: str | None, *, threads: int, bulk: bool) -> None:
        """An encoder for `bulk` work saves the memory and time of the models for lone images."""
        self._inputs = Inputs(spec)
        options = {"ENABLE_CPU_PINNING": "NO"} | ({"INFERENCE_PRECISION_HINT": precision} if precision else {})
        if threads < (os.cpu_count() or 1):  # otherwise OpenVINO chooses, and knows which cores are worth using
            options["INFERENCE_NUM_THREADS"] = str(threads)
        core = import_openvino().Core()
        stored = core.read_model(model)

        def fixed(view: int) -> Any:
            graph = stored.clone()  # the weights are shared
            graph.reshape({index: [1, *part.shape] for index, part in enumerate(self._inputs.blank(view))})
            return graph

        # Under load each image gets a core, with no wait for a batch. An image that comes alone gets them all.
        with ThreadPoolExecutor(threads) as pool:
            compiling = [
                pool.map(
                    partial(core.compile_model, device_name="CPU", config=options | {"PERFORMANCE_HINT": hint}),
                    map(fixed, self._inputs.views),
                )
                for hint in (["THROUGHPUT"] if bulk else ["THROUGHPUT", "LATENCY"])
            ]
        compiled = [list(views) for views in compiling]
        crowd, lone = compiled[0], compiled[-1]
        streams = min(int(view.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")) for view in crowd)
        self.description = f"OpenVINO {model.stem}"
        self.size = spec.input_size
        self.glances = self._inputs.glances
        self.dimension = int(crowd[WHOLE].output().shape[1])
        self.concurrency = 2 * streams  # one image is decoded, or queued, while another runs
        self._idle: queue.SimpleQueue[list[_Request]] = queue.SimpleQueue()
        for _ in range(self.concurrency):
            self._idle.put([_Request(view) for view in crowd])
        self._lone_requests, self._lone_turn = [_Request(view) for view in lone], threading.Lock()
        self._crowded_at = 0.0

    def encode(self, pixels: Pixels, view: int) -> Floats:
        view = view if self.glances else WHOLE
        given, requests = self._inputs.of(pixels, view), self._idle.get()
        try:
            if self._idle.qsize() < self.concurrency - 1:
                self._crowded_at = time.monotonic()
            if time.monotonic() - self._crowded_at < _CROWD_SECONDS:
                return requests[view].run(given)
            with self._lone_turn:
                return self._lone_requests[view].run(given)
        finally:
            self._idle.put(requests)


def checked_encoder(folder: Path, spec: EncoderSpec, *, threads: int, bulk: bool = False) -> OpenVinoEncoder | None:
    """Check at every start, since a cache can move to another CPU with a disk or an image.

    Passing over a model is a warning. With None, all were passed over, and PyTorch has to do the work.
    """
    reference = safetensors.numpy.load_file(folder / REFERENCE)
    quantised = spec.pooling == "tokens" and platform.machine() == "x86_64"  # Arm simulates int8
    faults: dict[str, str] = {}
    # OpenVINO's own choice for the float layers is bf16 or f16 where the CPU has them.
    own_choice = import_openvino().Core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    precisions = [None] if own_choice == "f32" else [None, "f32"]
    for model, precision in itertools.product([INT8_MODEL, FLOAT_MODEL] if quantised else [FLOAT_MODEL], precisions):
        path = folder / model
        if not path.exists():
            faults[path.stem] = "could not be made"
            continue
        try:
            encoder = OpenVinoEncoder(path, spec, precision, threads=threads, bulk=bulk)
        except RuntimeError as error:
            faults[path.stem] = f"does not run here ({str(error).strip().splitlines()[-1]})"
            continue
        with ThreadPoolExecutor(encoder.concurrency) as pool:
            features = np.array(list(pool.map(partial(every_view, encoder), reference["pixels"])))
        found = agreement(features, reference["features"])
        if found.is_enough:
            log.info("%s agrees with PyTorch to %s.", encoder.description, found)
            _warn(spec, encoder.description + (f" in {precision}" if precision else ""), faults)
            return encoder
        faults[path.stem] = f"agrees with PyTorch only to {found}"
    _warn(spec, "PyTorch", faults)
    return None


def _warn(spec: EncoderSpec, engine: str, faults: dict[str, str]) -> None:
    if faults:
        causes = "; ".join(f"its {model} model {fault}" for model, fault in faults.items())
        log.warning("The encoder %s runs on %s, which is slower: %s.", short_name(spec), engine, causes)
