"""What a trainer process works with: the stored upload, the encoder and the collection so far."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, TypeVar

import numpy as np

from pedcc.errors import FILE_FAULTS, PedccError
from pedcc.ml.arrays import Floats, Pixels
from pedcc.ml.batches.pack import Manifest, Sample, Skip, read_manifest
from pedcc.ml.batches.spans import open_span
from pedcc.ml.encoders.engine import Engine, every_view
from pedcc.ml.encoders.spec import spec_from_json, tolerance_of
from pedcc.ml.fan_out import PixelSource
from pedcc.ml.images import Decoder
from pedcc.ml.parallel import each_file
from pedcc.ml.pixel_range import Extent, PixelRange
from pedcc.ml.pooled import Pooled
from pedcc.ml.training.experts import Images
from pedcc.ml.views import VIEWS, WHOLE
from pedcc.registry.catalogue import Description, Version
from pedcc.registry.leases import Lease
from pedcc.schemas.tasks import Progress
from pedcc.services.answering import pixel_source
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.pool_cache import cached, load_snapshot
from pedcc.services.snapshots import Base, Snapshot, pool_experts
from pedcc.storage.files import upload_key

Tell = Callable[[Progress], None]
Result = TypeVar("Result")

_MOST_MEASURED = 200  # deep images, for their range


@dataclass(frozen=True)
class Batch:
    """A task's upload, open."""

    manifest: Manifest
    pack: IO[bytes]
    decoder: Decoder
    engine: Engine
    tolerance: float  # the encoder's, for glances
    tell: Tell
    pixel_range: PixelRange | None = None

    def open(self, sample: Sample) -> IO[bytes]:
        return open_span(self.pack.fileno(), sample.offset, sample.size)

    def pixels(self, sample: Sample) -> PixelSource:
        return pixel_source(self.decoder, partial(self.open, sample), self.pixel_range)

    def extents(self, samples: Sequence[Sample]) -> list[Extent]:
        """Of the deep images among these, or of an even sample of them."""
        checks = each_file(lambda sample: self.decoder.check(self.open(sample)), samples, 1)
        deep = [sample for sample, check in zip(samples, checks, strict=True) if check is True]
        measured = deep[:: 1 + len(deep) // _MOST_MEASURED]
        found = each_file(lambda sample: self.decoder.extent(self.open(sample)), measured, self.engine.concurrency)
        return [extent for extent in found if isinstance(extent, Extent)]

    def each(
        self, job: Callable[[Sample], Result], samples: Sequence[Sample], stage: str
    ) -> Iterator[tuple[Sample, Result]]:
        """Run `job` on threads. The samples that it cannot read join the manifest's skipped."""
        results = each_file(job, samples, self.engine.concurrency)
        for done, (sample, result) in enumerate(zip(samples, results, strict=True), start=1):
            if isinstance(result, FILE_FAULTS):
                self.manifest.skipped.append(Skip(sample.name, str(result)))
            elif isinstance(result, PedccError):
                raise result
            else:
                yield sample, result
            self.tell(Progress(stage=stage, done=done, total=len(samples)))

    def embed(
        self, samples: Sequence[Sample], size: int | None = None, mirror: bool = False
    ) -> tuple[list[Sample], Images]:
        """The readable samples, with their pixels too if given a `size`."""
        engine, count = self.engine, len(samples)
        features = np.empty((count, len(VIEWS), engine.dimension), dtype=np.float32)
        mirrored = np.empty((count, engine.dimension * mirror), dtype=np.float32)
        pixels = np.empty((count, size or 0, size or 0, 3), dtype=np.uint8)

        def read(sample: Sample) -> tuple[Floats, Floats | int, Pixels | int]:
            source = self.pixels(sample)
            image = source(engine.size)
            twin = engine.embed(image[:, ::-1], WHOLE) if mirror else 0
            return every_view(engine, image), twin, source(size) if size else 0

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


class Workbench:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.encoders = encoders_for(backend.settings, bulk=True)
        self._decoder = Decoder(backend.settings.max_image_pixels)
        self._last: Base | None = None

    @contextmanager
    def batch(self, lease: Lease, tell: Tell) -> Iterator[Batch]:
        with ThreadPoolExecutor(1) as thread:
            loading = thread.submit(self.encoders.engine, spec_from_json(lease.encoder))
            while wait([loading], timeout=1).not_done:  # a first download may be slow, and has its own timeouts
                tell(Progress(stage="loading the encoder", done=0, total=0))

        def on_bytes(done: int) -> None:
            tell(Progress(stage="fetching", done=done, total=0))

        with self.backend.store.reading(upload_key(lease.task_id), on_bytes) as pack:
            yield Batch(read_manifest(pack), pack, self._decoder, loading.result(), tolerance_of(lease.encoder), tell)

    def snapshot(self, version: Version) -> Snapshot:
        return load_snapshot(self.backend, version, self.backend.catalogue.describe(version), None)

    def pooled(self, version: Version, description: Description) -> Pooled | None:
        backend = self.backend
        self._last = pool_experts(
            description.experts, backend.artifact, self._last, partial(cached, backend, version, description)
        )
        return self._last.pooled if self._last else None
