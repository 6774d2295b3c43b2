"""The encoder on a GPU: PyTorch in half precision, with concurrent calls gathered into batches."""

import queue
import threading
from concurrent.futures import Future

import numpy as np
import torch

from pedcc.ml.arrays import Floats, Pixels
from pedcc.ml.encoders.network import EncoderNetwork

BATCH = 64


class TorchEngine:
    def __init__(self, network: EncoderNetwork, size: int, device: str) -> None:
        dtype = torch.float32 if device == "cpu" else torch.float16
        self._network = network.to(device, dtype)
        self._device = device
        self._waiting: queue.SimpleQueue[tuple[Pixels, Future[Floats]]] = queue.SimpleQueue()
        self.description = f"PyTorch {str(dtype).removeprefix('torch.')} on {device}"
        self.size = size
        self.dimension = 2 * network.transformer.embed_dim
        self.concurrency = 2 * BATCH  # one batch is decoded while another runs
        threading.Thread(target=self._serve, name="pedcc-batcher", daemon=True).start()

    def embed(self, pixels: Pixels) -> Floats:
        answer: Future[Floats] = Future()
        self._waiting.put((pixels, answer))
        return answer.result()

    def _serve(self) -> None:
        while True:
            # A batch is whatever arrived while the last one ran, so a lone request never waits.
            batch = [self._waiting.get()]
            while len(batch) < BATCH and not self._waiting.empty():
                batch.append(self._waiting.get())
            try:
                with torch.inference_mode():
                    pixels = torch.from_numpy(np.stack([pixels for pixels, _ in batch]))
                    features = self._network(pixels.to(self._device)).cpu().numpy()
            except Exception as error:
                for _, answer in batch:
                    answer.set_exception(error)
            else:
                for (_, answer), row in zip(batch, features, strict=True):
                    answer.set_result(row)
