"""Predict from a backup."""

import io
from pathlib import Path

from pedcc.imaging.decoder import Decoder
from pedcc.ml.encoders.spec import spec_from_json
from pedcc.ml.encoders.tuned_files import TunedFiles
from pedcc.registry.catalogue import Catalogue
from pedcc.registry.editing import no_such_collection
from pedcc.schemas.predictions import Prediction, PredictQuery
from pedcc.services.admin import backups
from pedcc.services.backend import encoders_for
from pedcc.services.versions.model import ImageFile, Model
from pedcc.services.versions.snapshots import build_snapshot
from pedcc.settings import load_settings


class FromBackup:
    """The encoder comes from the backup, the cache, PEDCC_ENCODER_DIR or the Hub."""

    def __init__(self, path: Path, collection: str) -> None:
        settings = load_settings()
        with backups.opened(path) as opened:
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

    def predict(self, data: bytes, query: PredictQuery) -> Prediction:
        return Model(self._snapshot, self._encoder, query).predict(ImageFile(self._decoder, lambda: io.BytesIO(data)))
