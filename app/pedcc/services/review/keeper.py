"""Store predictions for review on a thread of their own. What it cannot keep up with, or store, is dropped."""

import io
import logging
import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image

from pedcc.errors import Unavailable
from pedcc.imaging.decoder import THUMBNAIL_SIDE, Decoder, to_jpeg
from pedcc.imaging.regions import Region
from pedcc.ml.gate.near_copies import groups, sketch
from pedcc.registry.reviews import NewReview
from pedcc.schemas.common import WHOLE_IMAGE
from pedcc.schemas.reviews import ReviewedAnswer
from pedcc.services.backend import Backend
from pedcc.services.erasing import erase_reviewed
from pedcc.services.periodic import PeriodicJob
from pedcc.services.versions.answered import Answered
from pedcc.services.versions.image_sums import to_vector
from pedcc.storage.files import review_keys

log = logging.getLogger(__name__)

_MOST_WAITING_BYTES = 128 * 2**20
_ROUND_SECONDS = 0.5  # a round reads each collection's queue once, however many predictions wait
_CROP_SIDE, _CANVAS_SIDE = 1024, 4096


class Keeper:
    def __init__(self, backend: Backend, decoder: Decoder) -> None:
        self._backend, self._decoder = backend, decoder
        self._waiting: list[Answered] = []
        self._bytes = 0
        self._changing, self._storing = threading.Lock(), threading.Lock()
        self._job = PeriodicJob("review keeper", self.flush, _ROUND_SECONDS)

    def offer(self, answered: Answered) -> None:
        """It returns at once."""
        with self._changing:
            if self._bytes < _MOST_WAITING_BYTES:
                self._bytes += len(answered.file) + answered.pixels.nbytes
                self._waiting.append(answered)

    def flush(self) -> None:
        """Store what has been offered so far."""
        with self._storing:
            with self._changing:
                taken, self._waiting, self._bytes = self._waiting, [], 0
            alike = defaultdict[tuple[str, str], list[Answered]](list)
            for answered in taken:
                alike[answered.collection_id, answered.encoding].append(answered)
            for (collection_id, encoding), own in alike.items():
                try:
                    self._store(collection_id, encoding, own)
                except Unavailable as error:
                    log.warning("%d predictions could not be kept for review: %s", len(own), error)

    def close(self) -> None:
        self._job.stop(patience=1)

    def _store(self, collection_id: str, encoding: str, answers: Sequence[Answered]) -> None:
        backend, new = self._backend, self._rows(collection_id, encoding, answers)
        evicted = backend.reviews.add(collection_id, new)
        listed = backend.reviews.item_ids(collection_id, [row.id for row in new])
        unstored = {
            row.id: answered for row, answered in zip(new, answers, strict=True) if listed.get(row.id) == row.id
        }
        written = list(unstored)
        try:
            for item in written:
                for key, content in zip(review_keys(item), self._files(unstored[item]), strict=True):
                    with backend.store.writing(key) as file:
                        file.write(content)
                del unstored[item]
        finally:
            if unstored:
                backend.reviews.remove(unstored)
        # Review may have been turned off meanwhile.
        erase_reviewed(backend, [*evicted, *set(written).difference(backend.reviews.item_ids(collection_id, written))])

    def _rows(self, collection_id: str, encoding: str, answers: Sequence[Answered]) -> list[NewReview]:
        items = [item for item in self._backend.reviews.items(collection_id) if item["encoding"] == encoding]
        ids = [item["id"] for item in items] + [str(answered.prediction.id) for answered in answers]
        sketches = [item["sketch"] for item in items] + [sketch(answered.pixels) for answered in answers]
        vectors = [item["vector"] for item in items] + [to_vector(answered.features) for answered in answers]
        features = np.frombuffer(b"".join(vectors), "<f2").reshape(len(ids), 1, len(answers[0].features))
        rows = []
        for row, (answered, first) in enumerate(
            zip(answers, groups(sketches, features, len(items)), strict=True), len(items)
        ):
            answer = answered.prediction.model_dump(include=set(ReviewedAnswer.model_fields))
            marks = (sketches[row], vectors[row]) if first == row else (b"", b"")
            rows.append(NewReview(ids[row], ids[first], answer, answered.key_id, encoding, *marks))
        return rows

    def _files(self, answered: Answered) -> tuple[bytes, bytes]:
        """The image to teach, and a thumbnail of what was looked at."""
        thumbnail = to_jpeg(self._decoder.upright(io.BytesIO(answered.file), THUMBNAIL_SIDE, *answered.framing))
        if answered.framing.region == answered.own_region:
            return answered.file, thumbnail
        crop = self._decoder.upright(io.BytesIO(answered.file), _CROP_SIDE, *answered.framing)
        _placed(crop, answered.own_region or WHOLE_IMAGE).save(file := io.BytesIO(), "PNG")
        return file.getvalue(), thumbnail


def _placed(crop: Image.Image, region: Region) -> Image.Image:
    """On a blank image whose `region` it fills, since teaching takes the collection's region and not the request's."""
    x, y, width, height = region
    across, down = min(round(crop.width / width), _CANVAS_SIDE), min(round(crop.height / height), _CANVAS_SIDE)
    canvas = Image.new("RGB", (across, down), "white")
    canvas.paste(crop.resize((round(across * width), round(down * height))), (round(across * x), round(down * y)))
    return canvas
