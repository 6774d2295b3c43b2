"""The candidate for small defects: a learned pooling over a frozen encoder's patches."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pedcc.arrays import Floats, Pixels, shape_of
from pedcc.datasets.pack import Sample
from pedcc.ml import hyperparameters
from pedcc.ml.encoders.patch_encoder import PatchEncoder
from pedcc.ml.encoders.patch_network import PatchNetwork
from pedcc.ml.encoders.spec import INSPECTION, EncoderSpec, spec_to_json
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.tuning.pooling import gate_error, is_clear_gain, pooling_error, pooling_error_on, trained_pooling
from pedcc.ml.tuning.shapes import shaped, turns, usual_side
from pedcc.registry.rebuilding import Material
from pedcc.services.trainer.kept_images import from_store, require_all_read
from pedcc.services.trainer.training import step_progress
from pedcc.services.trainer.tuning.attempt import CHOOSING, READING, Attempt
from pedcc.services.trainer.tuning.split import evenly

_MOST_PATCH_BYTES = 800 * 2**20
_MEASURED, _LONGEST_MEASURED = 21, 2048  # photos whose shape is looked at, and their side
_AFTERWARDS_SECONDS = 45  # for training, compiling and comparing, beside encoding every image once more
_LEAST_ERROR = 0.02  # under this, a difference is luck


@dataclass(frozen=True)
class PoolingPlan:
    encoder: dict[str, Any]  # untuned
    proven: bool  # it was clearly better than the features as they are, in cross-validation
    held_out_error: float | None = None  # on the `contest_photos`, if there are any


def inspection_plan(attempt: Attempt, origin: EncoderSpec, sample: Sequence[Material]) -> PoolingPlan:
    """For an encoder that gives patches. One that was named keeps its size."""
    specs = [origin]
    if not origin.named and sample:
        shapes = _shapes(attempt, sample)
        shares = hyperparameters.POOLING_SIDES[attempt.asked.prefer]
        specs = [shaped(origin, shapes, share) for share in shares if share <= max(usual_side(shapes) / origin.size, 1)]
    labels = [photo.class_id for photo in sample]
    if len(set(labels)) < 2:
        return PoolingPlan(spec_to_json(specs[0]) or {}, False)
    best, (error, features) = specs[0], _tried(attempt, specs[0], sample)[:2]  # so that its patches are freed
    for spec in specs[1:]:
        if error > _LEAST_ERROR and is_clear_gain((other := _tried(attempt, spec, sample)[0]), error):
            best, error = spec, other
    return PoolingPlan(spec_to_json(best) or {}, error < gate_error(features, labels))


def plan_if_better(
    attempt: Attempt, sample: Sequence[Material], features: Floats, held_out: Sequence[Material]
) -> PoolingPlan | None:
    """For a collection with no `normal`, whose classes may be defects all the same. `features` are the best untuned."""
    labels = [photo.class_id for photo in sample]
    if (before := gate_error(features, labels)) <= _LEAST_ERROR:
        return None
    if usual_side(shapes := _shapes(attempt, sample)) < hyperparameters.POOLING_LEAST_SIDE:
        return None
    spec = shaped(INSPECTION, shapes, 1)
    error, _, patches = _tried(attempt, spec, sample)
    if not is_clear_gain(error, before):
        return None
    plan = PoolingPlan(spec_to_json(spec) or {}, True)
    if not held_out:
        return plan
    known = Embeddings(tuple(labels), patches)
    asked = Embeddings(tuple(photo.class_id for photo in held_out), _encoded(attempt, spec, held_out)[1])
    device = attempt.context.encoders.device
    return replace(plan, held_out_error=pooling_error_on(known, asked, device, lambda _: attempt.at(CHOOSING)()))


def train_pooling(attempt: Attempt, spec: EncoderSpec, photos: Sequence[Material]) -> tuple[bytes, list[Material]]:
    """The tuned encoder's file, and the images that it learned: near copies too, and turned while there is time."""
    encoder, backbone = _encoder(attempt, spec), PatchNetwork(spec, attempt.weights(spec))
    places = int(np.prod(shape_of(spec.input_size))) // spec.patch**2
    channels = backbone.backbone.transformer.embed_dim
    room = _MOST_PATCH_BYTES // (2 * places * channels)
    firsts, keys = {photo.image_id for photo in photos}, {(photo.copy_group, photo.class_id) for photo in photos}
    copies = [m for m in attempt.materials() if m.counts and m.folder and (m.copy_group, m.class_id) in keys]
    chosen = evenly(sorted(copies, key=lambda material: material.image_id not in firsts), room)

    ways = turns(spec)[: room // len(chosen)]
    patches, done = np.empty((len(ways), len(chosen), places, channels), np.float16), 0
    for turn in ways:
        started = time.monotonic()
        for row, (_, own) in enumerate(_each(attempt, encoder, chosen, READING, turn)):
            patches[done, row] = own
        done, seconds = done + 1, time.monotonic() - started
        if time.monotonic() + seconds * (1 + attempt.images / len(chosen)) + _AFTERWARDS_SECONDS > attempt.ends_at:
            break
    labels, groups = [m.class_id for m in chosen] * done, [str(m.copy_group) for m in chosen] * done
    rows, device = patches[:done].reshape(-1, places, channels), attempt.context.encoders.device
    backbone.pooling = trained_pooling(rows, labels, groups, device, lambda step: attempt.report(step_progress(step)))
    return backbone.to_bytes(), chosen


def _tried(attempt: Attempt, spec: EncoderSpec, sample: Sequence[Material]) -> tuple[float, Floats, Floats]:
    """The error of a pooling on it, its features as they are, and its patches."""
    features, patches = _encoded(attempt, spec, sample)
    labels, device = [photo.class_id for photo in sample], attempt.context.encoders.device
    return pooling_error(patches, labels, device, lambda _: attempt.at(CHOOSING)()), features, patches


def _encoded(attempt: Attempt, spec: EncoderSpec, photos: Sequence[Material]) -> tuple[Floats, Floats]:
    features, patches = zip(*_each(attempt, _encoder(attempt, spec), photos, CHOOSING, np.asarray), strict=True)
    return np.array(features), np.array(patches)


def _encoder(attempt: Attempt, spec: EncoderSpec) -> PatchEncoder:
    encoder = attempt.context.encoder(spec_to_json(spec), attempt.report)
    assert isinstance(encoder, PatchEncoder)
    return encoder


def _each(
    attempt: Attempt, encoder: PatchEncoder, chosen: Sequence[Material], stage: str, turn: Callable[[Pixels], Pixels]
) -> Iterator[tuple[Floats, Floats]]:
    """Each image's features, and its patches [places, C]."""
    files, samples = from_store(attempt.backend, attempt.batch(encoder, attempt.report), chosen)

    def encode(sample: Sample) -> tuple[Floats, Floats]:
        features, patches = encoder.with_patches(turn(files.decode(sample, encoder.size)))
        return features, patches.reshape(-1, patches.shape[2]).astype(np.float16)

    yield from (found for _, found in files.each(encode, samples, stage))
    require_all_read(files)


def _shapes(attempt: Attempt, sample: Sequence[Material]) -> list[tuple[int, int]]:
    batch = attempt.batch(attempt.context.encoders.get(None), attempt.report)
    files, samples = from_store(attempt.backend, batch, sample[:: 1 + len(sample) // _MEASURED])
    sizes = files.each(
        lambda one: files.decoder.upright(files.open(one), _LONGEST_MEASURED, None, files.region).size,
        samples,
        CHOOSING,
    )
    shapes = [(height, width) for _, (width, height) in sizes]
    require_all_read(files)
    return shapes
