"""From an image file to a prediction. The gateway, evaluations and opened backups all use this."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import IO

from pedcc.ml.arrays import Floats, Pixels
from pedcc.ml.encoders.engine import Engine
from pedcc.ml.fan_out import FanOut, PixelSource
from pedcc.ml.images import Decoder
from pedcc.ml.pixel_range import PixelRange
from pedcc.ml.views import GLANCE, Features
from pedcc.schemas.predictions import Candidate, Prediction, PredictQuery
from pedcc.services.snapshots import Snapshot, nothing_taught

Stage = Callable[[str], AbstractContextManager[object]]


def pixel_source(decoder: Decoder, open_file: Callable[[], IO[bytes]], pixel_range: PixelRange | None) -> PixelSource:
    """Decodes the file at most once for each size."""
    decoded: dict[int, Pixels] = {}

    def pixels(size: int) -> Pixels:
        if size not in decoded:
            decoded[size] = decoder.decode(open_file(), size, pixel_range)
        return decoded[size]

    return pixels


class Encoding:
    """Encodes only the views that are asked for, and each once."""

    def __init__(self, engine: Engine, image: Pixels, stage: Stage = nullcontext) -> None:
        self._engine = engine
        self._image = image
        self._stage = stage
        self.encoded: dict[int, Floats] = {}  # by view, in the order of asking

    def __getitem__(self, view: int) -> Floats:
        if view not in self.encoded:
            with self._stage("glance" if view == GLANCE else "whole"):
                self.encoded[view] = self._engine.embed(self._image, view)
        return self.encoded[view]


class Answerer:
    def __init__(self, snapshot: Snapshot, query: PredictQuery) -> None:
        if snapshot.ensemble is None:
            raise nothing_taught(query.collection)
        settings = snapshot.description.settings
        self.pixel_range = settings.pixel_range
        self._snapshot = snapshot
        self._fan_out = FanOut(
            snapshot.ensemble,
            top_k=query.top_k,
            gated=(query.scoring or settings.scoring) == "gated",
            classes=query.classes,
            unknown_rate=settings.unknown_rate,
        )

    def from_pixels(self, engine: Engine, pixels: PixelSource, stage: Stage = nullcontext) -> Prediction:
        with stage("decode"):
            image = pixels(engine.size)
        with stage("recognise"):
            return self.from_features(Encoding(engine, image, stage), pixels)

    def from_features(self, features: Features, pixels: PixelSource) -> Prediction:
        answer = self._fan_out.answer(features, pixels)
        best = answer.top[0]
        return Prediction(
            **vars(best),
            unknown=answer.unknown,
            familiarity=answer.familiarity,
            version=self._snapshot.version.number,
            metadata=self._snapshot.description.classes[best.label].metadata,
            top=[Candidate(**vars(match)) for match in answer.top],
        )
