"""Answer questions about images, on threads, from one snapshot a request."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from pedcc.datasets.limits import check_file_size
from pedcc.datasets.members import SentFile
from pedcc.errors import FILE_FAULTS, Damaged, Invalid, TooLarge, Unavailable
from pedcc.imaging.decoder import Decoder, to_jpeg
from pedcc.registry.catalogue import Version
from pedcc.schemas.predictions import NamedError, NamedPrediction, Prediction, PredictQuery
from pedcc.services.backend import Backend
from pedcc.services.last_known import LastKnown
from pedcc.services.metrics import Metrics
from pedcc.services.predict.model_cache import LoadedVersion, ModelCache
from pedcc.services.versions.answered import Answered, is_for_review
from pedcc.services.versions.model import ImageFile, Model
from pedcc.services.versions.snapshots import nothing_taught

_Answer = Callable[[SentFile, int], Prediction]  # for a file, and a position among the regions


class Predictor:
    """Use it from one event loop."""

    def __init__(
        self,
        backend: Backend,
        models: ModelCache,
        lookups: LastKnown,
        decoder: Decoder,
        metrics: Metrics,
        threads: int,
        keep: Callable[[Answered], None],
    ) -> None:
        self._backend = backend
        self._models = models
        self._lookups = lookups
        self._decoder = decoder
        self._metrics = metrics
        self._keep = keep
        self._width = threads
        self._threads = ThreadPoolExecutor(threads, "pedcc-predict")
        self.waiting = 0

    def check_room(self) -> None:
        """Asked before the body is read, so that overload is refused at no cost."""
        limit = self._backend.settings.max_waiting_predictions
        if self.waiting >= limit:
            raise Unavailable(f"{limit:,} predictions are already waiting (PEDCC_MAX_WAITING_PREDICTIONS).")

    async def predict(self, query: PredictQuery, file: SentFile, key_id: str) -> Prediction:
        if len(query.region) > 1:
            raise Invalid("Give one region. POST /predict/batch takes several.")
        return await self._with_one_version(query, key_id, lambda answer: self._on_a_thread(answer, file, 0))

    async def predict_batch(
        self, query: PredictQuery, files: Sequence[SentFile], key_id: str
    ) -> list[NamedPrediction | NamedError]:
        """For each file, in each region."""
        regions, limit = range(len(query.region) or 1), self._backend.settings.max_batch_files
        if len(files) * len(regions) > limit:
            raise TooLarge(f"The batch asks for more than {limit:,} answers (PEDCC_MAX_BATCH_FILES).")
        return await self._with_one_version(
            query, key_id, lambda answer: self._each(answer, list(product(files, regions)))
        )

    async def picture(self, file: SentFile) -> bytes:
        """A JPEG for a browser, which cannot show every format that is read."""

        def render() -> bytes:
            check_file_size(file.size, self._backend.settings.max_image_bytes)
            return to_jpeg(self._decoder.for_viewing(file.open()))

        return await asyncio.get_running_loop().run_in_executor(self._threads, render)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    async def _with_one_version[Result](
        self, query: PredictQuery, key_id: str, job: Callable[[_Answer], Awaitable[Result]]
    ) -> Result:
        """A request holds a place only once it has arrived whole, so slow senders keep nobody out."""
        self.check_room()
        self.waiting += 1
        try:
            while True:
                with self._metrics.stage("snapshot"):
                    loaded = await self._models.get(query.collection, await self._latest(query.collection))
                try:
                    return await job(self._answer(query, key_id, loaded))
                except Damaged:  # a network is read when it is first needed, and may have been purged since
                    if await self._latest(query.collection) == loaded.snapshot.version:
                        raise
        finally:
            self.waiting -= 1

    async def _latest(self, collection: str) -> Version:
        latest = self._backend.catalogue.latest
        version = await self._lookups.fresh_or_last(("version", collection), lambda: latest(collection))
        if version is None:
            raise nothing_taught(collection)
        return version

    def _answer(self, query: PredictQuery, key_id: str, loaded: LoadedVersion) -> _Answer:
        queries = [query.model_copy(update={"region": [region]}) for region in query.region] or [query]
        models = [Model(loaded.snapshot, loaded.encoder, one) for one in queries]
        version, described = loaded.snapshot.version, loaded.snapshot.description

        def answer(file: SentFile, region: int) -> Prediction:
            check_file_size(file.size, self._backend.settings.max_image_bytes)
            model, image = models[region], ImageFile(self._decoder, file.open)
            prediction = model.predict(image, self._metrics.stage)
            prediction.id = uuid.uuid4().hex
            if query.trial:
                return prediction
            self._metrics.count_prediction(query.collection, version, prediction)
            if is_for_review(prediction, described.review):
                seen = file.open().read(), model.pixels(image), *model.embedding(image), model.framing
                self._keep(Answered(version.collection_id, prediction, key_id, *seen, described.settings.region))
            return prediction

        return answer

    def _on_a_thread(self, answer: _Answer, file: SentFile, region: int) -> Awaitable[Prediction]:
        """Cancelled before a thread is free, it never runs."""
        return asyncio.get_running_loop().run_in_executor(self._threads, answer, file, region)

    async def _each(self, answer: _Answer, files: Sequence[tuple[SentFile, int]]) -> list[NamedPrediction | NamedError]:
        results: dict[int, NamedPrediction | NamedError] = {}
        remaining = enumerate(files)

        async def lane() -> None:
            for position, (file, region) in remaining:
                name = file.name.decode(errors="replace")
                try:
                    results[position] = NamedPrediction(
                        name=name, **vars(await self._on_a_thread(answer, file, region))
                    )
                except FILE_FAULTS as error:
                    results[position] = NamedError(name=name, error=str(error))

        # One image a lane at a time, so that other requests slip in between those of a long batch.
        try:
            async with asyncio.TaskGroup() as lanes:
                for _ in range(min(self._width, len(files))):
                    lanes.create_task(lane())
        except ExceptionGroup as faults:  # of the service, so the whole request fails
            raise faults.exceptions[0] from None
        return [results[position] for position in range(len(files))]
