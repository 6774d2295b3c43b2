"""Use `pedcc.ml` directly, with no service: the same decoder, encoder and scorer."""

import copy
import hashlib
import io
import uuid
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.datasets import Item
from pedcc.arrays import Floats, Pixels
from pedcc.imaging.decoder import Decoder
from pedcc.locations import default_cache_dir
from pedcc.ml.answers import Answer
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.loading import RECIPE, Encoders
from pedcc.ml.encoders.spec import BALANCED, EncoderSpec
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.architectures import ARCHITECTURES
from pedcc.ml.experts.networks import Network
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.scorer import Scorer
from pedcc.ml.training.experts import Images, train_on
from pedcc.ml.training.recipes import Recipe
from pedcc.parallel import each_file
from tests.support.experts import train_expert


@cache
def encoders() -> Encoders:
    threadpool_limits(1, "blas")  # as in the service
    return Encoders(default_cache_dir(), bulk=True)


@cache
def _decoder() -> Decoder:
    return Decoder()


def pixels_of(item: Item, size: int) -> Pixels:
    return _decoder().decode(io.BytesIO(item.data), size)


def features_of(items: Sequence[Item], spec: EncoderSpec = BALANCED) -> Floats:
    """[N, views, D]. Kept on disk by content, since the encoder is most of every run."""
    folder = default_cache_dir() / "benchmark-features" / f"{spec.fingerprint}-{RECIPE}-{encoders().device}"
    folder.mkdir(parents=True, exist_ok=True)
    encoder = encoders().get(spec)

    def features(item: Item) -> Floats:
        path = folder / hashlib.sha256(item.data).hexdigest()
        if not path.exists():
            every_view(encoder, pixels_of(item, encoder.size)).tofile(fresh := folder / uuid.uuid4().hex)
            fresh.rename(path)
        return np.fromfile(path, dtype=np.float32).reshape(len(VIEWS), -1)

    return np.array(list(each_file(features, items, encoder.concurrency)), dtype=np.float32)


def images_of(items: Sequence[Item], architecture: str = "head", *, spec: EncoderSpec | None = BALANCED) -> Images:
    features = features_of(items, spec) if spec else np.empty((len(items), len(VIEWS), 0), dtype=np.float32)
    own = ARCHITECTURES.get(architecture)
    pixels = np.stack([pixels_of(item, own.size) for item in items]) if own else None
    return Images([item.label for item in items], features, pixels)


def answers(ensemble: Ensemble, items: Sequence[Item], spec: EncoderSpec = BALANCED, **asking: Any) -> list[Answer]:
    scorer = Scorer(ensemble, **asking)
    features = images_of(items, spec=spec if ensemble.gate else None).features
    return [
        scorer.answer(row, {size: pixels_of(item, size) for size in ensemble.pixel_sizes})
        for item, row in zip(items, features, strict=True)
    ]


def accuracy(ensemble: Ensemble, items: Sequence[Item], **asking: Any) -> float:
    return percent_right([answer.top[0].label for answer in answers(ensemble, items, **asking)], items)


def gate_accuracy(ensemble: Ensemble, items: Sequence[Item]) -> float:
    """With so much weight on the gate that no expert can outvote it. Glances are taken as usual."""
    alone = copy.copy(ensemble)
    alone.weight = 1e6
    return accuracy(alone, items)


def percent_right(labels: Sequence[str], items: Sequence[Item]) -> float:
    return 100 * float(np.mean([label == item.label for label, item in zip(labels, items, strict=True)]))


def calibration_error(found: Sequence[Answer], items: Sequence[Item]) -> float:
    """Expected calibration error, in 15 bins of equal width."""
    confidences = np.array([answer.top[0].confidence for answer in found])
    right = np.array([answer.top[0].label == item.label for answer, item in zip(found, items, strict=True)])
    return float(
        np.abs(np.bincount(np.minimum(15 * confidences, 14).astype(int), right - confidences)).sum() / len(right)
    )


def trained(items: Sequence[Item], spec: EncoderSpec = BALANCED) -> tuple[Images, Network]:
    images = images_of(items, spec=spec)
    return images, train_on(images).network


def pooled(tasks: Iterable[Sequence[Item]], spec: EncoderSpec = BALANCED, recipe: Recipe = Recipe()) -> Pooled:
    return with_heads((images_of(items, spec=spec) for items in tasks), recipe)


def with_heads(tasks: Iterable[Images], recipe: Recipe = Recipe()) -> Pooled:
    """One for each task."""
    experts = (train_expert(images, recipe, device=encoders().device)[0] for images in tasks)
    return Pooled.of((f"task {number}", expert) for number, expert in enumerate(experts))


def taught(tasks: Iterable[Sequence[Item]], spec: EncoderSpec = BALANCED, recipe: Recipe = Recipe()) -> Ensemble:
    return Ensemble(pooled(tasks, spec, recipe), spec.tolerance)
