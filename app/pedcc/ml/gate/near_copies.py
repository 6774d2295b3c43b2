"""Tell near copies of a photo (video frames, bursts, a file saved again) from different photos."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from pedcc.arrays import Floats, Pixels, unit
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.hyperparameters import COPY_CANDIDATES, COPY_LEAST_COSINE, COPY_LEAST_SKETCH, COPY_LEAST_SKETCH_ALONE


def sketch(pixels: Pixels) -> bytes:
    grey = np.asarray(Image.fromarray(pixels).convert("L").resize((28, 28), Image.Resampling.HAMMING), dtype=float)
    window = np.hanning(30)[1:-1]
    spectrum = np.abs(np.fft.rfft2((grey - grey.mean()) * np.outer(window, window)))
    return np.packbits((spectrum > np.roll(spectrum, 2, axis=0))[np.r_[-10:10], 1:13]).tobytes()


def candidates(new: Sequence[bytes], known: Sequence[bytes]) -> list[int]:
    """The rows of `known` whose features `groups` needs."""
    if not known:
        return []
    stored, found = _signs(known), set[int]()
    for row in _signs(new) if new else ():
        alike = stored @ row
        found.update(int(at) for at in np.argsort(-alike)[:COPY_CANDIDATES] if alike[at] >= COPY_LEAST_SKETCH)
    return sorted(found)


def groups(sketches: Sequence[bytes], features: Floats, known: int) -> list[int]:
    """For each row after the first `known`: the earlier row whose group it joins, or its own."""
    if len(sketches) == known:
        return []
    signs, whole = _signs(sketches), unit(features[:, WHOLE].astype(np.float32))
    firsts, found = list(range(known)), []
    for row in range(known, len(sketches)):
        alike = signs[firsts] @ signs[row]
        if whole.size:
            alike[(alike < COPY_LEAST_SKETCH) | (whole[firsts] @ whole[row] < COPY_LEAST_COSINE)] = 0
        else:
            alike[alike < COPY_LEAST_SKETCH_ALONE] = 0
        found.append(firsts[alike.argmax()] if alike.any() else row)
        if found[-1] == row:
            firsts.append(row)
    return found


def _signs(sketches: Sequence[bytes]) -> Floats:
    bits = np.unpackbits(np.frombuffer(b"".join(sketches), np.uint8).reshape(len(sketches), -1), axis=1)
    return unit(bits.astype(np.float32) - 0.5)
