"""Any timm model as an encoder in PyTorch: its features are what its classifier would read."""

from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.spec import EncoderSpec

_LAYERS = 14


class PooledNetwork(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, weights: Path) -> None:
        super().__init__()
        # This also keeps out the prefixes with which timm would read a folder or the Hub.
        if not timm.is_model(spec.architecture):
            raise Misconfigured(f"The installed timm has no model {spec.architecture!r}.")
        try:
            self.model = _loaded(spec, safetensors.torch.load_file(weights))
        except (RuntimeError, LookupError, safetensors.SafetensorError) as error:
            raise Misconfigured(
                f"The weights of {spec.source} are not those of a {spec.architecture}: {error}"
            ) from error
        self.register_buffer("mean", 255 * torch.tensor(spec.mean))
        self.register_buffer("std", 255 * torch.tensor(spec.std))
        self.eval().requires_grad_(False)
        try:
            self.dimension = self(torch.zeros(1, spec.size, spec.size, 3, dtype=torch.uint8)).shape[1]
        except (RuntimeError, AssertionError, ValueError) as error:
            raise Misconfigured(f"{spec.architecture} cannot take images of {spec.size} pixels: {error}") from error

    def forward(self, pixels: Tensor) -> Tensor:
        """Map images [B, size, size, 3] to [B, D]."""
        images = ((pixels.to(self.mean.dtype) - self.mean) / self.std).permute(0, 3, 1, 2)
        return functional.normalize(self.model.forward_head(self.model.forward_features(images), pre_logits=True))

    def layers(self) -> list[list[nn.Parameter]]:
        """The weights from the input on, in as many parts as a small transformer has."""
        weights = list(self.model.parameters())
        part = -(-len(weights) // _LAYERS)
        return [weights[start : start + part] for start in range(0, len(weights), part)]

    def to_bytes(self) -> bytes:
        """The file of a tuned encoder."""
        return safetensors.torch.save({name: v.cpu().contiguous() for name, v in self.model.state_dict().items()})


def _loaded(spec: EncoderSpec, state: dict[str, Tensor]) -> Any:
    """timm's loader knows each family's older layouts. It misses no tensor only if the classifier is kept too."""
    known = timm.get_pretrained_cfg(spec.architecture)
    heads = (known.classifier if known else None) or "head"
    classes = len(state.get(f"{heads if isinstance(heads, str) else heads[0]}.weight", ()))
    only_source = {"state_dict": state, "url": None, "hf_hub_id": None, "custom_load": False}
    overlay = only_source | {"num_classes": classes, "label_offset": 0, "input_size": (3, spec.size, spec.size)}
    return timm.create_model(spec.architecture, pretrained=True, pretrained_cfg_overlay=overlay)
