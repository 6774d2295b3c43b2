import io
import json
import os
import platform
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks.datasets import read
from pedcc.arrays import unit
from pedcc.errors import Misconfigured
from pedcc.imaging.decoder import Decoder
from pedcc.ml.encoders import compiler, engines, openvino_runtime
from pedcc.ml.encoders.agreement import agreement as compare
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.patches import Patchifier
from pedcc.ml.encoders.rotation import rotate
from pedcc.ml.encoders.spec import BALANCED, ENCODERS, Tuned, short_name, spec_from_json, spec_named, spec_to_json
from pedcc.ml.encoders.torch_runtime import TorchEncoder
from pedcc.ml.encoders.views import VIEWS, WHOLE
from pedcc.ml.encoders.weights import locate_weights
from pedcc.ml.onnx_setup import import_onnxruntime
from pedcc.registry.features import Encoding
from pedcc.settings import Settings
from tests.support.hub import write_model
from tests.support.pictures import KINDS, drawing
from tests.support.processes import eventually

DINOV2 = ENCODERS["dinov2"]
RELEASE_0_1 = json.loads(Path(__file__).with_name("release-0.1.json").read_text())


@pytest.fixture(params=[True, False], ids=["vnni", "avx2"])
def vnni(request, monkeypatch):
    """Each kind of int8, whatever this processor has."""
    monkeypatch.setattr(engines, "has_vnni", lambda: request.param)
    return request.param


def network(spec=BALANCED):
    return EncoderNetwork(spec, locate_weights(spec, None))


def pictures(size=224):
    return np.stack([np.asarray(drawing(kind).resize((size, size))) for kind in KINDS])


def through(reference, images, view, spec=BALANCED):
    parts = zip(*(Patchifier(spec).cut(image, view) for image in images), strict=True)
    return reference(*(torch.from_numpy(np.stack(part)) for part in parts))


def agreement(encoder, reference, spec=BALANCED):
    """The cosines [pictures, views]."""
    pixels = pictures(encoder.size)
    with ThreadPoolExecutor(6) as threads:
        features = np.array(list(threads.map(partial(every_view, encoder), pixels)))
    expected = np.stack([through(reference, pixels, view, spec) for view in VIEWS], axis=1)
    return np.sum(unit(features) * unit(expected), axis=-1)


@pytest.mark.parametrize("name", ["balanced", "fast", "accurate", "dinov2"])
def test_the_engine_agrees_with_pytorch_on_pictures_unlike_its_calibration(name, vnni):
    spec = ENCODERS[name]
    assert agreement(Encoders(Settings().cache_dir).get(spec), network(spec), spec).mean(axis=0).min() > 0.98


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Arm runs in float")
def test_a_processor_without_vnni_still_gets_int8(monkeypatch):
    monkeypatch.setattr(engines, "has_vnni", lambda: False)
    assert Encoders(Settings().cache_dir, device="cpu").get(BALANCED).description == "ONNX Runtime int8"


def test_onnx_runtime_is_told_to_send_nothing(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    import_onnxruntime()
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_the_batching_engine_gives_each_caller_its_own_features():
    encoder = TorchEncoder(network(), BALANCED, "cuda" if torch.cuda.is_available() else "cpu")
    assert agreement(encoder, network()).min() > 0.999
    with pytest.raises(TypeError):  # raised on the batching thread
        encoder.encode(pictures()[0].astype(object), WHOLE)
    assert encoder.encode(pictures()[0], WHOLE).shape == (768,)


def test_the_whole_images_class_token_is_timms():
    plain, pixels = network(), pictures()[:2]
    expected = plain.transformer((torch.from_numpy(pixels).permute(0, 3, 1, 2) - 127.5) / 127.5)
    assert torch.allclose(through(plain, pixels, WHOLE)[:, :384], torch.nn.functional.normalize(expected), atol=1e-5)


def test_an_image_gets_the_same_features_alone_and_in_a_crowd(vnni):
    encoder = Encoders(Settings().cache_dir, device="cpu", threads=2).get(ENCODERS["fast"])
    alone = [every_view(encoder, picture) for picture in pictures(encoder.size)]
    assert not encoder._for_crowds

    def crowd():
        with ThreadPoolExecutor(6) as threads:
            return list(threads.map(partial(every_view, encoder), pictures(encoder.size)))

    before = crowd()
    eventually(lambda: encoder._for_crowds)
    during = crowd()
    encoder.drop_crowd_models()
    for crowded in (before, during, crowd()):
        assert np.allclose(alone, crowded, atol=1e-4)  # float kernels sum in another order on more threads


@pytest.mark.parametrize("spec", [BALANCED, DINOV2], ids=short_name)
def test_rotation_changes_the_weights_and_not_the_features(spec):
    rotated, plain = network(spec), network(spec)
    rotate(rotated)
    assert not torch.allclose(rotated.patch_embed.places, plain.patch_embed.places, atol=0.01)
    assert torch.allclose(*(through(each, pictures()[:2], WHOLE, spec) for each in (rotated, plain)), atol=1e-4)


@pytest.mark.parametrize("name", RELEASE_0_1)
def test_an_encoder_that_release_0_1_stored_keeps_its_form_and_its_features(name):
    """The file holds what that release's own code gave: every 96th feature of each view."""
    then = RELEASE_0_1[name]
    spec = spec_from_json(then["stored"])
    assert spec_to_json(spec) == then["stored"]
    assert spec_to_json(spec_named(name)) == then["stored"] | {"named": True}
    assert Encoding.of(spec_to_json(spec_named(name)), None) == Encoding.of(then["stored"], None)
    assert (spec.fingerprint, short_name(spec)) == (then["fingerprint"], name)
    reference, pixels = network(spec), [np.asarray(drawing("disc", size=spec.size))]
    assert np.allclose([through(reference, pixels, view, spec)[0, ::96] for view in VIEWS], then["features"], atol=2e-5)


def test_dinov2_gives_the_class_token_of_timms_own_conversion():
    """The figures are from timm/vit_small_patch14_dinov2.lvd142m, run by timm."""
    token = through(network(DINOV2), [np.asarray(drawing("disc", size=224))], WHOLE, DINOV2)[0, :384:64]
    assert np.allclose(token, [-0.03669, 0.0403, 0.00091, -0.02125, 0.05435, 0.00171], atol=5e-5)


def test_a_cut_transformer_gives_the_class_token_after_that_block():
    spec, pixels = spec_named("dinov2:size=112,depth=4"), pictures(112)[:2]
    images = ((torch.from_numpy(pixels) / 255 - torch.tensor(spec.mean)) / torch.tensor(spec.std)).permute(0, 3, 1, 2)
    whole = network(replace(spec, depth=None)).transformer
    ((_, tokens),) = whole.forward_intermediates(images, [3], return_prefix_tokens=True, norm=True)[1]
    expected = torch.nn.functional.normalize(tokens[:, 0])
    assert torch.allclose(through(network(spec), pixels, WHOLE, spec)[:, :384], expected, atol=1e-5)


def test_dinov2s_engine_agrees_with_pytorch_on_real_photos(datasets, vnni):
    items = [*read(datasets / "grocery-train.zip")[::660], *read(datasets / "coffee.zip", "train")[::100]]
    pixels = [Decoder().decode(io.BytesIO(item.data), DINOV2.size) for item in items]
    encoder, reference = Encoders(Settings().cache_dir).get(DINOV2), network(DINOV2)
    expected = np.stack([through(reference, pixels, view, DINOV2) for view in VIEWS], axis=1)
    assert compare(np.stack([every_view(encoder, image) for image in pixels]), expected).is_enough


def test_errors_as_large_as_what_sets_the_images_apart_do_not_pass_for_agreement():
    own, errors = np.random.default_rng(0).normal(0, 0.05, (2, 8, 2, 64))
    assert compare(1 + own + errors, 1 + own).cosine > 0.99
    assert not compare(1 + own + errors, 1 + own).is_enough
    assert compare(1 + own + errors / 10, 1 + own).is_enough


def test_a_local_encoder_compiles_offline_and_a_model_that_disagrees_is_passed_over(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    write_model(tmp_path, "vit_tiny_patch16_224", 32)
    encoders = Encoders(tmp_path / "cache", folder=tmp_path, device="cpu")
    reference = EncoderNetwork(encoders.default, tmp_path / "model.safetensors")
    assert agreement(encoders.get(encoders.default), reference, encoders.default).min() > 0.98

    (int8,) = tmp_path.glob("cache/encoders/*/int8.xml")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")

    def warning():
        caplog.clear()
        encoder = engines.checked_encoder(int8.parent, encoders.default, threads=1)
        assert encoder.description == "OpenVINO float"
        return "".join(record.getMessage() for record in caplog.records if record.levelname == "WARNING")

    monkeypatch.setattr(engines, "has_vnni", lambda: False)
    int8.with_suffix(".onnx").write_text("damaged")
    assert "runs on OpenVINO float, which is slower: its int8 model does not run here" in warning()
    monkeypatch.setattr(engines, "has_vnni", lambda: True)
    int8.unlink()
    int8.write_text("damaged")
    assert "runs on OpenVINO float, which is slower: its int8 model does not run here" in warning()
    int8.with_suffix(".bin").unlink()  # the loaded encoder maps it, so it is not written in place
    openvino = openvino_runtime.import_openvino()
    sound = openvino.Core().read_model(int8.with_stem("float"))
    skewed = openvino.opset13.add(sound.get_result().input_value(0), np.float32(0.02))
    openvino.save_model(openvino.Model([skewed], sound.get_parameters()), int8)
    assert "which is slower: its int8 model agrees with PyTorch only to a cosine of 0.9" in warning()
    with pytest.raises(Misconfigured, match="PEDCC_ENCODER_DIR"):
        Encoders(tmp_path / "elsewhere", device="cpu").get(encoders.default)


def test_a_transformer_that_cannot_be_rotated_still_gets_its_float_model(tmp_path, monkeypatch):
    def refuse(network):
        raise AttributeError("a layer has no bias")

    monkeypatch.setattr(compiler, "rotate", refuse)
    spec = spec_named("balanced:size=32,depth=1")
    compiler.compile_encoder(spec, locate_weights(spec, None), tmp_path)
    assert not list(tmp_path.glob("int8.*"))
    assert engines.checked_encoder(tmp_path, spec, threads=1).description == "OpenVINO float"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Arm runs in float")
def test_a_tuned_encoder_gets_only_this_processors_int8_and_is_compiled_anew_for_another(tmp_path, monkeypatch):
    published = spec_named("balanced:size=32,depth=2")
    weights, spec = locate_weights(published, None), replace(published, tuned=Tuned("weights", "8"))
    monkeypatch.setattr(compiler, "load_network", lambda *_: network(published))
    monkeypatch.setattr(compiler, "_save", lambda make, path: path.touch())

    def compile_here(self, spec, folder):
        folder.mkdir()
        compiler.compile_encoder(spec, weights, folder)

    monkeypatch.setattr(Encoders, "_compile", compile_here)  # the compiler's own process would see the real processor
    for has_vnni, expected in ((False, "int8.onnx"), (True, "int8.xml")):
        monkeypatch.setattr(engines, "has_vnni", lambda: has_vnni)  # noqa: B023
        folder = Encoders(tmp_path, device="cpu").compiled(spec)
        assert {path.name for path in folder.glob("int8.*")} == {expected}


def test_openvino_is_told_to_send_nothing(monkeypatch):
    monkeypatch.delenv("OPENVINO_TELEMETRY_OPTOUT", raising=False)
    openvino_runtime.import_openvino()
    from openvino_telemetry import Telemetry

    assert Telemetry.opted_out_by_env()


@pytest.mark.parametrize(
    "change",
    [
        {"size": 160},
        {"mean": (0, 0, 0)},
        {"glance": (0.3, 0.05)},
        {"mean_patch_length": 0.3},
        {"depth": 8},
        {"pooling": "own"},
    ],
)
def test_whatever_shapes_the_features_changes_the_fingerprint(change):
    assert replace(BALANCED, **change).fingerprint != BALANCED.fingerprint
    assert replace(BALANCED, name="a copy").fingerprint == BALANCED.fingerprint
