"""The encoder in PyTorch, for a GPU or where OpenVINO fails, with concurrent calls gathered into batches."""

import logging
import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import torch

from pedcc.arrays import Floats, Pixels
from pedcc.errors import Unavailable
from pedcc.ml.encoders.backbones import Network
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.gpus import GpuFailed
from pedcc.ml.encoders.inputs import Input, Inputs
from pedcc.ml.encoders.patch_network import PatchNetwork
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.encoders.views import VIEWS, WHOLE

log = logging.getLogger(__name__)

BATCH = 64


class _Call(NamedTuple):
    view: int
    given: Input
    answer: Future[Floats]


class TorchEncoder(Encoder):
    def __init__(self, network: Network | PatchNetwork, spec: EncoderSpec, device: str) -> None:
        # Some of timm's other models overflow in half precision.
        dtype = torch.float16 if device != "cpu" and spec.pooling != "own" else torch.float32
        # cuDNN's attention plans anew for each size of batch, and here every size comes up.
        torch.backends.cuda.enable_cudnn_sdp(False)
        try:
            self._network = network.to(device, dtype)
        except RuntimeError as error:
            raise GpuFailed(f"The encoder could not be put on the GPU: {_headline(error)}") from error
        self._failure: str | None = None
        self._device = device
        self._inputs = Inputs(spec)
        self._waiting: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self.description = f"PyTorch {str(dtype).removeprefix('torch.')} on {device}"
        self.size = spec.input_size
        self.dimension = network.dimension
        self.glances = self._inputs.glances
        self.concurrency = 2 * BATCH  # one batch is decoded while another runs
        # The thread holds this weakly, so that an encoder that nobody uses frees its memory.
        weakref.finalize(self, self._waiting.put, None)
        serving = weakref.WeakMethod(self._run_batch), self._waiting
        threading.Thread(target=_serve, args=serving, name="pedcc-batcher", daemon=True).start()

    def encode(self, pixels: Pixels, view: int) -> Floats:
        answer: Future[Floats] = Future()
        self._waiting.put(_Call(view, self._inputs.of(pixels, view), answer))
        return answer.result()

    def check(self) -> None:
        if self._failure:
            raise GpuFailed(self._failure)

    def _run_batch(self, batch: list[_Call]) -> None:
        for view in VIEWS:
            if calls := [call for call in batch if call.view == view]:
                self._run(calls)

    def _run(self, calls: list[_Call]) -> None:
        try:
            self.check()
            features = self._features([call.given for call in calls])
        except Exception as error:
            cause = self._diagnose(error)
            for call in calls:
                call.answer.set_exception(cause)
        else:
            for call, row in zip(calls, features, strict=True):
                call.answer.set_result(row)

    @torch.inference_mode()
    def _features(self, batch: list[Input]) -> Floats:
        parts = (torch.from_numpy(np.stack(part)).to(self._device) for part in zip(*batch, strict=True))
        features: Floats = self._network(*parts).cpu().numpy()
        return features

    def _diagnose(self, error: Exception) -> Exception:
        """If a blank image fails too, the fault is the GPU's and not the batch's."""
        if isinstance(error, GpuFailed):
            return error
        if isinstance(error, torch.OutOfMemoryError):
            return Unavailable("The GPU is out of memory.")
        try:
            self._features([self._inputs.blank(WHOLE)])
        except torch.OutOfMemoryError:
            pass
        except Exception:
            self._failure = f"The GPU has failed, and this process must be restarted: {_headline(error)}"
            log.error("%s", self._failure, exc_info=error)
            return GpuFailed(self._failure)
        return error


def _serve(run: Callable[[], Callable[[list[_Call]], None] | None], waiting: queue.SimpleQueue[_Call | None]) -> None:
    while first := waiting.get():
        # A batch is whatever arrived while the last one ran, so a lone request never waits.
        batch = [first]
        while len(batch) < BATCH and not waiting.empty() and (call := waiting.get()):
            batch.append(call)
        if method := run():
            method(batch)
        del method


def _headline(error: Exception) -> str:
    """PyTorch follows a CUDA error with lines of advice on debugging."""
    return str(error).strip().partition("\n")[0]
