"""The PyTorch network for a spec."""

from pathlib import Path

from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.patch_network import PatchNetwork
from pedcc.ml.encoders.pooled_network import PooledNetwork
from pedcc.ml.encoders.spec import EncoderSpec

Network = EncoderNetwork | PooledNetwork  # every weight of these can be tuned


def load_network(spec: EncoderSpec, weights: Path) -> Network | PatchNetwork:
    if spec.pooling == "patches":
        return PatchNetwork(spec, weights)
    return EncoderNetwork(spec, weights) if spec.pooling == "tokens" else PooledNetwork(spec, weights)
