"""Tell near copies of a photo (video frames, bursts, a file saved again) from different photos.

Features cannot: two screws are closer in them than two frames of a shelf. So each image gets a sketch of three parts.
- Its texture is the fine grain of its spectrum's magnitude, which a shift leaves alone. It tells two screws apart.
- Its layout is its lowest frequencies, compared after the small camera motion that fits best (the tangent distance of
  Simard and others, 1993). It tells two solar cells apart.
- Its tint tells apart what differs in colour only.

Sketches are stored for good, so what `sketch` computes must never change. How they are compared may.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pedcc.arrays import Floats, Integers, Pixels, unit
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.hyperparameters import (
    COPY_DISTANCE,
    COPY_LAYOUT_WEIGHT,
    COPY_LEAST_COSINE,
    COPY_LEAST_OVERLAP,
    COPY_MOTION_COST,
    COPY_SHIFT,
    COPY_SPOT,
    COPY_TINT,
    COPY_TURN,
    COPY_TURN_CREDIT,
    COPY_ZOOM,
)

Sketches = NDArray[np.void]
Pairs = tuple[Integers, Integers, Floats]  # rows of one array, rows of another, and their distances

_SIDE = 56
_BITS, _WAVES = 128, 38
_SKETCH = np.dtype([("texture", "<u8", _BITS // 64), ("layout", "i1", _WAVES), ("tint", "i1", 2)])
_REACH = 13  # cycles across the image; the smallest input, of 28 pixels, holds 14
_ROWS, _COLUMNS, _PAIRS = 128, 2048, 8192  # compared at once, so that the work stays in the cache


def sketch(pixels: Pixels) -> bytes:
    """56 bytes for pixels [height, width, 3] of any size."""
    small = Image.fromarray(pixels).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=1)
    colours = np.asarray(small, dtype=float)
    window, fourier, bins = _spectrum_plan()
    red, green, blue = mean = window @ colours.reshape(-1, 3)
    grey = (colours - mean) @ (0.299, 0.587, 0.114)
    # Differences along both axes cancel the spectrum's slope, and what straight edges and grids put into it.
    grain = np.diff(np.diff(np.log(np.abs(fourier @ grey @ fourier.T) + 1e-3), axis=0), axis=1).ravel()[bins]
    layout = _waves(_SIDE) @ grey.ravel()
    packed = np.zeros((), _SKETCH)
    packed["texture"] = np.packbits(grain > np.median(grain)).view("<u8")
    packed["layout"] = np.rint(127 * layout / max(np.abs(layout).max(), 1e-3))  # a blank image has none
    packed["tint"] = np.rint(127 * np.array([red - green, blue - green]) / (mean.sum() + 64))  # nor has a dark one
    return packed.tobytes()


def candidates(new: Sequence[bytes], known: Sequence[bytes]) -> list[int]:
    """The rows of `known` whose features `groups` needs. Leaving out the others changes no group."""
    return sorted({row for _, rows, _ in _alike(_read(new), _read(known)) for row in rows.tolist()})


def groups(sketches: Sequence[bytes], features: Floats, known: int) -> list[int]:
    """For each row after the first `known`: the earlier row whose group it joins, or its own.

    The known rows lead groups. A row joins the closest leader of which it is a near copy, never a mere member, so a
    slow pan cannot chain different views together. `features` is [N, views, D], where D may be 0.
    """
    read = _read(sketches)
    leaders, closest = np.arange(len(read)), np.full(len(read), np.inf)

    def copies(rows: Integers, earlier: Integers) -> Iterator[tuple[int, int, float]]:
        for left, right, distances in _alike(read[rows], read[earlier]):
            row, other = rows[left], earlier[right]
            kept = (other < row) & _features_agree(features[row, WHOLE], features[other, WHOLE])
            yield from zip(row[kept].tolist(), other[kept].tolist(), distances[kept].tolist(), strict=True)

    for start in range(known, len(read), _ROWS):
        block = np.arange(start, min(start + _ROWS, len(read)))
        # The earlier blocks come first, so that the rows which they claim need not be tried as leaders.
        for tried in (np.arange(start), block):
            for row, other, distance in copies(block, tried[leaders[tried] == tried]):
                if leaders[other] == other and distance < closest[row]:
                    leaders[row], closest[row] = other, distance
    return list(leaders[known:].tolist())


def _read(sketches: Sequence[bytes]) -> Sketches:
    if wrong := set(map(len, sketches)) - {_SKETCH.itemsize}:
        raise ValueError(f"A sketch has {_SKETCH.itemsize} bytes, not {min(wrong)}.")
    return np.frombuffer(b"".join(sketches), _SKETCH)


def _features_agree(one: Floats, other: Floats) -> NDArray[np.bool_]:
    cosines = np.sum(unit(one.astype(np.float32)) * unit(other.astype(np.float32)), axis=1)
    return np.asarray((cosines >= COPY_LEAST_COSINE) | (one.shape[1] == 0))


def _alike(these: Sketches, those: Sketches) -> Iterator[Pairs]:
    """The pairs that pass for near copies. In each block they come in the order of their rows."""
    for left, right, textures in _close_in_texture(these, those):
        one, other = unit(these["layout"][left].astype(np.float32)), unit(those["layout"][right].astype(np.float32))
        tints = np.abs(these["tint"][left].astype(int) - those["tint"][right]).max(axis=1) / 127
        kept = np.flatnonzero((np.sum(one * other, axis=1) >= COPY_LEAST_OVERLAP) & (tints <= COPY_TINT))
        if kept.size:
            rest, turns = _unexplained(one[kept], other[kept])
            credit, most = COPY_TURN_CREDIT
            distances = textures[kept] - credit * np.minimum(turns, most)
            distances += COPY_LAYOUT_WEIGHT * np.linalg.norm(rest, axis=1)
            alike = (distances <= COPY_DISTANCE) & ~_in_one_spot(rest, one[kept] - other[kept] - rest)
            yield left[kept[alike]], right[kept[alike]], distances[alike]


def _close_in_texture(these: Sketches, those: Sketches) -> Iterator[Pairs]:
    """The only step that meets every pair. Its distance is 0 for equal textures, and near 1 for unrelated ones."""
    for first in range(0, len(those), _COLUMNS):
        words = those["texture"][first : first + _COLUMNS].T.copy()
        for start in range(0, len(these), _ROWS):
            block = these["texture"][start : start + _ROWS]
            differing = np.zeros((len(block), words.shape[1]), np.uint8)
            for mine, theirs in zip(block.T, words, strict=True):
                differing += np.bitwise_count(mine[:, None] ^ theirs)
            close = np.flatnonzero(differing <= int(COPY_DISTANCE * _BITS / 2))
            for at in range(0, len(close), _PAIRS):
                left, right = np.divmod(close[at : at + _PAIRS], words.shape[1])
                yield start + left, first + right, differing[left, right] / (_BITS / 2)


def _unexplained(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """What is left of each difference of layouts [N, waves] after the best small motion, and its turn in degrees."""
    middle, difference = unit(one + other), (one - other)[..., None]
    tangents = (middle @ _motions()).reshape(len(middle), -1, _WAVES)
    tangents -= tangents @ middle[..., None] * middle[:, None]  # layouts keep their length
    gram = tangents @ tangents.mT + COPY_MOTION_COST * np.eye(tangents.shape[1], dtype=np.float32)
    shakes = np.linalg.solve(gram, tangents @ difference)
    return (difference - tangents.mT @ shakes)[..., 0], COPY_TURN * np.abs(shakes[:, -1, 0])


def _in_one_spot(rest: Floats, motion: Floats) -> NDArray[np.bool_]:
    """Noise and light change all of an image a little. Another object before the same background changes one spot."""
    of_rest, of_motion, least = COPY_SPOT
    allowed = of_rest * np.linalg.norm(rest, axis=1) + of_motion * np.linalg.norm(motion, axis=1) + least
    return np.asarray(np.abs(rest @ _spots()).max(axis=1) > allowed)


def _places(side: int) -> Floats:
    """The middles of the pixels, from -1/2 to 1/2."""
    return (np.arange(side) + 0.5) / side - 0.5


@cache
def _spectrum_plan() -> tuple[Floats, NDArray[np.complex128], Integers]:
    """Hann's window, which hides what a shift brings into view; its Fourier transform; and the bins to keep."""
    hann = np.cos(np.pi * _places(_SIDE)) ** 2
    frequencies = np.arange(-_REACH, _REACH + 1)
    between = frequencies[:-1] + 0.5
    down, across = np.meshgrid(between, between, indexing="ij")
    # The lowest move least in a turn. One half of a spectrum repeats the other, and most photos share the axes.
    radii = np.where((across > 1) & (np.abs(down) > 1), down**2 + across**2, np.inf)
    fourier = hann * np.exp(-2j * np.pi * np.outer(frequencies, _places(_SIDE)))
    return np.outer(hann, hann).ravel() / hann.sum() ** 2, fourier, np.argsort(radii.ravel(), kind="stable")[:_BITS]


@cache
def _waves(side: int) -> Floats:
    """[waves, side²]: cosines that fade towards the edges and ignore brightness, weighted to be equally strong."""
    orders = sorted(np.ndindex(8, 8), key=lambda order: order[0] ** 2 + order[1] ** 2)[: _WAVES + 1]
    lines = unit(np.cos(np.pi * np.outer(np.arange(8), _places(side) + 0.5)) * np.cos(np.pi * _places(side)))
    flat, *rest = (np.outer(lines[down], lines[across]).ravel() for down, across in orders)
    waves = [wave - flat * wave.sum() / flat.sum() for wave in rest]
    return np.array([wave * np.hypot(*order) for wave, order in zip(waves, orders[1:], strict=True)])


@cache
def _motions() -> Floats:
    """[waves, motions × waves]: the change that each motion is expected to make to a layout. The turn is last.

    It is a regression, for images whose pixels are less alike the further they lie apart.
    """
    side = 16
    points = np.stack(np.meshgrid(_places(side), _places(side), indexing="ij"), axis=-1).reshape(-1, 2)

    def covariance(step: Floats) -> Floats:
        apart = np.sqrt(np.sum(((points + step)[:, None] - points) ** 2, axis=-1) + (0.5 / side) ** 2)
        between: Floats = _waves(side) @ np.exp(-apart / 0.3) @ _waves(side).T
        return between

    axes = np.eye(2)
    turn = np.radians(COPY_TURN) * points[:, ::-1] * (-1, 1)
    steps = [*(COPY_SHIFT * axes), *(COPY_ZOOM * points * axis for axis in axes), turn]
    still = covariance(np.zeros(2))
    changes = [np.linalg.solve(still, (covariance(step) - covariance(-step)).T / 2) for step in steps]
    return np.hstack(changes).astype(np.float32)


@cache
def _spots() -> Floats:
    """[waves, places]: the layouts of a small spot, at each place."""
    return unit(_waves(14).T).T.astype(np.float32)
