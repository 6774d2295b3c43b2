"""The choice between a tuned encoder and a pooling, on made-up errors in place of the trainings."""

import time
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter

from pedcc.ml.encoders.spec import BALANCED, INSPECTION, spec_to_json
from pedcc.services.trainer.tuning import candidate
from pedcc.services.trainer.tuning.plan import EncoderPlan, Plan
from pedcc.services.trainer.tuning.pooling import PoolingPlan
from pedcc.services.trainer.tuning.split import contest_photos, split
from tests.support.tuning import library


def plan_with(pooling_error):
    weights = EncoderPlan(spec_to_json(BALANCED), {"0": (True, False)}, 1)
    return Plan(split(library([99, 99]), None), weights, PoolingPlan(spec_to_json(INSPECTION), True, pooling_error))


def attempt_with(monkeypatch, tuned_error):
    saved = {}
    checkpoints = SimpleNamespace(load=saved.get, save=saved.__setitem__)
    attempt = SimpleNamespace(checkpoints=checkpoints, ends_at=time.monotonic() + 1000, trained=[])

    def train_encoder(attempt, plan, photos):
        attempt.trained.append("encoder")
        attempt.ends_at = time.monotonic()
        return candidate.Trained(BALANCED, b"encoder", photos, 1), None

    def train_pooling(attempt, spec, photos):
        attempt.trained.append("pooling")
        return b"pooling", photos

    monkeypatch.setattr(candidate, "_train_encoder", train_encoder)
    monkeypatch.setattr(candidate, "train_pooling", train_pooling)
    monkeypatch.setattr(candidate, "_error", lambda *_: tuned_error)
    return attempt


@pytest.mark.parametrize(("pooling_error", "tuned_error"), [(0.02, 0.01), (0.017, 0.02), (0, 0)])
def test_a_tuned_encoder_that_is_about_as_accurate_spares_the_slower_pooling(monkeypatch, pooling_error, tuned_error):
    attempt = attempt_with(monkeypatch, tuned_error)
    trained = candidate.train(attempt, plan_with(pooling_error))
    assert (trained.file, trained.proven, attempt.trained) == (b"encoder", False, ["encoder"])


def test_a_clearly_better_pooling_gets_its_time_and_a_later_attempt_goes_straight_to_it(monkeypatch):
    attempt = attempt_with(monkeypatch, 0.12)
    for _ in range(2):
        trained = candidate.train(attempt, plan_with(0.06))
        assert (trained.spec, trained.file, trained.proven) == (INSPECTION, b"pooling", True)
    assert attempt.trained == ["encoder", "pooling", "pooling"]
    assert attempt.ends_at > time.monotonic() + 500


@pytest.mark.parametrize(("sizes", "enough"), [([150, 150], True), ([125, 25], False), ([150, 150, 5], False)])
def test_a_rare_defect_is_not_left_to_a_few_held_out_photos(sizes, enough):
    assert bool(contest_photos(split(library(sizes), None))) == enough


def test_a_plan_comes_back_whole_from_its_checkpoint():
    adapter, plan = TypeAdapter(Plan), plan_with(0.1)
    restored = adapter.validate_json(adapter.dump_json(plan))
    assert (restored.photos, restored.weights.flips) == (plan.photos, plan.weights.flips)
    assert restored.pooling.held_out_error == 0.1
    assert restored.photos.held_out[0].class_id in "01"
