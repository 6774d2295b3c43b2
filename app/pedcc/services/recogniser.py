"""`pedcc.Recogniser`: predict from a backup, with no server."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from pedcc.ml.encoders.spec import spec_from_json
from pedcc.ml.images import Decoder
from pedcc.registry.catalogue import Catalogue
from pedcc.registry.editing import no_such_collection
from pedcc.schemas.common import DEFAULT_COLLECTION
from pedcc.schemas.predictions import Prediction, PredictQuery, Scoring
from pedcc.services import backups
from pedcc.services.answering import Answerer, pixel_source
from pedcc.services.backend import encoders_for
from pedcc.services.snapshots import build_snapshot
from pedcc.settings import load_settings


class Recogniser:
    """Safe to share between threads. The encoder comes from the cache, PEDCC_ENCODER_DIR or the Hub."""

    def __init__(self, backup: str | os.PathLike[str], collection: str = DEFAULT_COLLECTION) -> None:
        with backups.opened(Path(backup)) as opened:
            catalogue = Catalogue(opened.database)
            version = catalogue.latest(collection)
            if version is None:
                raise no_such_collection(collection)
            self._snapshot = build_snapshot(version, catalogue.describe(version), opened.artifact)
        settings = load_settings()
        self.collection = collection
        self._decoder = Decoder(settings.max_image_pixels)
        self._engine = encoders_for(settings).engine(spec_from_json(self._snapshot.description.encoder))

    def predict(
        self,
        image: str | os.PathLike[str] | bytes,
        *,
        top_k: int = 1,
        classes: Sequence[str] = (),
        scoring: Scoring | None = None,
    ) -> Prediction:
        query = PredictQuery(collection=self.collection, top_k=top_k, classes=list(classes), scoring=scoring)
        data = image if isinstance(image, bytes) else Path(image).read_bytes()
        answerer = Answerer(self._snapshot, query)
        pixels = pixel_source(self._decoder, lambda: io.BytesIO(data), answerer.pixel_range)
        return answerer.from_pixels(self._engine, pixels)
