"""The encoder on a GPU: PyTorch in half precision, with concurrent calls gathered into batches."""

import queue
import threading
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import torch

from pedcc.ml.arrays import Floats, Pixels
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.patches import Cutter, Patches
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.views import VIEWS

BATCH = 64


class _Call(NamedTuple):
    view: int
    patches: Patches
    answer: Future[Floats]


class TorchEngine:
    def __init__(self, network: EncoderNetwork, spec: EncoderSpec, device: str) -> None:
        dtype = torch.float32 if device == "cpu" else torch.float16
        self._network = network.to(device, dtype)
        self._device = device
        self._cutter = Cutter(spec)
        self._waiting: queue.SimpleQueue[_Call] = queue.SimpleQueue()
        self.description = f"PyTorch {str(dtype).removeprefix('torch.')} on {device}"
        self.size = spec.size
        self.dimension = 2 * network.transformer.embed_dim
        self.concurrency = 2 * BATCH  # one batch is decoded while another runs
        threading.Thread(target=self._serve, name="pedcc-batcher", daemon=True).start()

    def embed(self, pixels: Pixels, view: int) -> Floats:
        answer: Future[Floats] = Future()
        self._waiting.put(_Call(view, self._cutter.cut(pixels, view), answer))
        return answer.result()

    def _serve(self) -> None:
        while True:
            # A batch is whatever arrived while the last one ran, so a lone request never waits.
            batch = [self._waiting.get()]
            while len(batch) < BATCH and not self._waiting.empty():
                batch.append(self._waiting.get())
            for view in VIEWS:
                if calls := [call for call in batch if call.view == view]:
                    self._run(calls)

    def _run(self, calls: list[_Call]) -> None:
        try:
            with torch.inference_mode():
                parts = (np.stack(part) for part in zip(*(call.patches for call in calls), strict=True))
                features = self._network(*(torch.from_numpy(part).to(self._device) for part in parts)).cpu().numpy()
        except Exception as error:
            for call in calls:
                call.answer.set_exception(error)
        else:
            for call, row in zip(calls, features, strict=True):
                call.answer.set_result(row)
