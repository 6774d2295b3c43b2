"""An encoder that also says what it sees at each place of the image."""

from pedcc.arrays import Floats, Pixels, shape_of, unit
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.encoders.views import WHOLE

POOLED = 64  # channels of a learned pooling


class PatchEncoder(Encoder):
    glances = False

    def __init__(self, runtime: Encoder, spec: EncoderSpec) -> None:
        """`runtime` runs a `PatchNetwork`."""
        self._runtime = runtime
        self.description, self.size, self.concurrency = runtime.description, runtime.size, runtime.concurrency
        rows, columns = (side // spec.patch for side in shape_of(spec.input_size))
        channels = (runtime.dimension - POOLED * bool(spec.tuned)) // (rows * columns + (1 if spec.tuned else 2))
        self._grid = rows, columns, channels
        self.dimension = runtime.dimension - rows * columns * channels

    def encode(self, pixels: Pixels, view: int) -> Floats:
        return self.with_patches(pixels)[0]

    def with_patches(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """The features [dimension], and unit vectors [rows, columns, C]."""
        found = self._runtime.encode(pixels, WHOLE)
        return found[: self.dimension].copy(), unit(found[self.dimension :].reshape(self._grid))

    def check(self) -> None:
        self._runtime.check()
