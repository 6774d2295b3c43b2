"""Everything behind the HTTP routes, built and torn down together."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from threadpoolctl import threadpool_limits

from pedcc.imaging.decoder import Decoder
from pedcc.memory import trim_heaps
from pedcc.ml.encoders.loading import Encoders
from pedcc.registry.announcements import LOOK_SECONDS
from pedcc.services.admin.cleanup import start_cleaning
from pedcc.services.admin.collections import CollectionAdmin
from pedcc.services.admin.contents import Contents
from pedcc.services.admin.exports import Exports
from pedcc.services.auth.access import Access
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.erasing import erase_local_copies
from pedcc.services.last_known import LastKnown
from pedcc.services.library.images import ImageLibrary
from pedcc.services.metrics import Metrics
from pedcc.services.periodic import PeriodicJob
from pedcc.services.predict.model_cache import ModelCache
from pedcc.services.predict.predictor import Predictor
from pedcc.services.predict.preloader import Preloader
from pedcc.services.review.keeper import Keeper
from pedcc.services.review.queue import ReviewQueue
from pedcc.services.tasks.dispatcher import Dispatcher
from pedcc.services.tasks.embedded import EmbeddedWorker
from pedcc.services.tasks.intake import Intake
from pedcc.services.tasks.retraining import Retraining
from pedcc.services.tasks.scheduler import TuningScheduler
from pedcc.services.tasks.tracking import TaskTracker
from pedcc.settings import Settings

_IDLE_ENCODER_SECONDS = 600  # long enough that a tuning which is undone soon finds its forerunner loaded


class Gateway:
    """Its public attributes are the services. A route calls one of them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        with ExitStack() as stack:
            self._backend = backend = Backend(settings)
            stack.callback(backend.database.close)
            self._lookups = lookups = LastKnown(settings.outage_seconds)
            stack.callback(lookups.close)
            self.scratch = backend.scratch
            self.access = Access(settings, backend.keys, lookups)
            self.metrics = Metrics(backend)

            self._encoders = encoders = encoders_for(settings, backend.tuned_files)
            self.encoder = encoders.get(encoders.default)
            # NumPy's own threads would fight the encoder's, for work too small to gain from them.
            stack.enter_context(threadpool_limits(1, "blas"))
            decoder = Decoder(settings.max_image_pixels)
            models = stack.enter_context(closing(ModelCache(backend, encoders)))
            preloader = stack.enter_context(closing(Preloader(backend.database, encoders)))
            stack.callback(PeriodicJob("preloader", preloader.look, LOOK_SECONDS).stop, patience=1)
            evict = partial(_evict, backend, models, encoders, preloader)
            stack.callback(PeriodicJob("eviction", evict, settings.sweep_seconds).stop, patience=1)
            keeper = stack.enter_context(closing(Keeper(backend, decoder)))
            self.predictor = Predictor(
                backend, models, lookups, decoder, self.metrics, self.encoder.concurrency, keeper.offer
            )
            stack.callback(self.predictor.close)
            self.metrics.loaded.set_function(models.__len__)
            self.metrics.waiting.set_function(lambda: self.predictor.waiting)

            dispatcher = Dispatcher(backend.leases, _workers(backend, stack), settings.sweep_seconds)
            stack.callback(dispatcher.stop)
            scheduler = TuningScheduler(backend, dispatcher)
            stack.callback(PeriodicJob("tuning scheduler", scheduler.look, settings.sweep_seconds).stop, patience=1)
            stack.callback(start_cleaning(backend).stop, patience=1)
            self.intake = Intake(backend, decoder, encoders.default, dispatcher)
            self.reviews = ReviewQueue(backend, keeper, self.intake)
            self.retraining = Retraining(backend, dispatcher)
            self.tasks = TaskTracker(backend.tasks)
            self.collections = CollectionAdmin(backend, self.access, encoders.default, dispatcher.dispatch)
            self.library = ImageLibrary(backend)
            self.exports = Exports(backend)
            self.contents = Contents(backend)
            self.close = stack.pop_all().close

    async def check_ready(self) -> None:
        """Ready for as long as predictions are answered, which outlasts a short database outage."""
        self._encoders.check()
        await self._lookups.fresh_or_last("ready", self._backend.catalogue.every_latest)


def _evict(backend: Backend, models: ModelCache, encoders: Encoders, preloader: Preloader) -> None:
    models.evict()
    encoders.release([*preloader.announced, *models.encoders_in_use()], _IDLE_ENCODER_SECONDS)
    erase_local_copies(backend)
    trim_heaps()


def _workers(backend: Backend, stack: ExitStack) -> Callable[[int], None]:
    """How to offer tasks: through the broker, or to a worker inside this process."""
    if url := backend.settings.broker_url:
        from pedcc.queue.broker import Broker

        return Broker(url.get_secret_value()).offer
    worker = EmbeddedWorker(backend)
    stack.callback(worker.stop)
    return worker.offer
