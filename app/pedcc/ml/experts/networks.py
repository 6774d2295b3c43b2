"""What the scorer asks of an expert's network, whatever its architecture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Protocol

from pedcc.arrays import Floats, Pixels, namespace, unit
from pedcc.ml.experts.head import Head


class Network(Protocol):
    @property
    def architecture(self) -> str: ...

    @property
    def size(self) -> int | None:
        """The side of the pixels that it takes, or None if it takes the encoder's features."""

    @property
    def centres(self) -> Floats: ...

    def latents(self, inputs: Floats | Pixels) -> Floats: ...

    def tensors(self) -> dict[str, Floats]: ...


@dataclass(frozen=True)
class Exemplars:
    """No training at all: each centre is a photo's features."""

    architecture: ClassVar[str] = "correction"
    size: ClassVar[None] = None

    centres: Floats

    def latents(self, inputs: Floats | Pixels) -> Floats:
        xp = namespace(inputs)
        return unit(xp.astype(inputs, xp.float32))

    def tensors(self) -> dict[str, Floats]:
        return {"centres": self.centres}


class LazyNetwork:
    """A network that is read when it is first needed."""

    def __init__(self, architecture: str, size: int | None, read: Callable[[], Network]) -> None:
        self.architecture = architecture
        self.size = size
        self.read = cache(read)

    @property
    def is_read(self) -> bool:
        return bool(self.read.cache_info().currsize)

    @property
    def centres(self) -> Floats:
        return self.read().centres

    def latents(self, inputs: Floats | Pixels) -> Floats:
        return self.read().latents(inputs)

    def tensors(self) -> dict[str, Floats]:
        return self.read().tensors()


def load_network(architecture: str, tensors: Mapping[str, Floats]) -> Network:
    if architecture == Head.architecture:
        return Head(**tensors)
    from pedcc.ml.experts.pixel_network import PixelNetwork  # only such experts bring torch into a gateway

    return PixelNetwork(architecture, tensors)


def cosines(network: Network, inputs: Floats | Pixels) -> Floats:
    """[N, K]. Rounding must not lift one above 1: the scorer skips experts on that bound."""
    found: Floats = namespace(inputs).clip(network.latents(inputs) @ network.centres.T, -1, 1)
    return found
