"""From an image file to a prediction. The gateway, evaluations and opened backups all use this."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import IO, NamedTuple

from pedcc.arrays import Floats, Pixels, Size
from pedcc.imaging.decoder import Decoder
from pedcc.imaging.pixel_range import PixelRange
from pedcc.imaging.regions import Region
from pedcc.ml.answers import Answer
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.patch_encoder import PatchEncoder
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.inspection.inspector import Inspector
from pedcc.ml.inspection.memory_bank import heatmap_of, score_of
from pedcc.ml.scorer import PixelsBySize, Scorer
from pedcc.schemas.predictions import Anomaly, Prediction, PredictQuery
from pedcc.services.versions.snapshots import Snapshot, nothing_taught

Stage = Callable[[str], AbstractContextManager[object]]


class Framing(NamedTuple):
    """What turns a file into pixels, beside their size."""

    pixel_range: PixelRange | None
    region: Region | None


class ImageFile:
    """One image. It is decoded and encoded at most once in each way, however many models ask."""

    def __init__(self, decoder: Decoder, open_file: Callable[[], IO[bytes]]) -> None:
        self._decoder = decoder
        self._open = open_file
        self._decoded: dict[tuple[Size, Framing], Pixels] = {}
        self._encoded: dict[tuple[Encoder, int, Framing], Floats] = {}

    def decode(self, size: Size, framing: Framing) -> Pixels:
        if (key := (size, framing)) not in self._decoded:
            self._decoded[key] = self._decoder.decode(self._open(), size, *framing)
        return self._decoded[key]

    def encode(self, encoder: Encoder, view: int, framing: Framing) -> Floats:
        if (key := (encoder, view, framing)) not in self._encoded:
            self._encoded[key] = encoder.encode(self.decode(encoder.size, framing), view)
        return self._encoded[key]

    def with_patches(self, encoder: PatchEncoder, framing: Framing) -> tuple[Floats, Floats]:
        features, patches = encoder.with_patches(self.decode(encoder.size, framing))
        self._encoded[encoder, WHOLE, framing] = features
        return features, patches


class Model:
    """One version and its encoder, asked in one way, for any number of images and threads."""

    def __init__(self, snapshot: Snapshot, encoder: Encoder, query: PredictQuery) -> None:
        if snapshot.ensemble is None:
            raise nothing_taught(query.collection)
        settings = snapshot.description.settings
        self._snapshot = snapshot
        self._encoder = encoder
        self._heatmap = query.heatmap
        self.framing = Framing(settings.pixel_range, query.region[0] if query.region else settings.region)
        self._pixel_sizes = snapshot.ensemble.pixel_sizes
        self._scorer = Scorer(
            snapshot.ensemble,
            top_k=query.top_k,
            gated=(query.scoring or settings.scoring) == "gated",
            classes=query.classes,
            unknown_rate=settings.unknown_rate,
        )

    def predict(self, image: ImageFile, stage: Stage = nullcontext) -> Prediction:
        with stage("decode"):
            self.pixels(image)
            pixels = {size: image.decode(size, self.framing) for size in self._pixel_sizes}
        with stage("recognise"):
            if inspector := self._snapshot.inspector:
                answer, anomaly = self._inspect(inspector, image, pixels, stage)
            else:
                answer, anomaly = self._recognise(image, pixels, stage), None
        return self._snapshot.predictions.of(answer, self.framing.region, anomaly)

    def _recognise(self, image: ImageFile, pixels: PixelsBySize, stage: Stage) -> Answer:
        scorer = self._scorer
        with stage("whole" if scorer.first_view == WHOLE else "glance"):
            features = self.first_features(image)
        if isinstance(first := scorer.first_look(features, pixels), Answer):
            return first
        with stage("whole"):
            features = image.encode(self._encoder, WHOLE, self.framing)
        return scorer.second_look(first, features, pixels)

    def _inspect(
        self, inspector: Inspector, image: ImageFile, pixels: PixelsBySize, stage: Stage
    ) -> tuple[Answer, Anomaly]:
        assert isinstance(self._encoder, PatchEncoder)
        with stage("whole"):
            features, patches = image.with_patches(self._encoder, self.framing)
        distances = inspector.bank.distances(patches)
        finding = inspector.finding(score_of(distances))
        heatmap = heatmap_of(distances).round(4).tolist() if self._heatmap else None
        anomaly = Anomaly(score=float(finding.score), threshold=inspector.threshold, heatmap=heatmap)
        return self._scorer.inspected(features, pixels, finding), anomaly

    def embedding(self, image: ImageFile) -> tuple[str, Floats]:
        """The first look's features about the classes' middle, and a key that those which compare have in common."""
        gate, view, features = self._scorer.first_gate, self._scorer.first_view, self.first_features(image)
        return f"{self._snapshot.description.encoding.encoder} {view}", features - gate.middle if gate else features

    def pixels(self, image: ImageFile) -> Pixels:
        return image.decode(self._encoder.size, self.framing)

    def first_features(self, image: ImageFile) -> Floats:
        """Of the look that every image gets."""
        return image.encode(self._encoder, self._scorer.first_view, self.framing)
