"""ONNX Runtime as an engine. Its int8 needs no VNNI."""

import threading
from pathlib import Path

from pedcc.arrays import Floats
from pedcc.ml.encoders.inputs import Input, Inputs
from pedcc.ml.onnx_setup import import_onnxruntime


class _Session:
    def __init__(self, model: Path, threads: int, at_once: int) -> None:
        """Each of so many images at once gets so many threads."""
        runtime = import_onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # between images, the cores are others'
        try:
            self._session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's own have no common base
            raise RuntimeError(str(error)) from error
        self._names = [part.name for part in self._session.get_inputs()]
        self._turns = threading.Semaphore(at_once)
        self.dimension = int(self._session.get_outputs()[0].shape[1])

    def run(self, given: Input, view: int) -> Floats:
        inputs = {name: part[None] for name, part in zip(self._names, given, strict=True)}
        with self._turns:
            features: Floats = self._session.run(None, inputs)[0][0]
        return features


class OnnxEngine:
    def __init__(self, model: Path) -> None:
        self._model = model
        self.description = f"ONNX Runtime {model.stem}"

    def load(self, inputs: Inputs, threads: int, *, for_crowds: bool) -> _Session:
        return _Session(self._model, 1, threads) if for_crowds else _Session(self._model, threads, 1)
