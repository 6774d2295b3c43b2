import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

from pedcc.arrays import unit
from pedcc.errors import Invalid, Misconfigured
from pedcc.ml.encoders import openvino_runtime
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.patches import Patchifier
from pedcc.ml.encoders.rotation import rotate
from pedcc.ml.encoders.spec import BALANCED, ENCODERS, spec_named
from pedcc.ml.encoders.torch_runtime import TorchEncoder
from pedcc.ml.encoders.views import VIEWS, WHOLE
from pedcc.ml.encoders.weights import describe_folder, locate_weights
from pedcc.names import EncoderName
from pedcc.settings import Settings
from tests.support.pictures import KINDS, drawing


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


@pytest.mark.parametrize("name", ["balanced", "fast", "accurate"])
def test_the_engine_agrees_with_pytorch_on_pictures_unlike_its_calibration(name):
    spec = ENCODERS[name]
    assert agreement(Encoders(Settings().cache_dir).get(spec), network(spec), spec).mean(axis=0).min() > 0.98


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


def test_an_image_gets_the_same_features_alone_and_in_a_crowd():
    encoder = Encoders(Settings().cache_dir, device="cpu").get(ENCODERS["fast"])
    time.sleep(0.2)
    alone = [every_view(encoder, picture) for picture in pictures(encoder.size)]
    with ThreadPoolExecutor(6) as threads:
        crowded = list(threads.map(partial(every_view, encoder), pictures(encoder.size)))
    assert np.allclose(alone, crowded, atol=1e-4)  # float kernels sum in another order on more threads


def test_rotation_changes_the_weights_and_not_the_features():
    rotated, plain = network(), network()
    rotate(rotated)
    assert not torch.allclose(rotated.patch_embed.places, plain.patch_embed.places, atol=0.1)
    assert torch.allclose(*(through(each, pictures()[:2], WHOLE) for each in (rotated, plain)), atol=1e-4)


def write_config(folder, architecture, size):
    preprocessing = {"input_size": [3, size, size], "mean": [0.5] * 3, "std": [0.5] * 3}
    (folder / "config.json").write_text(json.dumps({"architecture": architecture, "pretrained_cfg": preprocessing}))


def test_a_local_copy_of_the_default_is_the_same_encoder(tmp_path):
    shutil.copy(locate_weights(BALANCED, None), tmp_path / "model.safetensors")
    write_config(tmp_path, "vit_small_patch16_224", 224)
    assert describe_folder(tmp_path) is BALANCED
    assert locate_weights(BALANCED, tmp_path) == tmp_path / "model.safetensors"


def test_a_local_encoder_compiles_offline_and_a_model_that_disagrees_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    torch.manual_seed(0)
    weights = timm.create_model("vit_tiny_patch16_224", img_size=32).state_dict()
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    write_config(tmp_path, "vit_tiny_patch16_224", 32)
    encoders = Encoders(tmp_path / "cache", folder=tmp_path, device="cpu")
    reference = EncoderNetwork(encoders.default, tmp_path / "model.safetensors")
    assert agreement(encoders.get(encoders.default), reference, encoders.default).min() > 0.98

    (int8,) = tmp_path.glob("cache/encoders/*/int8.bin")
    data = bytearray(int8.read_bytes())
    middle = slice(len(data) // 4, 3 * len(data) // 4)
    data[middle] = bytes(len(data[middle]))
    int8.write_bytes(data)
    assert openvino_runtime.checked_encoder(int8.parent, encoders.default, threads=1).description == "OpenVINO float"
    with pytest.raises(Misconfigured, match="PEDCC_ENCODER_DIR"):
        Encoders(tmp_path / "elsewhere", device="cpu").get(encoders.default)


def test_a_folder_without_an_encoder_is_named(tmp_path):
    with pytest.raises(Misconfigured, match=r"config\.json"):
        describe_folder(tmp_path)


def test_openvino_is_told_to_send_nothing(monkeypatch):
    monkeypatch.delenv("OPENVINO_TELEMETRY_OPTOUT", raising=False)
    openvino_runtime.import_openvino()
    from openvino_telemetry import Telemetry

    assert Telemetry.opted_out_by_env()


@pytest.mark.parametrize(
    "change", [{"size": 160}, {"mean": (0, 0, 0)}, {"glance": (0.3, 0.05)}, {"mean_patch_length": 0.3}]
)
def test_whatever_shapes_the_features_changes_the_fingerprint(change):
    assert replace(BALANCED, **change).fingerprint != BALANCED.fingerprint
    assert replace(BALANCED, name="a copy").fingerprint == BALANCED.fingerprint


def test_every_name_that_users_can_give_is_an_encoder():
    assert [spec_named(name) for name in get_args(EncoderName)] == list(ENCODERS.values())
    with pytest.raises(Invalid, match=r"no encoder 'quick'\. Choose one of 'fast'"):
        spec_named("quick")
