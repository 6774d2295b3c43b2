"""Write a graph as ONNX, with its encoder's weights in a byte each."""

from collections.abc import Mapping, Sequence

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from pedcc.ml.export.graph import Graph

_OPSET = 20
_BLOCK = 64  # weights that share a scale. With one for each row, the features stray twice as far
_LEAST_QUANTISED = 2**16  # weights of a layer


class _Int8Linear(nn.Module):
    """Only the stored weights are rounded. A runtime widens them once, and computes in float on any processor."""

    rounded: Tensor
    scales: Tensor

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        blocks = layer.weight.unflatten(1, (-1, _BLOCK if layer.in_features % _BLOCK == 0 else layer.in_features))
        self.register_buffer("scales", (blocks.abs().amax(dim=2, keepdim=True) / 127).clamp(min=1e-7).half())
        self.register_buffer("rounded", (blocks / self.scales).round().clamp(-127, 127).to(torch.int8))
        self.bias = layer.bias

    @property
    def weight(self) -> Tensor:
        return (self.rounded.float() * self.scales.float()).flatten(1)

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self.weight, self.bias)


@torch.no_grad()
def to_onnx(graph: Graph, region: Sequence[float] | None, metadata: Mapping[str, str]) -> bytes:
    """A `region` is the default of an optional input."""
    for name, layer in list(graph.named_modules()):
        is_first = "patch_embed" in name  # whose rounding every later block would magnify
        if isinstance(layer, nn.Linear) and layer.weight.numel() >= _LEAST_QUANTISED and not is_first:
            graph.set_submodule(name, _Int8Linear(layer))
    example = torch.zeros(480, 640, 3, dtype=torch.uint8), torch.tensor(region or (0, 0, 1, 1), dtype=torch.float32)
    program = torch.onnx.export(
        graph.eval(),
        example,
        output_names=list(graph(*example)),
        dynamic_shapes=({0: "height", 1: "width"}, None),
        opset_version=_OPSET,
        verbose=False,
    )
    assert program
    model = program.model_proto
    model.graph.initializer.append(onnx.numpy_helper.from_array(example[1].numpy(), "region"))
    if not region:
        del model.graph.input[1]
    # The exporter notes its source lines, with this machine's paths.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")
    onnx.helper.set_model_props(model, dict(metadata))
    return bytes(model.SerializeToString())
