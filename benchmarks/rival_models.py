"""The rivals' networks as ONNX files, and their accuracies: the same ViT-S untuned, and a fine-tuned ResNet-18."""

import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import timm
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static
from torch import Tensor, nn

from benchmarks import baselines, fine_tuning, rival
from benchmarks.datasets import Item
from pedcc.arrays import Floats, unit
from pedcc.locations import default_cache_dir
from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.encoders.weights import locate_weights
from pedcc.parallel import each_file

PRECISIONS = "int8", "float"  # without VNNI, float may be the faster
_CALIBRATION_IMAGES = 100


class _OnPixels(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model
        self._mean, self._std = (255 * torch.tensor(model.pretrained_cfg[name]) for name in ("mean", "std"))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(((pixels.float() - self._mean) / self._std).permute(0, 3, 1, 2))


def vit() -> Path:
    """A folder with a file for each of the `PRECISIONS`."""
    folder = default_cache_dir() / "benchmark-rivals" / "vit"
    if not (folder / "int8.onnx").exists():
        weights = {"file": locate_weights(BALANCED, None), "custom_load": False}
        name = BALANCED.name.removeprefix("timm/")
        model = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=weights, num_classes=0)
        options = {"op_types_to_quantize": ["MatMul"], "weight_type": QuantType.QInt8, "per_channel": True}
        quantize_dynamic(_exported(model, BALANCED.size, folder), folder / "int8.onnx", **options)
    return folder


def resnet(train: Sequence[Item], size: int, steps: int) -> Path:
    """Likewise. Its int8 is static, and calibrated on training images."""
    digest = hashlib.sha256(b"".join(item.label.encode() + item.data for item in train)).hexdigest()[:16]
    folder = default_cache_dir() / "benchmark-rivals" / f"resnet-{digest}-{size}-{steps}"
    if not (folder / "int8.onnx").exists():
        pixels = fine_tuning.pixels_of(train, size)
        targets = np.unique([item.label for item in train], return_inverse=True)[1]
        exported = _exported(fine_tuning.fine_tuned(pixels, torch.from_numpy(targets), steps), size, folder)
        chosen = pixels[:: 1 + len(pixels) // _CALIBRATION_IMAGES].permute(0, 2, 3, 1).numpy()
        inputs = ({"pixels": image[None]} for image in chosen)
        options = {"op_types_to_quantize": ["Conv", "Add", "Relu", "MaxPool"], "activation_type": QuantType.QUInt8}
        reader = SimpleNamespace(get_next=lambda: next(inputs, None))
        quantize_static(exported, folder / "int8.onnx", reader, per_channel=True, **options)
    return folder


def vit_answers(model: Path, train: Sequence[Item], test: Sequence[Item]) -> list[str]:
    features = (unit(_outputs(model, items)) for items in (train, test))
    return baselines.nearest_mean(train, *features)


def resnet_answers(model: Path, train: Sequence[Item], test: Sequence[Item]) -> list[str]:
    return np.unique([item.label for item in train])[_outputs(model, test).argmax(axis=1)].tolist()


def _outputs(model: Path, items: Sequence[Item]) -> Floats:
    run, size = rival.loaded(model, threads=1)
    return np.concatenate(list(each_file(lambda item: run(rival.decode(io.BytesIO(item.data), size)[None]), items, 2)))


def _exported(model: nn.Module, size: int, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    example = torch.zeros(2, size, size, 3, dtype=torch.uint8)
    graph = torch.onnx.export(_OnPixels(model).eval(), (example,), dynamic_shapes=({0: "batch"},), verbose=False)
    written = graph.model_proto
    written.graph.ClearField("value_info")  # the quantisers infer their own, and refuse any that differs
    onnx.save(written, folder / "float.onnx")
    return folder / "float.onnx"
