"""The encoder on a CPU: the fastest OpenVINO model that agrees with PyTorch on this machine."""

import itertools
import logging
import os
import platform
import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pedcc.arrays import Floats, Pixels
from pedcc.ml.encoders.agreement import agreement
from pedcc.ml.encoders.cores import has_vnni
from pedcc.ml.encoders.crowds import Places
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
_IMAGES_A_STREAM = 2  # one is decoded, or queued, while another runs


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
    """Every view, compiled in one way."""

    def __init__(self, views: Sequence[Any]) -> None:
        self.dimension = int(views[WHOLE].output().shape[1])
        self._idle: queue.SimpleQueue[list[_Request]] = queue.SimpleQueue()
        streams = min(int(view.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")) for view in views)
        for _ in range(_IMAGES_A_STREAM * streams):
            self._idle.put([_Request(view) for view in views])

    def run(self, given: Input, view: int) -> Floats:
        requests = self._idle.get()
        try:
            return requests[view].run(given)
        finally:
            self._idle.put(requests)


class OpenVinoEncoder(Encoder):
    """An image that comes alone gets every core. In a crowd each gets one, which is faster, if there is a place."""

    def __init__(
        self, model: Path, spec: EncoderSpec, precision: str | None, threads: int, places: Places | None
    ) -> None:
        """With no `places` it is for bulk work, and has only the models for a crowd."""
        self._inputs, self._threads, self._places = Inputs(spec), threads, places
        self._options = {"ENABLE_CPU_PINNING": "NO"} | ({"INFERENCE_PRECISION_HINT": precision} if precision else {})
        if threads < (os.cpu_count() or 1):  # otherwise OpenVINO chooses, and knows which cores are worth using
            self._options["INFERENCE_NUM_THREADS"] = str(threads)
        self._core = import_openvino().Core()
        self._stored = self._core.read_model(model)
        self._usual = self._compiled("LATENCY" if places else "THROUGHPUT")
        self._for_crowds: _Models | None = None
        self._encoding: set[int] = set()  # threads
        self.crowded_at = 0.0
        self.description = f"OpenVINO {model.stem}"
        self.size = spec.input_size
        self.glances = self._inputs.glances
        self.dimension = self._usual.dimension
        self.concurrency = _IMAGES_A_STREAM * threads

    def encode(self, pixels: Pixels, view: int) -> Floats:
        view = view if self.glances else WHOLE
        given = self._inputs.of(pixels, view)
        self._encoding.add(threading.get_ident())
        try:
            if len(self._encoding) > 1:
                self.crowded_at = time.monotonic()
                self._ask_for_a_place()
            crowded = time.monotonic() < self.crowded_at + _CROWD_SECONDS
            return ((crowded and self._for_crowds) or self._usual).run(given, view)
        finally:
            self._encoding.remove(threading.get_ident())

    def drop_crowd_models(self) -> None:
        self._for_crowds = None

    def _ask_for_a_place(self) -> None:
        def compile_models() -> None:
            self._for_crowds = self._compiled("THROUGHPUT")

        if self._places and self._threads > 1 and self._places.take(self):
            threading.Thread(target=compile_models, name="pedcc-crowd-models").start()

    def _compiled(self, hint: str) -> _Models:
        def fixed(view: int) -> Any:
            graph = self._stored.clone()  # the weights are shared
            graph.reshape({index: [1, *part.shape] for index, part in enumerate(self._inputs.blank(view))})
            return graph

        config = self._options | {"PERFORMANCE_HINT": hint}
        with ThreadPoolExecutor(self._threads) as pool:
            views = pool.map(
                partial(self._core.compile_model, device_name="CPU", config=config), map(fixed, self._inputs.views)
            )
        return _Models(list(views))


def checked_encoder(
    folder: Path, spec: EncoderSpec, threads: int, places: Places | None = None
) -> OpenVinoEncoder | None:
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
        if model == INT8_MODEL and not has_vnni():
            faults[path.stem] = "needs a processor with VNNI"
            continue
        if not path.exists():
            faults[path.stem] = "could not be made"
            continue
        try:
            encoder = OpenVinoEncoder(path, spec, precision, threads, places)
        except RuntimeError as error:
            faults[path.stem] = f"does not run here ({str(error).strip().splitlines()[-1]})"
            continue
        with ThreadPoolExecutor(1 if places else encoder.concurrency) as pool:  # a crowd would take a place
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
