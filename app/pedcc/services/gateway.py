"""Everything behind the HTTP routes, built and torn down together."""

from contextlib import ExitStack

from threadpoolctl import threadpool_limits

from pedcc.ml.images import Decoder
from pedcc.services.access import Access
from pedcc.services.administration import Administration
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.chore import Chore
from pedcc.services.embedded import EmbeddedWorker
from pedcc.services.intake import Intake
from pedcc.services.last_known import LastKnown
from pedcc.services.metrics import Metrics
from pedcc.services.prediction import Predictor
from pedcc.services.serving import Serving
from pedcc.services.upkeep import Upkeep
from pedcc.services.watcher import TaskWatcher
from pedcc.settings import Settings


class Gateway:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        with ExitStack() as stack:
            self.backend = backend = Backend(settings)
            stack.callback(backend.database.close)
            self._lookups = lookups = LastKnown(settings.outage_seconds)
            stack.callback(lookups.close)
            self.access = Access(settings, backend.keys, lookups)
            self.metrics = Metrics(backend)

            self._encoders = encoders = encoders_for(settings)
            self.engine = encoders.engine(encoders.default)
            # NumPy's own threads would fight the encoder's, for work too small to gain from them.
            stack.enter_context(threadpool_limits(1, "blas"))
            decoder = Decoder(settings.max_image_pixels)
            serving = Serving(backend, encoders)
            stack.callback(serving.close)
            self.metrics.loaded.set_function(serving.__len__)
            eviction = Chore("eviction", serving.evict, settings.sweep_seconds)
            stack.callback(eviction.stop, patience=1)
            self.watcher = TaskWatcher(backend.tasks)
            self.administration = Administration(backend, serving, self.access, encoders.default)
            self.predictor = Predictor(backend, serving, lookups, decoder, self.metrics, self.engine.concurrency)
            stack.callback(self.predictor.close)
            self.metrics.waiting.set_function(lambda: self.predictor.waiting)

            if settings.broker_url:
                from pedcc.queue.broker import Broker

                offer = Broker(settings.broker_url.get_secret_value()).offer
            else:
                worker = EmbeddedWorker(backend)
                stack.callback(worker.stop)
                offer = worker.offer
            upkeep = Upkeep(backend, offer)
            stack.callback(upkeep.stop)
            self.intake = Intake(backend, decoder, encoders.default, upkeep.announce)
            self.close = stack.pop_all().close

    async def check_ready(self) -> None:
        """Ready for as long as predictions are answered, which outlasts a short database outage."""
        self._encoders.check()
        await self._lookups.fresh_or_last("ready", self.backend.catalogue.every_latest)
