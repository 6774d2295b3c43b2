"""A task's upload, open: read, decode and encode its images."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import numpy as np

from pedcc.arrays import Floats, Pixels, Size, shape_of
from pedcc.datasets.pack import Manifest, Sample, Skip
from pedcc.datasets.spans import open_span
from pedcc.errors import FILE_FAULTS, PedccError
from pedcc.imaging.decoder import Decoder
from pedcc.imaging.pixel_range import Extent, PixelRange
from pedcc.imaging.regions import Region
from pedcc.ml.encoders.encoder import Encoder, every_view
from pedcc.ml.encoders.patch_encoder import PatchEncoder
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.gate.near_copies import sketch
from pedcc.ml.inspection.patches import patches_to_bytes
from pedcc.parallel import each_file
from pedcc.schemas.tasks import Progress
from pedcc.services.versions.model import ImageFile

OnProgress = Callable[[Progress], None]

_MOST_MEASURED = 200  # deep images, for their range
_LEAST_FOR_THUMBNAILS = 160  # pixels a side. A JPEG is decoded only as finely as is asked for


class Encoded(NamedTuple):
    features: Floats | None  # [views, D]
    sketch: bytes
    deep: bool
    thumbnail: bytes | None
    patches: bytes | None = None


@dataclass(frozen=True)
class Batch:
    manifest: Manifest
    pack: IO[bytes] | None
    decoder: Decoder
    encoder: Encoder
    on_progress: OnProgress
    pixel_range: PixelRange | None = None
    region: Region | None = None
    elsewhere: Mapping[Sample, Callable[[], bytes]] = field(default_factory=dict)  # the files that the pack lacks

    def open(self, sample: Sample) -> IO[bytes]:
        if sample in self.elsewhere:
            return io.BytesIO(self.elsewhere[sample]())
        assert self.pack
        return open_span(self.pack.fileno(), sample.offset, sample.size)

    def read(self, sample: Sample) -> bytes:
        return self.open(sample).read()

    def image(self, sample: Sample) -> ImageFile:
        return ImageFile(self.decoder, lambda: self.open(sample))

    def decode(self, sample: Sample, size: Size) -> Pixels:
        return self.decoder.decode(self.open(sample), size, self.pixel_range, self.region)

    def encode(self, sample: Sample, *, features: bool = True, thumbnail: bool = False) -> Encoded:
        size, small, deep = self.encoder.size, None, self.decoder.check(self.open(sample))
        large = max(shape_of(size)) >= _LEAST_FOR_THUMBNAILS
        if thumbnail:
            least = size if large else _LEAST_FOR_THUMBNAILS
            pixels, small = self.decoder.decode_with_thumbnail(self.open(sample), least, self.pixel_range, self.region)
        if not (thumbnail and large):
            pixels = self.decode(sample, size)
        if features and isinstance(self.encoder, PatchEncoder):
            whole, patches = self.encoder.with_patches(pixels)
            return Encoded(np.stack([whole] * len(VIEWS)), sketch(pixels), deep, small, patches_to_bytes(patches))
        return Encoded(every_view(self.encoder, pixels) if features else None, sketch(pixels), deep, small)

    def extents(self, samples: Sequence[Sample]) -> list[Extent]:
        """Of the deep images among these, or of an even sample of them."""
        checks = each_file(lambda sample: self.decoder.check(self.open(sample)), samples, 1)
        deep = [sample for sample, check in zip(samples, checks, strict=True) if check is True]
        measured = deep[:: 1 + len(deep) // _MOST_MEASURED]
        found = each_file(lambda sample: self.decoder.extent(self.open(sample)), measured, self.encoder.concurrency)
        return [extent for extent in found if isinstance(extent, Extent)]

    def each[Result](
        self, job: Callable[[Sample], Result], samples: Sequence[Sample], stage: str, threads: int | None = None
    ) -> Iterator[tuple[Sample, Result]]:
        """Run `job` on threads. The samples that it cannot read join the manifest's skipped."""
        results = each_file(job, samples, threads or self.encoder.concurrency)
        for done, (sample, result) in enumerate(zip(samples, results, strict=True), start=1):
            if isinstance(result, FILE_FAULTS):
                self.manifest.skipped.append(Skip(sample.name, str(result)))
            elif isinstance(result, PedccError):
                raise result
            else:
                yield sample, result
            self.on_progress(Progress(stage=stage, done=done, total=len(samples)))

    def nothing_usable(self) -> str:
        first = "".join(f" The first, {name!r}: {reason}" for name, reason in self.manifest.skipped[:1])
        return f"No image can be used; `skipped` gives each reason.{first}"
