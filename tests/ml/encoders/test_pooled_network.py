import shutil

import numpy as np
import pytest
import torch

from pedcc.errors import Misconfigured
from pedcc.ml.encoders import compiler
from pedcc.ml.encoders.backbones import load_network
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import spec_named, spec_to_json, tolerance_of
from pedcc.ml.encoders.torch_runtime import TorchEncoder
from tests.support.hub import write_config, write_model
from tests.support.pictures import drawing

PIXELS = np.asarray(drawing("disc", size=64))


def timms_features(model):
    model.reset_classifier(0)
    images = (torch.tensor(PIXELS).permute(2, 0, 1)[None] / 255 - 0.5) / 0.25
    return torch.nn.functional.normalize(model(images))[0].numpy()


@pytest.mark.parametrize("architecture", ["test_resnet", "test_convnext", "test_vit3"])
def test_any_model_gives_timms_features_for_both_views_in_one_pass(architecture, tmp_path):
    model = write_model(tmp_path, architecture, 64)
    spec = spec_named("local", tmp_path)
    network, passes = load_network(spec, tmp_path / "model.safetensors"), []
    network.register_forward_hook(lambda *_: passes.append(1))
    features = every_view(TorchEncoder(network, spec, "cpu"), PIXELS)
    assert np.allclose(features, [timms_features(model)] * 2, atol=1e-5)
    assert len(passes) == 1
    assert tolerance_of(spec_to_json(spec)) is None


@pytest.mark.parametrize(("held", "named"), [("resnet18", "resnet34"), ("resnet34", "resnet18")])
def test_weights_with_tensors_too_few_or_too_many_are_refused(held, named, tmp_path):
    write_model(tmp_path, held, 64)
    write_config(tmp_path, named, 64)
    with pytest.raises(Misconfigured, match=f"not those of a {named}"):
        load_network(spec_named("local", tmp_path), tmp_path / "model.safetensors")


def test_a_size_that_the_model_cannot_take_is_named(tmp_path):
    write_model(tmp_path, "test_convnext", 64)
    with pytest.raises(Misconfigured, match="cannot take images of 28 pixels"):
        load_network(spec_named("local:size=28", tmp_path), tmp_path / "model.safetensors")


def test_a_configuration_cannot_send_timm_elsewhere_and_the_caller_is_told_why(tmp_path):
    write_model(tmp_path / "other", "test_resnet", 64)
    shutil.copy(tmp_path / "other/model.safetensors", tmp_path)
    write_config(tmp_path, f"local-dir:{tmp_path / 'other'}", 64)
    encoders = Encoders(tmp_path / "cache", folder=tmp_path, device="cpu")
    with pytest.raises(Misconfigured, match=r"could not be compiled\. The installed timm has no model 'local-dir:"):
        encoders.get(encoders.default)


def test_a_model_that_openvino_cannot_convert_runs_on_pytorch_with_a_warning(tmp_path, monkeypatch, caplog):
    def compile_here(_, spec, folder):
        folder.mkdir()
        compiler.compile_encoder(spec, tmp_path / "model.safetensors", folder)

    def refuse(*_):
        raise RuntimeError("no such operation")

    model = write_model(tmp_path, "test_resnet", 64)
    monkeypatch.setattr(Encoders, "_compile", compile_here)
    monkeypatch.setattr(compiler, "_converted", refuse)
    encoders = Encoders(tmp_path / "cache", folder=tmp_path, device="cpu")
    assert np.allclose(every_view(encoders.get(encoders.default), PIXELS), timms_features(model), atol=1e-5)
    assert "no such operation" in caplog.text
    assert "The encoder local runs on PyTorch, which is slower: its float model could not be made." in caplog.text
