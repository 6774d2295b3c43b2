"""The encoder in PyTorch: the definition that every engine must agree with."""

from pathlib import Path

import safetensors.torch
import timm
import torch
from timm.models.vision_transformer import VisionTransformer, checkpoint_filter_fn
from torch import Tensor, nn
from torch.nn import functional

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.spec import EncoderSpec


class EncoderNetwork(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, weights: Path) -> None:
        super().__init__()
        is_transformer = timm.is_model(spec.architecture) and spec.architecture.startswith(("vit_", "deit"))
        model = timm.create_model(spec.architecture, num_classes=0, img_size=spec.size) if is_transformer else None
        if not isinstance(model, VisionTransformer) or not model.has_class_token:
            raise Misconfigured(f"{spec.architecture!r} is not a timm vision transformer with a class token.")
        try:
            # The filter resamples the position embedding when the input is not of the size it was trained on.
            state = checkpoint_filter_fn(safetensors.torch.load_file(weights), model)
            model.load_state_dict({name: value for name, value in state.items() if not name.startswith("head.")})
        except (RuntimeError, safetensors.SafetensorError) as error:
            raise Misconfigured(f"{weights} does not hold a {spec.architecture}: {error}") from error
        self.transformer = model
        self.register_buffer("mean", 255 * torch.tensor(spec.mean))
        self.register_buffer("std", 255 * torch.tensor(spec.std))
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        """Map uint8 [B, size, size, 3] to [B, D]: the class token and the mean patch token, each of length 1."""
        images = ((pixels.to(self.mean.dtype) - self.mean) / self.std).permute(0, 3, 1, 2)
        tokens = self.transformer.forward_features(images).float()
        halves = tokens[:, 0], tokens[:, self.transformer.num_prefix_tokens :].mean(dim=1)
        return torch.cat([functional.normalize(half, dim=1) for half in halves], dim=1)
