"""Train one expert's network and store it. Tasks that learn and rebuilds both use this."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcc.arrays import Floats, Pixels
from pedcc.datasets.pack import Sample
from pedcc.errors import Invalid
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.experts.architectures import ARCHITECTURES
from pedcc.ml.experts.expert import network_to_bytes
from pedcc.ml.experts.networks import Network
from pedcc.ml.training.experts import Images, Trained, train_on
from pedcc.ml.training.fitting import Step
from pedcc.ml.training.recipes import Recipe
from pedcc.registry.leases import Lease
from pedcc.registry.publishing import NewNetwork
from pedcc.schemas.tasks import Progress
from pedcc.services.trainer.batch import Batch
from pedcc.services.trainer.context import TrainerContext
from pedcc.storage.files import StoredCheckpoints, save_artifact


def inputs_for(batch: Batch, recipe: Recipe, samples: Sequence[Sample], features: Floats) -> Images:
    """The features, with the pixels or the mirror images' features if the recipe needs them."""
    labels, own = [sample.label for sample in samples], ARCHITECTURES.get(recipe.architecture)
    if not (samples and (own or recipe.mirror)):
        return Images(labels, features)

    def read(sample: Sample) -> Floats | Pixels:
        pixels = batch.decode(sample, own.size if own else batch.encoder.size)
        return pixels if own else batch.encoder.encode(pixels[:, ::-1], WHOLE)

    found: NDArray[Any] = np.array([result for _, result in batch.each(read, samples, "embedding")])
    if len(found) < len(samples):
        raise Invalid("{!r} cannot be trained on. {}".format(*batch.manifest.skipped[-1]))
    return Images(labels, features, pixels=found) if own else Images(labels, features, mirrored=found)


def train(
    context: TrainerContext,
    batch: Batch,
    recipe: Recipe,
    images: Images,
    checkpoints: StoredCheckpoints,
    validation: Images | None = None,
) -> Trained:
    return train_on(
        images,
        recipe,
        validation=validation,
        device=context.encoders.device,
        on_step=lambda step: batch.on_progress(step_progress(step)),
        checkpoints=checkpoints,
    )


def checkpoints_for(context: TrainerContext, lease: Lease, identity: object) -> StoredCheckpoints:
    """`identity` must change with what is trained on."""
    backend = context.backend
    return StoredCheckpoints(backend.store, lease.task_id, repr(identity), backend.settings.checkpoint_seconds)


def store_network(
    context: TrainerContext, lease: Lease, recipe: Recipe, network: Network, labels: Mapping[str, str]
) -> tuple[NewNetwork, dict[str, int]]:
    """`labels` has those that it learned, by image id. Also return each image's output."""
    counts, data = Counter(labels.values()), network_to_bytes(network)
    outputs = {label: output for output, label in enumerate(sorted(counts))}
    settings: dict[str, Any] = asdict(recipe) | {"dimension": network.centres.shape[1]}
    stored = NewNetwork(
        architecture=network.architecture,
        artifact=save_artifact(context.backend.store, lease.task_id, lease.attempt, data),
        size=len(data),
        side=network.size,
        settings=settings | settings.pop("schedule"),
        trained=[counts[label] for label in outputs],
    )
    return stored, {image: outputs[label] for image, label in labels.items()}


def step_progress(step: Step) -> Progress:
    loss = float(step.loss)
    measures = {"loss": loss if np.isfinite(loss) else None, "seconds_left": round(step.seconds_left, 1)}
    return Progress(stage=step.phase, done=step.done, total=step.total, epoch=step.epoch, **measures)
