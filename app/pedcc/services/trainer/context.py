"""What a trainer process keeps from task to task: the encoders, and the sums of the last collection."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from pedcc.datasets.pack import read_manifest
from pedcc.imaging.decoder import Decoder
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.spec import spec_from_json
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


class TrainerContext:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.encoders = encoders_for(backend.settings, bulk=True)
        self.decoder = Decoder(backend.settings.max_image_pixels)
        self._last: dict[str, Sums] = {}  # by collection id

    def encoder(self, stored: Pin, on_progress: OnProgress) -> Encoder:
        with ThreadPoolExecutor(1) as thread:
            loading = thread.submit(self.encoders.get, spec_from_json(stored))
            while wait([loading], timeout=1).not_done:  # a first download may be slow, and has its own timeouts
                on_progress(Progress(stage="loading the encoder", done=0, total=0))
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
