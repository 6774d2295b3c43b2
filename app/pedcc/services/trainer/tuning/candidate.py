"""Train what was planned, and store it. Each step's result is saved, so an attempt repeats little of the last."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from pedcc.ml.encoders.backbones import Network
from pedcc.ml.encoders.spec import EncoderSpec, Tuned, spec_from_json, spec_to_json
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.hyperparameters import POOLING_STEPS, SEARCH_PHOTOS, TUNING_BATCH, TUNING_EPOCHS, TUNING_LEAST_STEPS
from pedcc.ml.torch_setup import release_memory
from pedcc.ml.training.fitting import Step
from pedcc.ml.tuning.features import by_depth
from pedcc.ml.tuning.pooling import gate_error_on, is_clear_gain
from pedcc.ml.tuning.training import PHASE, Tuner
from pedcc.registry.leases import Outdated
from pedcc.registry.rebuilding import Material
from pedcc.registry.tuned_encoders import add_encoder
from pedcc.services.trainer.training import step_progress
from pedcc.services.trainer.tuning.attempt import READING, Attempt
from pedcc.services.trainer.tuning.plan import EncoderPlan, Plan, plan_for
from pedcc.services.trainer.tuning.pooling import train_pooling
from pedcc.services.trainer.tuning.split import Split, contest_photos, evenly
from pedcc.storage.files import save_artifact

_MOST_PIXEL_BYTES = 800 * 2**20
# The work after the training. Encoding an image takes a share of its time in a step.
_COMPILE_SECONDS, _ENCODING_SHARE, _EXPERT_SECONDS = 28, 0.33, 1
_LEAST_TRAINING_SHARE = 0.4  # of the time, however many images wait to be encoded
_LEAST_STEPS = 10
_OUTDONE = "outdone"  # the checkpoint that says so of the tuned encoder


@dataclass(frozen=True)
class Candidate:
    encoder: dict[str, Any]
    trained_on: int
    steps: int
    warnings: list[str]
    proven: bool = False  # see `PoolingPlan`


class Trained(NamedTuple):
    spec: EncoderSpec  # untuned
    file: bytes
    learned: list[Material]
    steps: int
    proven: bool = False


def tuned_candidate(attempt: Attempt, origin: EncoderSpec, photos: Split) -> Candidate:
    plan = attempt.once("plan", Plan, partial(plan_for, attempt, origin, photos))
    trained, lease, backend = train(attempt, plan), attempt.lease, attempt.backend
    artifact = save_artifact(backend.store, lease.task_id, lease.attempt, trained.file)
    tuned = spec_to_json(replace(trained.spec, tuned=Tuned(artifact, plan.photos.held_out_below)))
    assert tuned
    trained_on = [str(material.image_id) for material in trained.learned]
    try:
        add_encoder(backend.database, lease, tuned, spec_to_json(origin), trained_on, attempt.premise.purges)
    except Outdated:  # it may have learned an image that was purged meanwhile
        backend.store.delete(artifact)
        raise
    return Candidate(tuned, len(trained_on), trained.steps, plan.warnings, trained.proven)


def train(attempt: Attempt, plan: Plan) -> Trained:
    """A pooling serves several times slower than a tuned encoder, so it has to be clearly more accurate."""
    if plan.weights and not attempt.checkpoints.load(_OUTDONE):
        seconds_left = attempt.ends_at - time.monotonic()
        trained, network = _train_encoder(attempt, plan.weights, plan.photos.training)
        rival = plan.pooling.held_out_error if plan.pooling else None
        if rival is None or not is_clear_gain(rival, _error(attempt, trained, network, plan.photos)):
            return trained
        attempt.checkpoints.save(_OUTDONE, b"yes")
        attempt.ends_at = time.monotonic() + seconds_left  # the pooling still gets all its time
        del trained, network
        release_memory()
    assert plan.pooling
    spec = spec_from_json(plan.pooling.encoder)
    assert spec
    return Trained(spec, *train_pooling(attempt, spec, plan.photos.training), POOLING_STEPS, plan.pooling.proven)


def _train_encoder(attempt: Attempt, plan: EncoderPlan, photos: list[Material]) -> tuple[Trained, Network]:
    spec = spec_from_json(plan.encoder)
    assert spec
    photos, network = evenly(photos, _MOST_PIXEL_BYTES // (3 * spec.size**2)), attempt.network(spec)
    pixels, labels = attempt.pixels(photos, spec.size, READING), [photo.class_id for photo in photos]
    tuner = Tuner(network, spec, pixels, labels, plan.flips, plan.boost)
    if not attempt.checkpoints.load(PHASE):
        tuner.start(attempt.at("starting to tune"))
    steps, afterwards = attempt.once("steps", tuple[int, float], partial(_steps, attempt, tuner, len(labels)))

    def on_step(step: Step) -> None:
        attempt.ends_at = time.monotonic() + step.seconds_left + afterwards
        attempt.report(step_progress(step))

    return Trained(spec, tuner.train(steps, on_step, attempt.checkpoints), photos, steps), network.eval()


def _error(attempt: Attempt, trained: Trained, network: Network, photos: Split) -> float:
    """Of the tuned encoder on the same photos as the pooling, and by the same measure."""

    def embedded(chosen: list[Material]) -> Embeddings:
        pixels = attempt.pixels(chosen, trained.spec.size, "comparing")
        features = by_depth(network, trained.spec, pixels, attempt.at("comparing"))[:, -1]
        return Embeddings(tuple(photo.class_id for photo in chosen), features)

    return gate_error_on(embedded(evenly(trained.learned, SEARCH_PHOTOS)), embedded(contest_photos(photos)))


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
