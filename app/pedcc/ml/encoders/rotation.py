"""Rotate a transformer's residual stream, so that int8 fits it whatever the image.

A few channels of a vision transformer carry values far larger than the rest, and which ones
depends on the image. One int8 range for the whole tensor then rounds the others away. A random
rotation spreads every value over all channels, and folds into the weights at no cost.
"""

import torch
from torch import Tensor, nn

from pedcc.ml.encoders.network import EncoderNetwork


@torch.no_grad()
def rotate(network: EncoderNetwork) -> None:
    """Change the weights in place. A plain pre-norm transformer computes the same as before."""
    transformer, embedding = network.transformer, network.patch_embed
    width = transformer.embed_dim
    rotation = _rotation_about_the_diagonal(width)
    for tokens in (embedding.prefix, embedding.places):
        tokens.copy_(tokens @ rotation)
    _write_rotated(embedding.projection, rotation)
    for block in transformer.blocks:
        _fold_layer_scale(block)
        for norm, reader, writer in (("norm1", "attn.qkv", "attn.proj"), ("norm2", "mlp.fc1", "mlp.fc2")):
            _read_rotated(block.get_submodule(norm), block.get_submodule(reader), rotation)
            _write_rotated(block.get_submodule(writer), rotation)
    back = nn.Linear(width, width)
    back.weight.copy_(torch.eye(width))
    back.bias.zero_()
    _read_rotated(transformer.norm, back, rotation)
    transformer.add_module("norm", nn.Sequential(transformer.norm, back))


def _rotation_about_the_diagonal(width: int) -> Tensor:
    """An orthogonal [width, width] that keeps (1, …, 1) fixed, and so commutes with layer norm."""
    bases = torch.randn(2, width, width, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    bases[:, :, 0] = 1
    first, second = torch.linalg.qr(bases).Q
    rotation: Tensor = (first @ second.T).float()
    return rotation


def _fold_layer_scale(block: nn.Module) -> None:
    """A gain for each channel does not commute with the rotation, so it moves into the layer before it."""
    for scale, writer in (("ls1", "attn.proj"), ("ls2", "mlp.fc2")):
        for gain in block.get_submodule(scale).parameters():
            for parameter in block.get_submodule(writer).parameters():
                parameter.copy_(gain.diag() @ parameter)
        block.add_module(scale, nn.Identity())


def _write_rotated(layer: nn.Module, rotation: Tensor) -> None:
    for parameter in layer.parameters():
        parameter.copy_(rotation.T @ parameter)


def _read_rotated(norm: nn.Module, layer: nn.Module, rotation: Tensor) -> None:
    """Move the norm's gain and offset into the layer behind it, which also undoes the rotation."""
    gain, offset = norm.get_parameter("weight"), norm.get_parameter("bias")
    weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
    bias.add_(weight @ offset)
    weight.copy_((weight * gain) @ rotation)
    norm.register_parameter("weight", None)
    norm.register_parameter("bias", None)
