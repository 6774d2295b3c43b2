"""`pedcc predict --heatmaps`: write each image with its heat map laid over it."""

from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path

from pedcc.cli.options import HEATMAP_ENDING
from pedcc.client.folders import reading
from pedcc.errors import Conflict, Invalid
from pedcc.imaging.decoder import Decoder
from pedcc.imaging.overlay import overlaid
from pedcc.schemas.predictions import Prediction


class Overlays:
    """Under `folder`, the files lie as they do under the folder that they share, so that equal names do not collide."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        self._folder = folder
        self._root = commonpath([file.parent.resolve() for file in files])
        self._decoder = Decoder()

    def write(self, file: Path, prediction: Prediction, suffix: str) -> None:
        if not (prediction.anomaly and prediction.anomaly.heatmap):
            raise Conflict(
                "Heat maps need an inspection collection that has been taught good parts. "
                "Name their label with: pedcc collections set NAME --normal LABEL"
            )
        with reading(file), file.open("rb") as opened:
            image = self._decoder.for_viewing(opened, prediction.region)
        target = self._folder / file.parent.resolve().relative_to(self._root) / f"{file.name}{suffix}{HEATMAP_ENDING}"
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            overlaid(image, prediction.anomaly.heatmap, prediction.anomaly.threshold).save(target, quality=90)
        except OSError as error:
            raise Invalid(f"Cannot write {target}: {error.strerror}.") from error
