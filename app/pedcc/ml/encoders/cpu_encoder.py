"""The encoder on a CPU, on any engine: one image gets every core, and in a crowd each gets one."""

import threading
import time
from typing import Protocol

from pedcc.arrays import Floats, Pixels
from pedcc.ml.encoders.crowds import Places
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.inputs import Input, Inputs
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.encoders.views import WHOLE

IMAGES_A_STREAM = 2  # one is decoded, or queued, while another runs
_CROWD_SECONDS = 0.1  # after two images overlapped, more are likely to follow


class Models(Protocol):
    """Every view, loaded in one way. Any number of threads may call it."""

    dimension: int

    def run(self, given: Input, view: int) -> Floats: ...


class Engine(Protocol):
    """A model's file on a runtime. If that cannot run here, it raises `RuntimeError`."""

    description: str

    def load(self, inputs: Inputs, threads: int, *, for_crowds: bool) -> Models: ...


class CpuEncoder(Encoder):
    def __init__(self, engine: Engine, spec: EncoderSpec, threads: int, places: Places | None) -> None:
        """With no `places` it is for bulk work, and has only the models for a crowd."""
        self._engine, self._inputs, self._threads, self._places = engine, Inputs(spec), threads, places
        self._usual = engine.load(self._inputs, threads, for_crowds=not places)
        self._for_crowds: Models | None = None
        self._encoding: set[int] = set()  # threads
        self.crowded_at = 0.0
        self.description = engine.description
        self.size = spec.input_size
        self.glances = self._inputs.glances
        self.dimension = self._usual.dimension
        self.concurrency = IMAGES_A_STREAM * threads

    def encode(self, pixels: Pixels, view: int) -> Floats:
        view = view if self.glances else WHOLE
        given = self._inputs.of(pixels, view)
        self._encoding.add(threading.get_ident())
        try:
            if len(self._encoding) > 1:
                self.crowded_at = time.monotonic()
                self._ask_for_a_place()
            crowded = time.monotonic() < self.crowded_at + _CROWD_SECONDS
            return ((crowded and self._for_crowds) or self._usual).run(given, view)
        finally:
            self._encoding.remove(threading.get_ident())

    def drop_crowd_models(self) -> None:
        self._for_crowds = None

    def _ask_for_a_place(self) -> None:
        def compile_models() -> None:
            self._for_crowds = self._engine.load(self._inputs, self._threads, for_crowds=True)

        if self._places and self._threads > 1 and self._places.take(self):
            threading.Thread(target=compile_models, name="pedcc-crowd-models").start()
