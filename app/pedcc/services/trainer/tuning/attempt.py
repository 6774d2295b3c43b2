"""What the steps of one attempt at a tuning share."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from pedcc.arrays import Pixels, Size, shape_of
from pedcc.datasets.pack import Manifest
from pedcc.ml.encoders.backbones import Network, load_network
from pedcc.ml.encoders.encoder import Encoder
from pedcc.ml.encoders.patch_network import PatchNetwork
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.hyperparameters import TUNING_MINUTES
from pedcc.registry.catalogue import Description, Version
from pedcc.registry.features import Encoding
from pedcc.registry.leases import Lease
from pedcc.registry.rebuilding import Material, Premise, materials
from pedcc.schemas.tasks import Progress, TuningRequest
from pedcc.services.trainer.batch import Batch, OnProgress
from pedcc.services.trainer.context import TrainerContext
from pedcc.services.trainer.kept_images import from_store, require_all_read
from pedcc.services.trainer.training import checkpoints_for

CHOOSING, READING = "choosing an encoder", "reading the images"
_LOOK_SECONDS = 0.25  # between two looks for a task to give way to


class Attempt:
    def __init__(self, context: TrainerContext, lease: Lease, version: Version, on_progress: OnProgress) -> None:
        self.context, self.backend, self.lease, self.version = context, context.backend, lease, version
        self.asked = lease.tune or TuningRequest()
        self.described: Description = self.backend.catalogue.describe(version)
        self.premise = Premise(self.described.encoding, self.described.purges)
        self.checkpoints = checkpoints_for(context, lease, self.premise)
        self.images = self.described.image_counts().total()
        usual = np.interp(self.images, list(TUNING_MINUTES), list(TUNING_MINUTES.values()))
        self.seconds = 60 * (self.asked.minutes or float(usual))
        self.ends_at = time.monotonic() + self.seconds  # as far as is known
        self._on_progress, self._looked = on_progress, 0.0

    def report(self, progress: Progress) -> None:
        """With the time left in all. Raises `Outdated` if another task is waiting."""
        now = time.monotonic()
        left = round(self.ends_at - now) if self.ends_at > now + 1 else None
        self._on_progress(progress.model_copy(update={"seconds_left": left}))
        if now > self._looked + _LOOK_SECONDS:
            self._looked = now
            self.backend.leases.give_way(self.lease)

    def at(self, stage: str) -> Callable[[], None]:
        return partial(self.report, Progress(stage=stage, done=0, total=0))

    def once[Result](self, step: str, kind: type[Result], work: Callable[[], Result]) -> Result:
        """An earlier attempt's result, if one got so far."""
        adapter = TypeAdapter(kind)
        if saved := self.checkpoints.load(step):
            return adapter.validate_json(saved)
        result = work()
        self.checkpoints.save(step, adapter.dump_json(result))
        return result

    def materials(self, encoding: Encoding | None = None) -> list[Material]:
        return materials(self.backend.database, self.version.collection_id, encoding or self.premise.encoding)

    def weights(self, spec: EncoderSpec, stage: str = "loading the encoder") -> Path:
        return self.context.patiently(partial(self.context.encoders.weights, spec), self.at(stage))

    def network(self, spec: EncoderSpec) -> Network:
        """With its published weights, on the device that trains."""
        network = load_network(spec, self.weights(spec))
        assert not isinstance(network, PatchNetwork)
        return network.to(self.context.encoders.device)

    def batch(self, encoder: Encoder, on_progress: OnProgress = lambda _: None) -> Batch:
        settings = self.described.settings
        return Batch(
            Manifest(), None, self.context.decoder, encoder, on_progress, settings.pixel_range, settings.region
        )

    def pixels(self, chosen: Sequence[Material], size: Size, stage: str) -> Pixels:
        files, samples = from_store(self.backend, self.batch(self.context.encoders.get(None), self.report), chosen)
        rows, pixels = (
            {sample: row for row, sample in enumerate(samples)},
            np.empty((len(samples), *shape_of(size), 3), "u1"),
        )
        for sample, image in files.each(partial(files.decode, size=size), samples, stage):
            pixels[rows[sample]] = image
        require_all_read(files)
        return pixels
