"""The client's methods for predictions."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from os import PathLike

from pedcc.client import parts
from pedcc.client.base import BaseClient
from pedcc.client.parts import Part, Source
from pedcc.schemas.predictions import BatchResult, NamedError, NamedPrediction, Prediction, Scoring

_BATCH_FILES = 32
_BATCH_BYTES = 32 * 2**20
_BATCHES_IN_FLIGHT = 3  # one is uploaded while another is answered


class Predicting(BaseClient):
    def predict(
        self,
        image: Source,
        *,
        top_k: int = 1,
        classes: Sequence[str] = (),
        scoring: Scoring | None = None,
        heatmap: bool = False,
        region: Sequence[float] | None = None,
    ) -> Prediction:
        query = self._query(top_k, classes, scoring, heatmap, [] if region is None else [region])
        return Prediction.model_validate_json(self._ask("/predict", [parts.image_part("file", image)], query))

    def predict_many(
        self,
        images: Iterable[Source] | str | PathLike[str],
        *,
        top_k: int = 1,
        classes: Sequence[str] = (),
        scoring: Scoring | None = None,
        heatmap: bool = False,
        regions: Sequence[Sequence[float]] = (),
    ) -> Iterator[NamedPrediction | NamedError]:
        """Results in order, as they come: one for each image and region. A folder stands for every file under it."""
        in_flight: deque[Future[bytes]] = deque()
        query = self._query(top_k, classes, scoring, heatmap, regions)
        with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as threads:
            for batch in _batches(parts.image_parts([images] if isinstance(images, str | PathLike) else images)):
                in_flight.append(threads.submit(self._ask, "/predict/batch", batch, query))
                if len(in_flight) == _BATCHES_IN_FLIGHT:
                    yield from BatchResult.model_validate_json(in_flight.popleft().result()).results
            for answer in in_flight:
                yield from BatchResult.model_validate_json(answer.result()).results

    def _query(
        self,
        top_k: int,
        classes: Sequence[str],
        scoring: Scoring | None,
        heatmap: bool,
        regions: Sequence[Sequence[float]],
    ) -> dict[str, object]:
        asked = {"top_k": top_k, "classes": list(classes), "scoring": scoring, "heatmap": heatmap or None}
        return {"collection": self.collection, **asked, "region": [",".join(map(str, box)) for box in regions]}

    def _ask(self, path: str, body: list[Part], query: dict[str, object]) -> bytes:
        return self._connection.send(
            "POST", path, query, stream=lambda: parts.multipart(body), headers=parts.HEADERS, repeatable=True
        )


def _batches(files: Iterable[Part]) -> Iterator[list[Part]]:
    batch: list[Part] = []
    for file in files:
        batch.append(file)
        if len(batch) == _BATCH_FILES or sum(part.size for part in batch) > _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
