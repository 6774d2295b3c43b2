"""Answer questions about images, on threads, from one snapshot a request."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from pedcc.errors import PedccError, Unavailable
from pedcc.ml.batches.limits import check_file_size
from pedcc.ml.images import Decoder
from pedcc.schemas.predictions import NamedError, NamedPrediction, Prediction, PredictQuery
from pedcc.services.answering import Answerer, pixel_source
from pedcc.services.backend import Backend
from pedcc.services.intake import SentFile
from pedcc.services.last_known import LastKnown
from pedcc.services.metrics import Metrics
from pedcc.services.serving import Served, Serving
from pedcc.services.snapshots import nothing_taught


class Predictor:
    """Use it from one event loop."""

    def __init__(
        self,
        backend: Backend,
        serving: Serving,
        lookups: LastKnown,
        decoder: Decoder,
        metrics: Metrics,
        threads: int,
    ) -> None:
        self._backend = backend
        self._serving = serving
        self._lookups = lookups
        self._decoder = decoder
        self._metrics = metrics
        self._width = threads
        self._threads = ThreadPoolExecutor(threads, "pedcc-predict")
        self.waiting = 0

    @contextmanager
    def place_in_queue(self) -> Iterator[None]:
        """Taken before the body is read, so that overload is refused at no cost."""
        limit = self._backend.settings.max_waiting_predictions
        if self.waiting >= limit:
            raise Unavailable(f"{limit:,} predictions are already waiting (PEDCC_MAX_WAITING_PREDICTIONS).")
        self.waiting += 1
        try:
            yield
        finally:
            self.waiting -= 1

    async def predict(self, query: PredictQuery, file: SentFile) -> Prediction:
        return await asyncio.get_running_loop().run_in_executor(self._threads, await self._answerer(query), file)

    async def predict_batch(self, query: PredictQuery, files: Sequence[SentFile]) -> list[NamedPrediction | NamedError]:
        answer = await self._answerer(query)
        results: dict[int, NamedPrediction | NamedError] = {}
        remaining = enumerate(files)

        def named(file: SentFile) -> NamedPrediction | NamedError:
            name = file.name.decode(errors="replace")
            try:
                return NamedPrediction(name=name, **vars(answer(file)))
            except PedccError as error:
                return NamedError(name=name, error=str(error))

        async def lane() -> None:
            for position, file in remaining:
                results[position] = await asyncio.get_running_loop().run_in_executor(self._threads, named, file)

        # One image a lane at a time, so that other requests slip in between those of a long batch.
        async with asyncio.TaskGroup() as lanes:
            for _ in range(min(self._width, len(files))):
                lanes.create_task(lane())
        return [results[position] for position in range(len(files))]

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    async def _served(self, collection: str) -> Served:
        with self._metrics.stage("snapshot"):
            latest = self._backend.catalogue.latest
            version = await self._lookups.fresh_or_last(("version", collection), lambda: latest(collection))
            if version is None:
                self._serving.forget(collection)
                raise nothing_taught(collection)
            return self._serving.held(collection, version) or await asyncio.to_thread(
                self._serving.load, collection, version
            )

    async def _answerer(self, query: PredictQuery) -> Callable[[SentFile], Prediction]:
        snapshot, engine = await self._served(query.collection)
        answerer = Answerer(snapshot, query)

        def answer(file: SentFile) -> Prediction:
            check_file_size(file.size, self._backend.settings.max_image_bytes)
            prediction = answerer.from_pixels(engine, pixel_source(self._decoder, file.open), self._metrics.stage)
            self._metrics.predictions.labels(query.collection, str(bool(prediction.unknown)).lower()).inc()
            return prediction

        return answer
