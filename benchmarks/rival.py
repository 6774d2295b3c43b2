"""What a user could assemble: a network on ONNX Runtime, behind LitServe. `rival_models` makes the networks."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import litserve
import numpy as np
import onnxruntime
from fastapi import Request
from PIL import Image

from pedcc.arrays import Floats, Pixels
from pedcc.imaging.decoder import squeezed


def decode(file: IO[bytes], size: int) -> Pixels:
    image = Image.open(file)
    image.draft("RGB", (size, size))
    return np.asarray(squeezed(image.convert("RGB"), size))


def loaded(model: Path, threads: int) -> tuple[Callable[[Pixels], Floats], int]:
    """What maps a batch of pixels to the network's outputs, and the side of those."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    return lambda pixels: session.run(None, {"pixels": pixels})[0], session.get_inputs()[0].shape[1]


class Rival(litserve.LitAPI):
    """Only its time counts, so it answers with the greatest output, and spares the ViT its nearest class mean."""

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(max_batch_size=options.batch, batch_timeout=0.002 * (options.batch > 1))
        self._options = options

    def setup(self, device: str) -> None:
        self._run, self._size = loaded(self._options.model, max((os.cpu_count() or 1) // self._options.workers, 1))

    def decode_request(self, request: Request) -> Pixels:
        return decode(request["file"].file, self._size)

    def predict(self, pixels: Pixels) -> Any:
        best = self._run(pixels.reshape(-1, *pixels.shape[-3:])).argmax(axis=1).tolist()
        return best if pixels.ndim == 4 else best[0]

    def encode_response(self, output: int) -> dict[str, int]:
        return {"label": output}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    for name in ("workers", "batch", "port"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()
    server = litserve.LitServer(Rival(options), accelerator="cpu", workers_per_device=options.workers, fast_queue=True)
    server.run("127.0.0.1", options.port, num_api_servers=1, log_level="warning", generate_client_file=False)


if __name__ == "__main__":
    main()
