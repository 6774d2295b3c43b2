"""Write a transformer as an int8 model for ONNX Runtime, which needs no VNNI."""

import tempfile
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.onnx_setup import import_onnxruntime


class _ScaledByToken(nn.Module):
    """The same layer. All tokens share one int8 range, and a few are so large that they would round the rest away."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, tokens: Tensor) -> Tensor:
        scales = tokens.amax(dim=-1, keepdim=True).clamp(min=1)
        return functional.linear(tokens * scales.reciprocal(), self.layer.weight) * scales + self.layer.bias


def for_avx2(network: EncoderNetwork, example: tuple[Tensor, ...], products_in_float: int) -> bytes:
    """Weights get seven bits, since AVX2 sums pairs of products in 16. Each image sets its activations' ranges.

    It changes the network's layers, though not its features.
    """
    import_onnxruntime()
    from onnxruntime.quantization import quantize_dynamic

    for name, layer in list(network.named_modules()):
        if name.endswith("mlp.fc2") and isinstance(layer, nn.Linear):
            network.set_submodule(name, _ScaledByToken(layer))
    program = torch.onnx.export(network.eval(), example, dynamic_shapes=({1: "patches"},) * len(example), verbose=False)
    assert program
    model = program.model_proto
    model.graph.ClearField("value_info")  # the quantiser infers its own, and refuses any that differs
    weights = {tensor.name for tensor in model.graph.initializer}
    products = [node.name for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in weights]
    chosen = {"op_types_to_quantize": ["MatMul"], "nodes_to_exclude": products[:products_in_float]}
    with tempfile.TemporaryDirectory() as folder:
        quantize_dynamic(model, path := Path(folder, "model.onnx"), per_channel=True, reduce_range=True, **chosen)
        return path.read_bytes()
