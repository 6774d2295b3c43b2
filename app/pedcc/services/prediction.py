"""Answer questions about images, on threads, from one snapshot a request."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from pedcc.errors import Conflict, PedccError, Unavailable
from pedcc.ml.batches.limits import check_file_size
from pedcc.ml.images import Decoder
from pedcc.schemas.predictions import Candidate, NamedError, NamedPrediction, Prediction, PredictQuery
from pedcc.services.backend import Backend
from pedcc.services.intake import SentFile
from pedcc.services.last_known import LastKnown
from pedcc.services.metrics import Metrics
from pedcc.services.snapshots import Snapshot, Snapshots

Answerer = Callable[[SentFile], Prediction]


class Predictor:
    """Use it from one event loop."""

    def __init__(
        self,
        backend: Backend,
        snapshots: Snapshots,
        lookups: LastKnown,
        decoder: Decoder,
        metrics: Metrics,
        threads: int,
    ) -> None:
        self._backend = backend
        self._snapshots = snapshots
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

    async def _snapshot(self, collection: str) -> Snapshot:
        with self._metrics.stage("snapshot"):
            latest = self._backend.catalogue.latest
            version = await self._lookups.fresh_or_last(("version", collection), lambda: latest(collection))
            if version is None:
                raise Conflict(f"The collection {collection!r} has no expert yet. Teach it first with POST /tasks.")
            return self._snapshots.held(version) or await asyncio.to_thread(self._snapshots.load, version)

    async def _answerer(self, query: PredictQuery) -> Answerer:
        snapshot = await self._snapshot(query.collection)
        settings, stage = snapshot.description.settings, self._metrics.stage
        weight = settings["weight"] if (query.scoring or settings["scoring"]) == "gated" else 0
        among = snapshot.ensemble.subset(query.classes) if query.classes else None

        def answer(file: SentFile) -> Prediction:
            check_file_size(file.size, self._backend.settings.max_image_bytes)
            with stage("decode"):
                pixels = self._decoder.decode(file.open(), snapshot.engine.size)
            with stage("encode"):
                features = snapshot.engine.embed(pixels)
            with stage("score"):
                matches = snapshot.ensemble.rank(features, top_k=query.top_k, weight=weight, among=among)
            self._metrics.predictions.labels(query.collection).inc()
            return Prediction(
                **vars(matches[0]),
                version=snapshot.version.number,
                metadata=snapshot.description.metadata[matches[0].label],
                top=[Candidate(**vars(match)) for match in matches],
            )

        return answer
