"""What a trainer process keeps from task to task: the encoders, and the sums of the last collection."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial

from pedcc.datasets.pack import read_manifest
from pedcc.imaging.decoder import Decoder
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.spec import EncoderSpec, spec_from_json
from pedcc.registry.catalogue import Description, Version
from pedcc.registry.editing import Pin
from pedcc.registry.leases import Lease
from pedcc.schemas.tasks import Progress
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.trainer.batch import Batch, OnProgress
from pedcc.services.versions.expert_sums import PooledExperts, old_experts, pool_experts
from pedcc.services.versions.image_sums import ImageSums, sum_images
from pedcc.services.versions.snapshots import Snapshot, Sums
from pedcc.services.versions.sums_cache import load_snapshot, starting_point
from pedcc.storage.files import upload_key

_LOADED_ENCODERS = 3  # beside the default


class TrainerContext:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.encoders = encoders_for(backend.settings, backend.tuned_files, bulk=True)
        self.decoder = Decoder(backend.settings.max_image_pixels)
        self._last: dict[str, Sums] = {}  # by collection id
        self._recent: list[EncoderSpec | None] = []

    def encoder(self, stored: Pin, on_progress: OnProgress) -> Encoder:
        spec = spec_from_json(stored)
        self._recent = [*(other for other in self._recent if other != spec), spec][-_LOADED_ENCODERS:]
        self.encoders.release(self._recent)
        loading = Progress(stage="loading the encoder", done=0, total=0)
        return self.patiently(partial(self.encoders.get, spec), partial(on_progress, loading))

    @staticmethod
    def patiently[Loaded](load: Callable[[], Loaded], on_tick: Callable[[], None]) -> Loaded:
        """For a download or a compilation, which may be slow. If `on_tick` raises, it goes on for the next attempt."""
        thread = ThreadPoolExecutor(1)
        loading = thread.submit(load)
        thread.shutdown(wait=False)
        while wait([loading], timeout=0.25).not_done:
            on_tick()
        return loading.result()

    @contextmanager
    def batch(self, lease: Lease, stored: Pin, on_progress: OnProgress) -> Iterator[Batch]:
        encoder = self.encoder(stored, on_progress)

        def on_bytes(done: int) -> None:
            on_progress(Progress(stage="fetching", done=done, total=0))

        with self.backend.store.reading(upload_key(lease.task_id), on_bytes) as pack:
            yield Batch(read_manifest(pack), pack, self.decoder, encoder, on_progress)

    def snapshot(self, version: Version) -> Snapshot:
        return load_snapshot(self.backend, version, self.backend.catalogue.describe(version), None)

    def sums(self, version: Version, now: Description, then: Description) -> tuple[ImageSums, PooledExperts | None]:
        """Of the images that the version holds `now`, and of the old experts as they will be `then`."""
        backend = self.backend
        base = starting_point(backend, version, then, self._last.get(version.collection_id, Sums()))
        images = sum_images(backend.database, version, now, base.images)
        experts = pool_experts(old_experts(then), backend.artifact, base.experts)
        self._last = {version.collection_id: Sums(images, experts)}
        return images, experts
