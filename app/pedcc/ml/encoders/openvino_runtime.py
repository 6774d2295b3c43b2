"""OpenVINO as an engine."""

import os
import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from pedcc.arrays import Floats
from pedcc.ml.encoders.cpu_encoder import IMAGES_A_STREAM
from pedcc.ml.encoders.inputs import Input, Inputs
from pedcc.ml.encoders.views import WHOLE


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


class _Models:
    def __init__(self, views: Sequence[Any]) -> None:
        self.dimension = int(views[WHOLE].output().shape[1])
        self._idle: queue.SimpleQueue[list[_Request]] = queue.SimpleQueue()
        streams = min(int(view.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")) for view in views)
        for _ in range(IMAGES_A_STREAM * streams):
            self._idle.put([_Request(view) for view in views])

    def run(self, given: Input, view: int) -> Floats:
        requests = self._idle.get()
        try:
            return requests[view].run(given)
        finally:
            self._idle.put(requests)


class OpenVinoEngine:
    def __init__(self, core: Any, model: Path, precision: str | None) -> None:
        self._core, self._model, self._precision = core, model, precision
        self.description = f"OpenVINO {model.stem}" + (f" in {precision}" if precision else "")

    @cached_property
    def _stored(self) -> Any:
        return self._core.read_model(self._model)

    def load(self, inputs: Inputs, threads: int, *, for_crowds: bool) -> _Models:
        def fixed(view: int) -> Any:
            graph = self._stored.clone()  # the weights are shared
            graph.reshape({index: [1, *part.shape] for index, part in enumerate(inputs.blank(view))})
            return graph

        config = {"ENABLE_CPU_PINNING": "NO", "PERFORMANCE_HINT": "THROUGHPUT" if for_crowds else "LATENCY"}
        if self._precision:
            config["INFERENCE_PRECISION_HINT"] = self._precision
        if threads < (os.cpu_count() or 1):  # otherwise OpenVINO chooses, and knows which cores are worth using
            config["INFERENCE_NUM_THREADS"] = str(threads)
        compile_model = partial(self._core.compile_model, device_name="CPU", config=config)
        with ThreadPoolExecutor(threads) as pool:
            return _Models(list(pool.map(compile_model, map(fixed, inputs.views))))


def openvino_engines(model: Path) -> list[OpenVinoEngine]:
    """First in OpenVINO's own choice for the float layers, which is bf16 or f16 where the CPU has them."""
    core = import_openvino().Core()
    own_choice = core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    return [OpenVinoEngine(core, model, precision) for precision in ([None] if own_choice == "f32" else [None, "f32"])]
