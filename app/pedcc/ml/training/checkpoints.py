"""Save a training in progress, so that it resumes after a kill. Nothing is pickled."""

from collections import defaultdict
from typing import Protocol

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import Optimizer


class Checkpoints(Protocol):
    seconds: float  # between saves

    def load(self, phase: str) -> bytes | None: ...

    def save(self, phase: str, data: bytes) -> None: ...


def freeze(network: nn.Module, optimiser: Optimizer, step: int) -> bytes:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    return safetensors.torch.save({"step": torch.tensor(step)} | {k: v.cpu().contiguous() for k, v in tensors.items()})


def thaw(network: nn.Module, optimiser: Optimizer, data: bytes) -> int:
    """Return the number of steps already taken."""
    tensors = safetensors.torch.load(data)
    step = int(tensors.pop("step"))
    owners: defaultdict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, value in tensors.items():
        owner, name = key.split("/")
        owners[owner][name] = value
    network.load_state_dict(owners.pop("network"))
    # Fused optimisers need their state laid out in memory as the parameters are.
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    states = {
        int(index): {k: torch.empty_like(parameters[int(index)]).copy_(v) if v.dim() else v for k, v in state.items()}
        for index, state in owners.items()
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
    return step
