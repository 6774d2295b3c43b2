"""The networks that learn from pixels, up to their last hidden layer."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Architecture(NamedTuple):
    size: int  # the side of its square input
    width: int  # of its output
    layers: Callable[[], list[nn.Module]]


class PixelBody(nn.Module):
    """Map pixels [B, 3, size, size], from 0 to 255, to [B, width]."""

    gain: Tensor
    offset: Tensor

    def __init__(self, architecture: str) -> None:
        super().__init__()
        self.register_buffer("gain", torch.tensor(1 / 127.5))
        self.register_buffer("offset", torch.tensor(-1.0))
        self.layers = nn.Sequential(*ARCHITECTURES[architecture].layers(), nn.Flatten())

    def forward(self, pixels: Tensor) -> Tensor:
        hidden: Tensor = self.layers((pixels * self.gain + self.offset).contiguous(memory_format=torch.channels_last))
        return hidden


def _convolutions(*widths: int) -> list[nn.Module]:
    """3×3 convolutions from each width to the next, then a pool."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
    return [*layers, nn.MaxPool2d(2)]


def _cnn() -> list[nn.Module]:
    return [*_convolutions(3, 32, 32), *_convolutions(32, 64, 64), *_convolutions(64, 128, 128)]


def _vgg() -> list[nn.Module]:
    return [*_convolutions(3, 64, 64, 64, 64), *_convolutions(64, 128, 128, 128), *_convolutions(128, 256, 256, 256)]


def _lenet() -> list[nn.Module]:
    return [
        *(nn.Conv2d(3, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()),
        nn.Dropout(0.3),  # the second paper's "0.7", read as the share kept
    ]


class _WideBlock(nn.Module):
    """B(3,3), with the activation first."""

    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.activation = nn.Sequential(nn.BatchNorm2d(before), nn.ReLU(inplace=True))
        self.residual = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(after),
            nn.ReLU(inplace=True),
            nn.Conv2d(after, after, 3, padding=1, bias=False),
        )
        self.projection = nn.Conv2d(before, after, 1, stride, bias=False) if before != after else None

    def forward(self, maps: Tensor) -> Tensor:
        activated = self.activation(maps)
        summed: Tensor = self.residual(activated) + (self.projection(activated) if self.projection else maps)
        return summed


def _wide_resnet() -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Conv2d(3, 16, 3, padding=1, bias=False)]
    for before, after, stride in ((16, 160, 1), (160, 320, 2), (320, 640, 2)):
        layers += [_WideBlock(before, after, stride), *(_WideBlock(after, after, 1) for _ in range(3))]
    return [*layers, nn.BatchNorm2d(640), nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(1)]


ARCHITECTURES = {
    "cnn": Architecture(28, 128 * 3 * 3, _cnn),
    "lenet": Architecture(28, 84, _lenet),
    "vgg": Architecture(28, 256 * 3 * 3, _vgg),
    "wrn-28-10": Architecture(32, 640, _wide_resnet),
}
