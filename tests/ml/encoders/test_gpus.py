"""These need no GPU: a small program stands in for the probe, and the CPU for a card that fails."""

import sys

import numpy as np
import pytest
import torch

from pedcc.errors import Misconfigured, Unavailable
from pedcc.ml.encoders import gpus
from pedcc.ml.encoders.gpu_probe import exercise
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.spec import ENCODERS
from pedcc.ml.encoders.torch_runtime import TorchEncoder
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.encoders.weights import locate_weights
from pedcc_workers.devices import trainer_environments

GOOD, OLD, CRASHING = "pass", "sys.exit('no kernel image is available')", "os.kill(os.getpid(), 9)"


@pytest.fixture
def cards(monkeypatch):
    def install(*behaviours):
        program = f"import os, sys; print({len(behaviours)}, flush=True); exec({behaviours!r}[int(sys.argv[1])])"
        monkeypatch.setattr(gpus, "has_driver", lambda: True)
        monkeypatch.setattr(gpus, "PROBE", [sys.executable, "-c", program])

    return install


def test_auto_falls_back_to_the_cpu_and_says_why(cards, tmp_path, caplog):
    cards(OLD)
    assert Encoders(tmp_path).device == "cpu"
    assert "no kernel image" in caplog.text
    assert "the CPU does the work" in caplog.text
    assert trainer_environments("auto") == [{}]


def test_cuda_insists_and_says_why(cards, tmp_path, monkeypatch):
    cards(OLD)
    with pytest.raises(Misconfigured, match="GPU 0: no kernel image"):
        Encoders(tmp_path, device="cuda")
    monkeypatch.setattr(gpus, "has_driver", lambda: False)
    with pytest.raises(Misconfigured, match="No NVIDIA driver"):
        Encoders(tmp_path, device="cuda")


def test_unusable_cards_are_skipped(cards, tmp_path, monkeypatch):
    cards(OLD, GOOD, CRASHING, GOOD)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7,5,3,1")
    assert trainer_environments("cuda") == [{"CUDA_VISIBLE_DEVICES": "5"}, {"CUDA_VISIBLE_DEVICES": "1"}]
    assert Encoders(tmp_path).device == "cuda:1"
    assert Encoders(tmp_path, device="cpu").device == "cpu"


def test_a_card_that_hangs_is_unusable(cards, monkeypatch, caplog):
    cards("import signal; signal.pause()")
    monkeypatch.setattr(gpus, "PROBE_SECONDS", 0.2)
    assert list(gpus.usable_gpus("auto")) == []
    assert "no answer" in caplog.text


def test_the_real_probe_passes_sound_hardware_and_reports_none_in_one_line(monkeypatch):
    exercise(torch.device("cpu"))
    monkeypatch.setattr(gpus, "has_driver", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(Misconfigured, match=r"GPU 0: [^\n]*(NVIDIA|CUDA)[^\n]*$"):
        list(gpus.usable_gpus("cuda"))


def test_a_failed_gpu_stays_unavailable_and_a_full_one_recovers(tmp_path, monkeypatch):
    spec, faults = ENCODERS["fast"], []
    network = EncoderNetwork(spec, locate_weights(spec, None))

    def fail(*_):
        if faults:
            raise faults[0]

    network.register_forward_pre_hook(fail)
    monkeypatch.setattr(Encoders, "_load", lambda *_: TorchEncoder(network, spec, "cpu"))
    encoders, picture = Encoders(tmp_path, device="cpu"), np.zeros((spec.size, spec.size, 3), np.uint8)
    encoder = encoders.get(spec)
    assert not torch.backends.cuda.cudnn_sdp_enabled()

    faults[:] = [torch.OutOfMemoryError()]
    with pytest.raises(Unavailable, match="out of memory"):
        encoder.encode(picture, WHOLE)
    faults.clear()
    encoders.check()
    assert encoder.encode(picture, WHOLE).shape == (encoder.dimension,)

    faults[:] = [RuntimeError("CUDA error: unspecified launch failure")]
    with pytest.raises(Unavailable, match="launch failure"):
        encoder.encode(picture, WHOLE)
    faults.clear()
    with pytest.raises(Unavailable, match="must be restarted"):
        encoders.check()
