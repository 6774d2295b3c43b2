"""`pedcc.Recogniser`: predict from an export or a backup, with no server."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pedcc.errors import whole_install
from pedcc.frames import Frame, frame_bytes
from pedcc.imaging.regions import Region
from pedcc.schemas.common import DEFAULT_COLLECTION
from pedcc.schemas.predictions import Prediction, PredictQuery, Scoring

if TYPE_CHECKING:
    from pedcc.services.predict.from_backup import FromBackup
    from pedcc.services.predict.from_export import FromExport


class Recogniser:
    """Safe to share between threads."""

    def __init__(self, backup: str | os.PathLike[str], collection: str = DEFAULT_COLLECTION) -> None:
        """A file whose name ends in .onnx is an export, and holds one collection."""
        self._source = _opened(Path(backup), collection)
        self.collection = self._source.collection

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
        asked = {"top_k": top_k, "classes": list(classes), "scoring": scoring, "heatmap": heatmap}
        query = PredictQuery.model_validate(
            asked | {"collection": self.collection, "region": [region] if region else []}
        )
        data = Path(image).read_bytes() if isinstance(image, str | os.PathLike) else frame_bytes(image)
        return self._source.predict(data, query)


def _opened(path: Path, collection: str) -> FromBackup | FromExport:
    """Each kind loads only its own libraries."""
    if path.suffix.lower() == ".onnx":
        from pedcc.services.predict.from_export import FromExport

        return FromExport(path)
    with whole_install("Opening a backup"):
        from pedcc.services.predict.from_backup import FromBackup

    return FromBackup(path, collection)
