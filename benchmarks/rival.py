"""What a user could assemble: LitServe, the same ViT-S on ONNX Runtime int8 or PyTorch, and nearest class mean."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import litserve
import numpy as np
from fastapi import Request
from PIL import Image

from pedcc.arrays import Floats, Pixels
from pedcc.imaging.decoder import squeezed
from pedcc.locations import default_cache_dir
from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.encoders.weights import locate_weights

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def decode(file: IO[bytes]) -> Pixels:
    image = Image.open(file)
    image.draft("RGB", (BALANCED.size, BALANCED.size))
    return np.asarray(squeezed(image.convert("RGB"), BALANCED.size))


def encoder(encoder: str, threads: int) -> Callable[[Pixels], Floats]:
    """Maps a batch of pixels to features."""
    if encoder == "onnx":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(quantised_model(), options)
        return lambda pixels: session.run(None, {"pixels": pixels})[0]
    import torch

    torch.set_num_threads(threads)
    network = _network()
    return lambda pixels: network(torch.from_numpy(pixels)).numpy()


def quantised_model() -> Path:
    path = default_cache_dir() / "benchmark-rival" / "int8.onnx"
    if not path.exists():
        import torch
        from onnxruntime.quantization import QuantType, quantize_dynamic

        path.parent.mkdir(parents=True, exist_ok=True)
        exported, example = path.with_name("float.onnx"), torch.zeros(2, 224, 224, 3, dtype=torch.uint8)
        names = {"input_names": ["pixels"], "dynamic_axes": {"pixels": {0: "batch"}}}
        torch.onnx.export(_network(), (example,), exported, dynamo=False, **names)
        quantize_dynamic(exported, path, op_types_to_quantize=["MatMul"], weight_type=QuantType.QInt8, per_channel=True)
    return path


def _network() -> Any:
    import timm
    import torch

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            weights = {"file": locate_weights(BALANCED, None), "custom_load": False}
            name = BALANCED.name.removeprefix("timm/")
            self.model = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=weights, num_classes=0)

        def forward(self, pixels: torch.Tensor) -> Any:
            return torch.nn.functional.normalize(self.model((pixels.float() / 127.5 - 1).permute(0, 3, 1, 2)))

    return Network().eval().requires_grad_(False)


class NearestMean(litserve.LitAPI):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(max_batch_size=options.batch, batch_timeout=0.002 * (options.batch > 1))
        self._options = options

    def setup(self, device: str) -> None:
        self._encode = encoder(self._options.encoder, max((os.cpu_count() or 1) // self._options.workers, 1))
        self._means = np.random.default_rng(0).standard_normal((81, 384), dtype=np.float32)  # only its time counts

    def decode_request(self, request: Request) -> Pixels:
        return decode(request["file"].file)

    def predict(self, pixels: Pixels) -> Any:
        nearest = (self._encode(pixels.reshape(-1, *pixels.shape[-3:])) @ self._means.T).argmax(axis=1).tolist()
        return nearest if pixels.ndim == 4 else nearest[0]

    def encode_response(self, output: int) -> dict[str, int]:
        return {"label": output}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["onnx", "torch"])
    for name in ("workers", "batch", "port"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()
    server = litserve.LitServer(
        NearestMean(options), accelerator="cpu", workers_per_device=options.workers, fast_queue=True
    )
    server.run("127.0.0.1", options.port, num_api_servers=1, log_level="warning", generate_client_file=False)


if __name__ == "__main__":
    main()
