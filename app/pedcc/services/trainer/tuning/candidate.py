"""Choose an encoder, train it, and store it. Each step's result is saved, so an attempt repeats little of the last."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.backbones import Network, load_network
from pedcc.ml.encoders.patch_network import PatchNetwork
from pedcc.ml.encoders.spec import BALANCED, ENCODERS, EncoderSpec, Tuned, short_name, spec_from_json, spec_to_json
from pedcc.ml.hyperparameters import (
    POOLING_MOST_CLASSES,
    POOLING_STEPS,
    TUNING_BATCH,
    TUNING_EPOCHS,
    TUNING_LEAST_STEPS,
)
from pedcc.ml.training.fitting import Step
from pedcc.ml.tuning.search import Choice, Search
from pedcc.ml.tuning.training import PHASE, Tuner
from pedcc.registry.leases import Outdated
from pedcc.registry.rebuilding import Material
from pedcc.registry.tuned_encoders import add_encoder
from pedcc.services.trainer.training import step_progress
from pedcc.services.trainer.tuning.attempt import CHOOSING, READING, Attempt
from pedcc.services.trainer.tuning.pooling import PoolingPlan, inspection_plan, plan_if_better, train_pooling
from pedcc.services.trainer.tuning.split import Split, evenly, search_sample
from pedcc.storage.files import save_artifact

_MOST_PIXEL_BYTES = 800 * 2**20
_FULL_SEARCH_SECONDS = 240  # a tuning with less time searches on fewer photos
_LEAST_SEARCH_SHARE = 0.25
# The work after the training. Encoding an image takes a share of its time in a step.
_COMPILE_SECONDS, _ENCODING_SHARE, _EXPERT_SECONDS = 28, 0.33, 1
_LEAST_TRAINING_SHARE = 0.4  # of the time, however many images wait to be encoded
_LEAST_STEPS = 10


@dataclass(frozen=True)
class Plan:
    encoder: dict[str, Any]  # untuned
    flips: dict[str, tuple[bool, ...]]  # by class id
    boost: float
    training: list[Material]
    held_out_below: str
    warnings: list[str]
    pooling: PoolingPlan | None = None  # if so, it is trained in place of the encoder


@dataclass(frozen=True)
class Candidate:
    encoder: dict[str, Any]
    trained_on: int
    steps: int
    warnings: list[str]
    proven: bool = False  # see `PoolingPlan`


def tuned_candidate(attempt: Attempt, origin: EncoderSpec, photos: Split) -> Candidate:
    plan = attempt.once("plan", Plan, partial(_plan, attempt, origin, photos))
    spec = spec_from_json(plan.encoder)
    assert spec
    if plan.pooling:
        (weights, learned), steps = train_pooling(attempt, spec, plan.training), POOLING_STEPS
    else:
        (weights, steps), learned = _train_encoder(attempt, spec, plan), plan.training
    lease, backend = attempt.lease, attempt.backend
    artifact = save_artifact(backend.store, lease.task_id, lease.attempt, weights)
    tuned = spec_to_json(replace(spec, tuned=Tuned(artifact, plan.held_out_below)))
    assert tuned
    trained_on = [str(material.image_id) for material in learned]
    try:
        add_encoder(backend.database, lease, tuned, spec_to_json(origin), trained_on, attempt.premise.purges)
    except Outdated:  # it may have learned an image that was purged meanwhile
        backend.store.delete(artifact)
        raise
    return Candidate(tuned, len(trained_on), steps, plan.warnings, bool(plan.pooling and plan.pooling.proven))


def _train_encoder(attempt: Attempt, spec: EncoderSpec, plan: Plan) -> tuple[bytes, int]:
    """Its file, and the steps that it took."""
    pixels, labels = attempt.pixels(plan.training, spec.size, READING), [m.class_id for m in plan.training]
    tuner = Tuner(_load(attempt, spec), spec, pixels, labels, plan.flips, plan.boost)
    if not attempt.checkpoints.load(PHASE):
        tuner.start(attempt.at("starting to tune"))
    steps, afterwards = attempt.once("steps", tuple[int, float], partial(_steps, attempt, tuner, len(labels)))

    def on_step(step: Step) -> None:
        attempt.ends_at = time.monotonic() + step.seconds_left + afterwards
        attempt.report(step_progress(step))

    return tuner.train(steps, on_step, attempt.checkpoints), steps


def _plan(attempt: Attempt, origin: EncoderSpec, photos: Split) -> Plan:
    share = min(max(attempt.seconds / _FULL_SEARCH_SECONDS, _LEAST_SEARCH_SHARE), 1)
    sample, warnings = search_sample(photos.training, share), list[str]()
    labels, prefer = [photo.class_id for photo in sample], attempt.asked.prefer

    def pooled(found: PoolingPlan) -> Plan:
        return Plan(found.encoder, {}, 1, photos.training, photos.held_out_below, warnings, found)

    search = Search(
        labels, partial(attempt.pixels, sample, stage=CHOOSING), partial(_load, attempt), attempt.at(CHOOSING)
    )
    if origin.pooling == "patches":
        return pooled(inspection_plan(attempt, origin, sample))
    if len(set(labels)) < 2:
        choice = Choice(origin, {})
    elif origin == BALANCED and not origin.named:
        choice = search.among([BALANCED, *(others := _other_backbones(attempt, warnings))], prefer)
        few = len({photo.class_id for photo in photos.training}) <= POOLING_MOST_CLASSES
        if others and few and prefer != "speed" and (found := plan_if_better(attempt, sample, choice.features)):
            return pooled(found)
    elif prefer == "speed" and origin.pooling == "tokens":
        choice = search.among([origin], prefer)
    else:
        choice = search.as_it_is(origin)
    training = evenly(photos.training, _MOST_PIXEL_BYTES // (3 * choice.spec.size**2))
    return Plan(spec_to_json(choice.spec) or {}, choice.flips, choice.boost, training, photos.held_out_below, warnings)


def _other_backbones(attempt: Attempt, warnings: list[str]) -> list[EncoderSpec]:
    spec = ENCODERS["dinov2"]
    assert spec
    try:
        attempt.weights(spec, CHOOSING)
    except Misconfigured as error:
        warnings.append(f"The encoder {short_name(spec)} was not tried. {error}")
        return []
    return [spec]


def _load(attempt: Attempt, spec: EncoderSpec) -> Network:
    network = load_network(spec, attempt.weights(spec))
    assert not isinstance(network, PatchNetwork)
    return network.to(attempt.context.encoders.device)


def _steps(attempt: Attempt, tuner: Tuner, photos: int) -> tuple[int, float]:
    """As many as there is time for, and the seconds of the work after them."""
    each = tuner.seconds_a_step(attempt.at("starting to tune"))
    afterwards: float = _COMPILE_SECONDS * (attempt.context.encoders.device == "cpu")
    afterwards += _ENCODING_SHARE * attempt.images * each / TUNING_BATCH + _EXPERT_SECONDS * len(
        attempt.described.experts
    )
    seconds = max(attempt.ends_at - time.monotonic() - afterwards, _LEAST_TRAINING_SHARE * attempt.seconds)
    epochs = TUNING_EPOCHS * (4 if attempt.asked.minutes else 1)
    return max(
        min(int(seconds / each), max(epochs * photos // TUNING_BATCH, TUNING_LEAST_STEPS)), _LEAST_STEPS
    ), afterwards
