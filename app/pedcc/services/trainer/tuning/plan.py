"""Choose what a tuning trains: an encoder, a pooling, or the encoder first and the pooling if that would do better."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.spec import BALANCED, ENCODERS, EncoderSpec, short_name, spec_to_json
from pedcc.ml.hyperparameters import POOLING_MOST_CLASSES
from pedcc.ml.tuning.search import Choice, Search
from pedcc.services.trainer.tuning.attempt import CHOOSING, Attempt
from pedcc.services.trainer.tuning.pooling import PoolingPlan, inspection_plan, plan_if_better
from pedcc.services.trainer.tuning.split import Split, contest_photos, search_sample

_FULL_SEARCH_SECONDS = 240  # a tuning with less time searches on fewer photos
_LEAST_SEARCH_SHARE = 0.25


@dataclass(frozen=True)
class EncoderPlan:
    encoder: dict[str, Any]  # untuned
    flips: dict[str, tuple[bool, ...]]  # by class id
    boost: float


@dataclass(frozen=True)
class Plan:
    photos: Split
    weights: EncoderPlan | None
    pooling: PoolingPlan | None
    warnings: list[str] = field(default_factory=list)


def plan_for(attempt: Attempt, origin: EncoderSpec, photos: Split) -> Plan:
    share = min(max(attempt.seconds / _FULL_SEARCH_SECONDS, _LEAST_SEARCH_SHARE), 1)
    sample, warnings, pooling = search_sample(photos.training, share), list[str](), None
    if origin.pooling == "patches":
        return Plan(photos, None, inspection_plan(attempt, origin, sample))
    labels, prefer = [photo.class_id for photo in sample], attempt.asked.prefer
    search = Search(labels, partial(attempt.pixels, sample, stage=CHOOSING), attempt.network, attempt.at(CHOOSING))
    if len(set(labels)) < 2:
        choice = Choice(origin, {})
    elif origin == BALANCED and not origin.named:
        choice = search.among([BALANCED, *(others := _other_backbones(attempt, warnings))], prefer)
        few = len({photo.class_id for photo in photos.training}) <= POOLING_MOST_CLASSES
        if others and few and prefer != "speed":
            pooling = plan_if_better(attempt, sample, choice.features, contest_photos(photos))
    elif prefer == "speed" and origin.pooling == "tokens":
        choice = search.among([origin], prefer)
    else:
        choice = search.as_it_is(origin)
    if pooling and pooling.held_out_error is None:
        return Plan(photos, None, pooling, warnings)
    return Plan(photos, EncoderPlan(spec_to_json(choice.spec) or {}, choice.flips, choice.boost), pooling, warnings)


def _other_backbones(attempt: Attempt, warnings: list[str]) -> list[EncoderSpec]:
    spec = ENCODERS["dinov2"]
    assert spec
    try:
        attempt.weights(spec, CHOOSING)
    except Misconfigured as error:
        warnings.append(f"The encoder {short_name(spec)} was not tried. {error}")
        return []
    return [spec]
