"""An expert's own network, as it predicts."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from pedcc.arrays import Floats, Pixels, unit
from pedcc.ml.experts.architectures import ARCHITECTURES, PixelBody


def build_network(architecture: str, dimension: int) -> nn.Sequential:
    network = nn.Sequential(PixelBody(architecture), nn.Linear(ARCHITECTURES[architecture].width, dimension))
    return network.to(memory_format=torch.channels_last)


class PixelNetwork:
    def __init__(self, architecture: str, tensors: Mapping[str, Floats]) -> None:
        """`tensors` are the network's state and its `centres` [K, d]."""
        self.architecture = architecture
        self.size = ARCHITECTURES[architecture].size
        self.centres = tensors["centres"]
        with torch.device("meta"):
            self._network = build_network(architecture, self.centres.shape[1]).eval()
        state = {name: torch.from_numpy(np.array(value)) for name, value in tensors.items() if name != "centres"}
        self._network.load_state_dict(state, assign=True)

    def tensors(self) -> dict[str, Floats]:
        return {"centres": self.centres} | {name: value.numpy() for name, value in self._network.state_dict().items()}

    @torch.inference_mode()
    def latents(self, inputs: Floats | Pixels) -> Floats:
        """Map pixels [N, size, size, 3] to unit vectors [N, d]."""
        pixels = torch.from_numpy(inputs.astype(np.float32)).permute(0, 3, 1, 2)
        return unit(self._network(pixels).numpy())
