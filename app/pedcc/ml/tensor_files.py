"""Arrays and a JSON description of them, as one safetensors file."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray


def pack(description: Mapping[str, Any], tensors: Mapping[str, NDArray[Any]]) -> bytes:
    text = np.frombuffer(json.dumps(description).encode(), dtype=np.uint8)
    ordered = {name: np.asarray(value, order="C") for name, value in tensors.items()}
    return safetensors.numpy.save(ordered | {"description": text})


def unpack(data: bytes) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    tensors = safetensors.numpy.load(data)
    return json.loads(tensors.pop("description").tobytes()), tensors
