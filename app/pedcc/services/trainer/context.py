"""What a trainer process works with: the stored upload, the encoder and the collection so far."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TypeVar

import numpy as np

from pedcc.arrays import Floats, Pixels
from pedcc.datasets.pack import Manifest, Sample, Skip, read_manifest
from pedcc.datasets.spans import open_span
from pedcc.errors import FILE_FAULTS, PedccError
from pedcc.imaging.decoder import Decoder
from pedcc.imaging.pixel_range import Extent, PixelRange
from pedcc.ml.encoders.encoder import Encoder, every_view
from pedcc.ml.encoders.spec import spec_from_json, tolerance_of
from pedcc.ml.encoders.views import VIEWS, WHOLE
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.training.experts import Images
from pedcc.parallel import each_file
from pedcc.registry.catalogue import Description, Version
from pedcc.registry.leases import Lease
from pedcc.schemas.tasks import Progress
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.versions.model import ImageFile
from pedcc.services.versions.snapshots import PooledExperts, Snapshot, pool_experts
from pedcc.services.versions.sums_cache import load_snapshot, starting_point
from pedcc.storage.files import upload_key

OnProgress = Callable[[Progress], None]
Result = TypeVar("Result")

_MOST_MEASURED = 200  # deep images, for their range


@dataclass(frozen=True)
class Batch:
    """A task's upload, open."""

    manifest: Manifest
    pack: IO[bytes]
    decoder: Decoder
    encoder: Encoder
    tolerance: float  # the encoder's, for glances
    on_progress: OnProgress
    pixel_range: PixelRange | None = None

    def open(self, sample: Sample) -> IO[bytes]:
        return open_span(self.pack.fileno(), sample.offset, sample.size)

    def image(self, sample: Sample) -> ImageFile:
        return ImageFile(self.decoder, partial(self.open, sample))

    def extents(self, samples: Sequence[Sample]) -> list[Extent]:
        """Of the deep images among these, or of an even sample of them."""
        checks = each_file(lambda sample: self.decoder.check(self.open(sample)), samples, 1)
        deep = [sample for sample, check in zip(samples, checks, strict=True) if check is True]
        measured = deep[:: 1 + len(deep) // _MOST_MEASURED]
        found = each_file(lambda sample: self.decoder.extent(self.open(sample)), measured, self.encoder.concurrency)
        return [extent for extent in found if isinstance(extent, Extent)]

    def each(
        self, job: Callable[[Sample], Result], samples: Sequence[Sample], stage: str
    ) -> Iterator[tuple[Sample, Result]]:
        """Run `job` on threads. The samples that it cannot read join the manifest's skipped."""
        results = each_file(job, samples, self.encoder.concurrency)
        for done, (sample, result) in enumerate(zip(samples, results, strict=True), start=1):
            if isinstance(result, FILE_FAULTS):
                self.manifest.skipped.append(Skip(sample.name, str(result)))
            elif isinstance(result, PedccError):
                raise result
            else:
                yield sample, result
            self.on_progress(Progress(stage=stage, done=done, total=len(samples)))

    def encode(
        self, samples: Sequence[Sample], size: int | None = None, mirror: bool = False
    ) -> tuple[list[Sample], Images]:
        """The readable samples, with their pixels too if given a `size`."""
        encoder, count = self.encoder, len(samples)
        features = np.empty((count, len(VIEWS), encoder.dimension), dtype=np.float32)
        mirrored = np.empty((count, encoder.dimension * mirror), dtype=np.float32)
        pixels = np.empty((count, size or 0, size or 0, 3), dtype=np.uint8)

        def read(sample: Sample) -> tuple[Floats, Floats | int, Pixels | int]:
            source = partial(self.image(sample).decode, pixel_range=self.pixel_range)
            image = source(encoder.size)
            twin = encoder.encode(image[:, ::-1], WHOLE) if mirror else 0
            return every_view(encoder, image), twin, source(size) if size else 0

        readable: list[Sample] = []
        for row, (sample, result) in enumerate(self.each(read, samples, "embedding")):
            features[row], mirrored[row], pixels[row] = result
            readable.append(sample)
        kept = slice(len(readable))
        labels = [sample.label for sample in readable]
        return readable, Images(
            labels, features[kept], pixels[kept] if size else None, mirrored[kept] if mirror else None
        )

    def nothing_usable(self) -> str:
        first = "".join(f" The first, {name!r}: {reason}" for name, reason in self.manifest.skipped[:1])
        return f"No image can be used; `skipped` gives each reason.{first}"


class TrainerContext:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.encoders = encoders_for(backend.settings, bulk=True)
        self._decoder = Decoder(backend.settings.max_image_pixels)
        self._last: PooledExperts | None = None

    def encoder(self, stored: dict[str, Any] | None, on_progress: OnProgress) -> Encoder:
        with ThreadPoolExecutor(1) as thread:
            loading = thread.submit(self.encoders.get, spec_from_json(stored))
            while wait([loading], timeout=1).not_done:  # a first download may be slow, and has its own timeouts
                on_progress(Progress(stage="loading the encoder", done=0, total=0))
        return loading.result()

    @contextmanager
    def batch(self, lease: Lease, on_progress: OnProgress) -> Iterator[Batch]:
        encoder = self.encoder(lease.encoder, on_progress)

        def on_bytes(done: int) -> None:
            on_progress(Progress(stage="fetching", done=done, total=0))

        with self.backend.store.reading(upload_key(lease.task_id), on_bytes) as pack:
            yield Batch(read_manifest(pack), pack, self._decoder, encoder, tolerance_of(lease.encoder), on_progress)

    def snapshot(self, version: Version) -> Snapshot:
        return load_snapshot(self.backend, version, self.backend.catalogue.describe(version), None)

    def pooled(self, version: Version, description: Description) -> Pooled | None:
        base = starting_point(self.backend, version, description, self._last)
        self._last = pool_experts(description.experts, self.backend.artifact, base)
        return self._last.pooled if self._last else None
