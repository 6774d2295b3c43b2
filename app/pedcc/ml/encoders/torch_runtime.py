"""The encoder on a GPU: PyTorch in half precision, with concurrent calls gathered into batches."""

import logging
import queue
import threading
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import torch

from pedcc.arrays import Floats, Pixels
from pedcc.errors import Unavailable
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.gpus import GpuFailed
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.patches import Patches, Patchifier
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.encoders.views import VIEWS, WHOLE

log = logging.getLogger(__name__)

BATCH = 64


class _Call(NamedTuple):
    view: int
    patches: Patches
    answer: Future[Floats]


class TorchEncoder(Encoder):
    def __init__(self, network: EncoderNetwork, spec: EncoderSpec, device: str) -> None:
        dtype = torch.float32 if device == "cpu" else torch.float16
        # cuDNN's attention plans anew for each size of batch, and here every size comes up.
        torch.backends.cuda.enable_cudnn_sdp(False)
        try:
            self._network = network.to(device, dtype)
        except RuntimeError as error:
            raise GpuFailed(f"The encoder could not be put on the GPU: {_headline(error)}") from error
        self._failure: str | None = None
        self._device = device
        self._patchifier = Patchifier(spec)
        self._waiting: queue.SimpleQueue[_Call] = queue.SimpleQueue()
        self.description = f"PyTorch {str(dtype).removeprefix('torch.')} on {device}"
        self.size = spec.size
        self.dimension = 2 * network.transformer.embed_dim
        self.concurrency = 2 * BATCH  # one batch is decoded while another runs
        threading.Thread(target=self._serve, name="pedcc-batcher", daemon=True).start()

    def encode(self, pixels: Pixels, view: int) -> Floats:
        answer: Future[Floats] = Future()
        self._waiting.put(_Call(view, self._patchifier.cut(pixels, view), answer))
        return answer.result()

    def check(self) -> None:
        if self._failure:
            raise GpuFailed(self._failure)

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
            self.check()
            features = self._features([call.patches for call in calls])
        except Exception as error:
            cause = self._diagnose(error)
            for call in calls:
                call.answer.set_exception(cause)
        else:
            for call, row in zip(calls, features, strict=True):
                call.answer.set_result(row)

    @torch.inference_mode()
    def _features(self, batch: list[Patches]) -> Floats:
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
            self._features([self._patchifier.cut(np.zeros((self.size, self.size, 3), np.uint8), WHOLE)])
        except torch.OutOfMemoryError:
            pass
        except Exception:
            self._failure = f"The GPU has failed, and this process must be restarted: {_headline(error)}"
            log.error("%s", self._failure, exc_info=error)
            return GpuFailed(self._failure)
        return error


def _headline(error: Exception) -> str:
    """PyTorch follows a CUDA error with lines of advice on debugging."""
    return str(error).strip().partition("\n")[0]
