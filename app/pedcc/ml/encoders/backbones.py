"""The PyTorch network for a spec."""

from pathlib import Path

from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.pooled_network import PooledNetwork
from pedcc.ml.encoders.spec import EncoderSpec

Network = EncoderNetwork | PooledNetwork


def load_network(spec: EncoderSpec, weights: Path) -> Network:
    return EncoderNetwork(spec, weights) if spec.pooling == "tokens" else PooledNetwork(spec, weights)
