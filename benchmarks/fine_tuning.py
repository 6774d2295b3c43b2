"""The suite's baseline: an ImageNet ResNet-18, fine-tuned on all classes at once, as a user would otherwise do.

It trains for a number of steps and not of seconds, so that its accuracy does not depend on the machine.
"""

import time
from collections.abc import Sequence

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks import offline, protocol
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row

MODEL = "resnet18.a1_in1k"
BATCH = 32
# The usual values for fine-tuning a CNN with AdamW. None was chosen on the suite.
RATE, WEIGHT_DECAY, LABEL_SMOOTHING = 1e-3, 0.05, 0.1


def fine_tuned(pixels: Tensor, targets: Tensor, steps: int) -> nn.Module:
    """From images [N, 3, size, size] of bytes. Batches are balanced, since the score is mean recall."""
    torch.manual_seed(0)
    counts = targets.bincount()
    model = timm.create_model(MODEL, pretrained=True, num_classes=len(counts)).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=steps)
    model.train()
    for rows in torch.multinomial(1 / counts[targets], steps * BATCH, replacement=True).view(steps, BATCH):
        logits = _logits(model, _augmented(pixels[rows] / 255))
        optimiser.zero_grad()
        functional.cross_entropy(logits, targets[rows], label_smoothing=LABEL_SMOOTHING).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def _augmented(images: Tensor) -> Tensor:
    """Zoom, turn, shift, brightness and contrast. No mirror, which changes letters and arrows."""

    def drawn(low: float, high: float) -> Tensor:
        return torch.empty(len(images)).uniform_(low, high)

    zoom, angle = drawn(0.75, 1.05), drawn(-9, 9).deg2rad()
    cos, sin = zoom * angle.cos(), zoom * angle.sin()
    maps = torch.stack([cos, -sin, drawn(-0.1, 0.1), sin, cos, drawn(-0.1, 0.1)], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    brightness, contrast = (drawn(0.8, 1.2).view(-1, 1, 1, 1) for _ in range(2))
    return (brightness * torch.lerp(images.mean(dim=(1, 2, 3), keepdim=True), images, contrast)).clamp(0, 1)


def _logits(model: nn.Module, images: Tensor) -> Tensor:
    mean, std = (torch.tensor(model.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std"))
    with torch.autocast("cpu", enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16"))):
        return model(((images - mean) / std).contiguous(memory_format=torch.channels_last)).float()


def pixels_of(items: Sequence[Item], size: int) -> Tensor:
    return torch.from_numpy(np.stack([offline.pixels_of(item, size) for item in items])).permute(0, 3, 1, 2)


def main() -> None:
    parser = protocol.arguments(__doc__)
    parser.add_argument("--size", type=int, default=160, help="the side of the input, in pixels")
    parser.add_argument("--steps", type=int, default=400, help=f"of {BATCH} images each")
    options = parser.parse_args()
    describe_machine()
    title = f"ResNet-18, fine-tuned for {options.steps} steps at {options.size} pixels"
    heading(title, "set", "taught", "asked", *protocol.SCORES, "seconds of training")
    for name, train, test in protocol.chosen_sets(options):
        labels, targets = np.unique([item.label for item in train], return_inverse=True)
        pixels, started = pixels_of(train, options.size), time.perf_counter()
        model = fine_tuned(pixels, torch.from_numpy(targets), options.steps)
        seconds = round(time.perf_counter() - started)
        with torch.inference_mode():
            logits = torch.cat([_logits(model, images / 255) for images in pixels_of(test, options.size).split(BATCH)])
        row(name, len(train), len(test), *protocol.scores(labels[logits.argmax(dim=1)].tolist(), test), seconds)


if __name__ == "__main__":
    main()
