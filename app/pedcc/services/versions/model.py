"""From an image file to a prediction. The gateway, evaluations and opened backups all use this."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import IO

from pedcc.arrays import Floats, Pixels, Size
from pedcc.imaging.decoder import Decoder
from pedcc.imaging.pixel_range import PixelRange
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.patch_encoder import PatchEncoder
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.inspection.inspector import Inspector
from pedcc.ml.inspection.memory_bank import heatmap_of, score_of
from pedcc.ml.scorer import Answer, PixelsBySize, Scorer
from pedcc.schemas.predictions import Anomaly, Candidate, Prediction, PredictQuery
from pedcc.services.versions.snapshots import Snapshot, nothing_taught

Stage = Callable[[str], AbstractContextManager[object]]


class ImageFile:
    """One image. It is decoded and encoded at most once in each way, however many models ask."""

    def __init__(self, decoder: Decoder, open_file: Callable[[], IO[bytes]]) -> None:
        self._decoder = decoder
        self._open = open_file
        self._decoded: dict[tuple[Size, PixelRange | None], Pixels] = {}
        self._encoded: dict[tuple[Encoder, int, PixelRange | None], Floats] = {}

    def decode(self, size: Size, pixel_range: PixelRange | None) -> Pixels:
        if (key := (size, pixel_range)) not in self._decoded:
            self._decoded[key] = self._decoder.decode(self._open(), size, pixel_range)
        return self._decoded[key]

    def encode(self, encoder: Encoder, view: int, pixel_range: PixelRange | None) -> Floats:
        if (key := (encoder, view, pixel_range)) not in self._encoded:
            self._encoded[key] = encoder.encode(self.decode(encoder.size, pixel_range), view)
        return self._encoded[key]

    def with_patches(self, encoder: PatchEncoder, pixel_range: PixelRange | None) -> tuple[Floats, Floats]:
        features, patches = encoder.with_patches(self.decode(encoder.size, pixel_range))
        self._encoded[encoder, WHOLE, pixel_range] = features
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
        self._pixel_range = settings.pixel_range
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
            image.decode(self._encoder.size, self._pixel_range)
            pixels = {size: image.decode(size, self._pixel_range) for size in self._pixel_sizes}
        with stage("recognise"):
            if inspector := self._snapshot.inspector:
                answer, anomaly = self._inspect(inspector, image, pixels, stage)
            else:
                answer, anomaly = self._recognise(image, pixels, stage), None
        best = answer.top[0]
        return Prediction(
            **vars(best),
            unknown=answer.unknown,
            familiarity=answer.familiarity,
            version=self._snapshot.version.number,
            metadata=self._snapshot.description.classes[best.label].metadata,
            top=[Candidate(**vars(match)) for match in answer.top],
            anomaly=anomaly,
        )

    def _recognise(self, image: ImageFile, pixels: PixelsBySize, stage: Stage) -> Answer:
        scorer = self._scorer
        with stage("whole" if scorer.first_view == WHOLE else "glance"):
            features = self.first_features(image)
        if isinstance(first := scorer.first_look(features, pixels), Answer):
            return first
        with stage("whole"):
            features = image.encode(self._encoder, WHOLE, self._pixel_range)
        return scorer.second_look(first, features, pixels)

    def _inspect(
        self, inspector: Inspector, image: ImageFile, pixels: PixelsBySize, stage: Stage
    ) -> tuple[Answer, Anomaly]:
        assert isinstance(self._encoder, PatchEncoder)
        with stage("whole"):
            features, patches = image.with_patches(self._encoder, self._pixel_range)
        distances = inspector.bank.distances(patches)
        finding = inspector.finding(score_of(distances))
        heatmap = heatmap_of(distances).round(4).tolist() if self._heatmap else None
        anomaly = Anomaly(score=finding.score, threshold=inspector.threshold, heatmap=heatmap)
        return self._scorer.inspected(features, pixels, finding), anomaly

    def first_features(self, image: ImageFile) -> Floats:
        """Of the look that every image gets."""
        return image.encode(self._encoder, self._scorer.first_view, self._pixel_range)
