"""`pedcc.Recogniser`: predict from a backup, with no server."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from pedcc.frames import Frame, frame_bytes
from pedcc.imaging.decoder import Decoder
from pedcc.imaging.regions import Region
from pedcc.ml.encoders.spec import spec_from_json
from pedcc.ml.encoders.tuned_files import TunedFiles
from pedcc.registry.catalogue import Catalogue
from pedcc.registry.editing import no_such_collection
from pedcc.schemas.common import DEFAULT_COLLECTION
from pedcc.schemas.predictions import Prediction, PredictQuery, Scoring
from pedcc.services.admin import backups
from pedcc.services.backend import encoders_for
from pedcc.services.versions.model import ImageFile, Model
from pedcc.services.versions.snapshots import build_snapshot
from pedcc.settings import load_settings


class Recogniser:
    """Safe to share between threads. The encoder comes from the backup, the cache, PEDCC_ENCODER_DIR or the Hub."""

    def __init__(self, backup: str | os.PathLike[str], collection: str = DEFAULT_COLLECTION) -> None:
        settings = load_settings()
        with backups.opened(Path(backup)) as opened:
            catalogue = Catalogue(opened.database)
            version = catalogue.latest(collection)
            if version is None:
                raise no_such_collection(collection)
            self._snapshot = build_snapshot(opened.database, opened.artifact, version, catalogue.describe(version))
            for network in self._snapshot.unread():
                network.read()
            encoders = encoders_for(settings, TunedFiles(settings.cache_dir / "tuned", opened.artifact))
            self._encoder = encoders.get(spec_from_json(self._snapshot.description.encoder))
        self.collection = collection
        self._decoder = Decoder(settings.max_image_pixels)

    def predict(
        self,
        image: str | os.PathLike[str] | Frame,
        *,
        top_k: int = 1,
        classes: Sequence[str] = (),
        scoring: Scoring | None = None,
        heatmap: bool = False,
        region: Region | None = None,
    ) -> Prediction:
        query = PredictQuery(
            collection=self.collection,
            top_k=top_k,
            classes=list(classes),
            scoring=scoring,
            heatmap=heatmap,
            region=[region] if region else [],
        )
        data = Path(image).read_bytes() if isinstance(image, str | os.PathLike) else frame_bytes(image)
        return Model(self._snapshot, self._encoder, query).predict(ImageFile(self._decoder, lambda: io.BytesIO(data)))
