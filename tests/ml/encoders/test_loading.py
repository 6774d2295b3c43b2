import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from pedcc.errors import Misconfigured
from pedcc.ml.encoders import once
from pedcc.ml.encoders.encoder import NoEncoder
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import ENCODERS
from tests.support.registry import together

FAST, ACCURATE = ENCODERS["fast"], ENCODERS["accurate"]


def test_a_failed_load_is_shared_and_tried_again_after_growing_pauses(tmp_path, monkeypatch):
    now, attempts = 0, []

    def load(*_):
        attempts.append(now)
        if now < 190:
            raise Misconfigured("no network")
        return NoEncoder(1)

    monkeypatch.setattr(once, "monotonic", lambda: now)
    monkeypatch.setattr(Encoders, "_load", load)
    encoders = Encoders(tmp_path, device="cpu")
    assert {str(outcome) for outcome in together(*[partial(encoders.get, FAST)] * 8)} == {"no network"}
    while (now := now + 1) < 195:
        with pytest.raises(Misconfigured, match="no network"):
            encoders.get(FAST)
    assert encoders.get(FAST) is encoders.get(FAST)
    assert attempts == [0, 5, 15, 35, 75, 135, 195]


def test_a_slow_load_holds_up_no_other_encoder(tmp_path, monkeypatch):
    started, finish = threading.Event(), threading.Event()

    def load(_, spec):
        if spec == ACCURATE:
            started.set()
            assert finish.wait(60)
        return NoEncoder(spec.size)

    monkeypatch.setattr(Encoders, "_load", load)
    encoders = Encoders(tmp_path, device="cpu")
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(encoders.get, ACCURATE)
        started.wait()
        assert encoders.get(FAST).concurrency == FAST.size
        encoders.check()
        finish.set()
    assert slow.result().concurrency == ACCURATE.size
