"""The stored form of an image's patches: a byte for each number, in a safetensors file."""

import numpy as np
import safetensors.numpy

from pedcc.arrays import Floats, unit


def patches_to_bytes(patches: Floats) -> bytes:
    """For unit vectors [rows, columns, C]. Their length is known, so each is scaled by its own largest number."""
    scaled = 127 * patches / np.maximum(np.abs(patches).max(axis=-1, keepdims=True), 1e-12)
    return safetensors.numpy.save({"patches": np.rint(scaled).astype(np.int8)})


def patches_from_bytes(data: bytes) -> Floats:
    return unit(safetensors.numpy.load(data)["patches"].astype(np.float32))
