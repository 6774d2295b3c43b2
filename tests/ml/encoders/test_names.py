import json
import shutil
from dataclasses import replace
from functools import partial

import huggingface_hub
import pytest

from pedcc.errors import Invalid, Misconfigured, Unavailable
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import ENCODERS, short_name, spec_from_json, spec_named, spec_to_json
from pedcc.ml.encoders.weights import locate_weights
from tests.support.hub import COMMIT, Hub, write_config, write_model

CNN, VIT, ONE_SIZE = "timm/test_resnet.a", "timm/vit_tiny_patch16_224.a", "timm/test_vit3.a"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in (CNN, VIT, ONE_SIZE):
        write_model(folder / name, name.removeprefix("timm/").removesuffix(".a"), 64)
    return folder


@pytest.fixture
def hub(models, tmp_path, monkeypatch):
    with Hub(models) as hub:
        for function, more in (("hf_hub_download", {"endpoint": hub.url}), ("try_to_load_from_cache", {})):
            aimed = partial(getattr(huggingface_hub, function), cache_dir=tmp_path / "hub", **more)
            monkeypatch.setattr(huggingface_hub, function, aimed)
        yield hub


@pytest.mark.parametrize(
    "name",
    [
        *ENCODERS,
        *["dinov2:size=168", "dinov2:size=448,depth=9", "fast:depth=8", "balanced:size=112", "balanced:size=160"],
        *[CNN, f"{CNN}:size=100", VIT, f"{VIT}:size=32,depth=2", "local", "local:depth=3"],
    ],
)
def test_a_name_comes_back_from_what_is_stored(name, hub, models):
    spec = spec_named(name, models / VIT)
    stored = spec_from_json(json.loads(json.dumps(spec_to_json(spec))))
    assert stored == spec
    assert short_name(stored) == name


def test_options_set_size_and_depth_and_those_that_change_nothing_are_dropped(hub):
    assert spec_named("dinov2:depth=9,size=168") == replace(ENCODERS["dinov2"], size=168, depth=9)
    assert spec_to_json(spec_named("balanced:size=224,depth=12")) == spec_to_json(spec_named("balanced"))
    assert short_name(spec_named(f"{CNN}:size=64")) == CNN


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("quick", "no encoder 'quick'. Choose 'fast', 'balanced'"),
        ("resnet18", "such as 'timm/resnet18.a1_in1k'"),
        ("none:size=64", "'none' takes no options"),
        ("local", "PEDCC_ENCODER_DIR, which is not set"),
        ("dinov2:168", "as in 'dinov2:size=168,depth=9'"),
        ("dinov2:size=112,size=168", "as in 'dinov2:size=168,depth=9'"),
        ("dinov2:size=160", "multiple of its patches' 14 pixels"),
        ("dinov2:size=0", "from 28 to 1,024 pixels"),
        ("dinov2:size=1400", "from 28 to 1,024 pixels"),
        ("dinov2:depth=0", "from 1 to 12 blocks"),
        ("dinov2:depth=13", "from 1 to 12 blocks"),
        (f"{CNN}:depth=2", "takes no depth"),
        (f"{ONE_SIZE}:size=96", "no size but its own, 64"),
        ("timm/test_resnet", "no public timm/test_resnet .* HTTP 401.* tag"),
    ],
)
def test_a_wrong_name_is_refused_with_its_cause(name, cause, hub):
    with pytest.raises(Invalid, match=cause):
        spec_named(name)


def test_a_name_is_never_a_path_or_another_publisher(hub, models):
    places = [str(models / CNN), f"local-dir:{models / CNN}", f"hf-hub:{CNN}", "someone/model", "", "timm/"]
    steps = ["timm/..", "timm/../someone/model", f"{CNN}/..", f"{CNN}@main", f"{CNN}?a", f"{CNN}\n", "timm/a--b"]
    for name in [*places, *steps, "timm/" + "a" * 200]:
        with pytest.raises(Invalid):
            spec_named(name)
    assert not hub.asked


def test_a_model_of_the_hub_is_pinned_and_then_needs_no_network(hub, models):
    hub.failure = 400
    with pytest.raises(Unavailable, match=r"could not be downloaded .* HTTP 400\. .* PEDCC_ENCODER_DIR"):
        spec_named(CNN)
    hub.failure = None
    spec = spec_named(f"{CNN}:size=96")
    assert (spec.revision, spec.source, spec.pooling) == (COMMIT, CNN, "own")
    assert spec == spec_named("local:size=96", models / CNN)

    hub.asked.clear()
    assert spec_named(f"{CNN}:size=96") == spec
    weights = locate_weights(spec, None)
    assert not hub.asked
    weights.resolve().chmod(0o600)
    weights.write_bytes(b"other")
    with pytest.raises(Misconfigured, match="not the pinned encoder"):
        locate_weights(spec, None)


@pytest.mark.parametrize("name", ["balanced", "dinov2"])
def test_a_local_copy_of_a_built_in_encoder_is_that_encoder(name, tmp_path):
    spec = ENCODERS[name]
    shutil.copy(locate_weights(spec, None), tmp_path / "model.safetensors")
    if name == "balanced":
        write_config(tmp_path, spec.architecture, 224, std=spec.std)
    assert spec_to_json(Encoders(tmp_path, folder=tmp_path, device="cpu").default) == spec_to_json(spec) | {
        "named": True
    }
    assert locate_weights(spec, tmp_path) == tmp_path / "model.safetensors"


def test_a_wrong_default_names_its_setting(tmp_path):
    with pytest.raises(Misconfigured, match=r"^PEDCC_ENCODER: There is no encoder 'quick'"):
        Encoders(tmp_path, "quick")
    with pytest.raises(Misconfigured, match=r"^PEDCC_ENCODER_DIR: .* config\.json"):
        Encoders(tmp_path, folder=tmp_path)
    write_model(tmp_path, "test_resnet", 64)
    write_config(tmp_path, "test_resnet", 64, input_size=[1, 64, 64])
    with pytest.raises(Misconfigured, match="three channels"):
        Encoders(tmp_path, folder=tmp_path)
