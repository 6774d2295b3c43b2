"""Cut out a region and squeeze it with Pillow's filters, for an image whose size is not known while tracing."""

import torch
from torch import Tensor


def squeezed(image: Tensor, region: Tensor, shape: tuple[int, int]) -> Tensor:
    """From [height, width, 3] to floats [3, *shape]. ONNX's own filters differ enough to change answers."""
    down, across = (_Axis(image, axis, region[1 - axis], region[3 - axis], shape[axis]) for axis in (0, 1))
    shrinks = (down.scale >= 1) & (across.scale >= 1)
    narrowed = _whole(image.permute(2, 0, 1).float() @ across.weights(shrinks).T)
    return _whole(down.weights(shrinks) @ narrowed)


def _whole(pixels: Tensor) -> Tensor:
    """Pillow rounds after each pass, and an encoder that looks for small defects sees the difference."""
    return (pixels + 0.5).floor().clamp(0, 255)


class _Axis:
    def __init__(self, image: Tensor, axis: int, start: Tensor, length: Tensor, size: int) -> None:
        self._middles = torch.arange(image.shape[axis]) + 0.5
        pixels = self._middles[-1] + 0.5
        self._first = (start * pixels).round().minimum(pixels - 1)
        self._end = ((start + length) * pixels).round().maximum(self._first + 1).minimum(pixels)
        self._size, self.scale = size, (self._end - self._first) / size

    def weights(self, shrinks: Tensor) -> Tensor:
        """[size, pixels]"""
        targets = self._first + (torch.arange(self._size)[:, None] + 0.5) * self.scale
        apart = ((self._middles - targets) / self.scale.clamp(min=1)).abs()
        angle = torch.pi * apart.clamp(min=1e-6)
        hamming = (apart < 1) * angle.sin() / angle * (0.54 + 0.46 * angle.cos())
        near, far = (1.5 * apart - 2.5) * apart**2 + 1, -0.5 * (apart - 1) * (apart - 2) ** 2
        weights = torch.where(shrinks, hamming, torch.where(apart < 1, near, (apart < 2) * far))
        weights = weights * ((self._middles > self._first) & (self._middles < self._end))
        return weights / weights.sum(dim=1, keepdim=True)
