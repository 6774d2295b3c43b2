"""An exported file must answer as the service does, on plain ONNX Runtime and through a Recogniser."""

import io
import json
import re
import shutil
import subprocess
import sys
import venv
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from benchmarks.datasets import among, as_zip, class_order, first_of_each, train_and_test
from pedcc import Recogniser
from pedcc.errors import Conflict, Damaged, Invalid
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import spec_named
from pedcc.settings import Settings
from tests.cli.running import run
from tests.support.parts import SMALL, parts, plate
from tests.support.pictures import ENCODER, encoded, photos, write_folder, zipped
from tests.support.processes import ADMIN_KEY, Service, environment

ROOT = Path(__file__).parents[2]


@contextmanager
def exported_shop(service, datasets, folder):
    """With several experts, a correction, a relabelled photo and a group. Too few photos for glances."""
    train, test = train_and_test(datasets, "grocery")
    labels, path = class_order(train)[:9], folder / "shop.onnx"
    questions = first_of_each(among(test, labels), 8)
    with service.client("exported") as client:
        for start in (0, 3, 6):
            client.learn(as_zip(first_of_each(among(train, labels[start : start + 3]), 10)))
        client.learn(questions[0].data, label=questions[-1].label)
        client.change_images(relabel={next(client.images(label=labels[0])).id: labels[1]})
        client.set_metadata(questions[-1].label, {"sku": "7"})
        client.set_group(questions[-1].label, "some")
        client.configure_collection("exported", accept_above=0.9)
        run("export", path, url=service.url, api_key=ADMIN_KEY, collection="exported")
        yield client, path, questions


@pytest.fixture(scope="module")
def shop(service, datasets, tmp_path_factory):
    with exported_shop(service, datasets, tmp_path_factory.mktemp("export")) as made:
        yield made


@pytest.fixture
def shop_in_float(datasets, tmp_path):
    """Like an export, this service has no int8, whose rounding moves a small collection's confidences."""
    compiled = Encoders(Settings().cache_dir).compiled(spec_named(ENCODER))
    shutil.copytree(compiled, tmp_path / "cache/encoders" / compiled.name, ignore=shutil.ignore_patterns("int8.*"))
    with Service(tmp_path, cache_dir=tmp_path / "cache") as service, exported_shop(service, datasets, tmp_path) as made:
        yield made


def test_it_gives_the_labels_that_the_service_is_sure_of_on_its_own_engine(shop):
    client, path, questions = shop
    recogniser, served = Recogniser(path), client.predict_many(item.data for item in questions)
    sure = [(item, answer) for item, answer in zip(questions, served, strict=True) if answer.confidence > 0.7]
    assert len(sure) > len(questions) / 3
    assert [recogniser.predict(item.data).label for item, _ in sure] == [answer.label for _, answer in sure]


def test_it_answers_as_the_service_does(shop_in_float):
    client, path, questions = shop_in_float
    recogniser, served = Recogniser(path), list(client.predict_many(item.data for item in questions))
    pairs = [(recogniser.predict(item.data), answer) for item, answer in zip(questions, served, strict=True)]
    assert all(ours.label == theirs.label for ours, theirs in pairs if theirs.confidence > 0.7)
    for field, most in (("confidence", 0.03), ("familiarity", 0.03), ("unknown", 0.1), ("accepted", 0.1)):
        assert np.mean([abs(getattr(ours, field) - getattr(theirs, field)) for ours, theirs in pairs]) < most
    corrected = pairs[0][0]
    assert (corrected.label, corrected.metadata, corrected.group.label) == (questions[-1].label, {"sku": "7"}, "some")
    assert corrected.version == served[0].version
    two = [questions[10].label, questions[20].label]
    among_two = recogniser.predict(questions[10].data, top_k=5, classes=two).top
    assert ({entry.label for entry in among_two}, sum(e.confidence for e in among_two)) == (
        set(two),
        pytest.approx(1, abs=1e-3),
    )
    with pytest.raises(Invalid, match="scoring"):
        recogniser.predict(questions[0].data, scoring="cosine")


def test_plain_onnx_runtime_takes_any_size_and_the_file_holds_nothing_private(shop):
    client, path, questions = shop
    session = onnxruntime.InferenceSession(path)
    labels = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    image = Image.open(io.BytesIO(questions[0].data))
    for size in (image.size, (1500, 700), (96, 96), (1, 1)):
        (confidence,) = session.run(["confidence"], {"image": np.asarray(image.resize(size))})
        assert (len(confidence), confidence.sum()) == (9, pytest.approx(1, abs=1e-3))
        assert size == (1, 1) or labels[confidence.argmax()] == questions[-1].label
    data = path.read_bytes()
    assert len(data) < 30e6
    assert [
        text for text in (ADMIN_KEY, next(client.images()).name, str(ROOT), sys.prefix) if text.encode() in data
    ] == []


def test_an_inspection_collection_s_region_and_anomaly_score_are_in_it(client, tmp_path):
    def framed(image):
        whole = Image.new("L", (448, 336), "white")
        whole.paste(image, (224, 112))
        return encoded(whole)

    client.create_collection(client.collection, normal="good", encoder=SMALL, region=[0.5, 1 / 3, 0.5, 2 / 3])
    files = parts("good", 12) | parts("hole", 5, start=100)
    client.learn(zipped({name: framed(Image.open(io.BytesIO(data))) for name, data in files.items()}))
    client.export(tmp_path / "line.onnx")
    recogniser, passed = Recogniser(tmp_path / "line.onnx"), []
    session = onnxruntime.InferenceSession(tmp_path / "line.onnx")
    for defect in (None, "hole", "scratch"):
        ours, theirs = (one.predict(framed(plate(900, defect)), heatmap=True) for one in (recogniser, client))
        assert (ours.label, ours.anomaly.threshold) == (theirs.label, pytest.approx(theirs.anomaly.threshold))
        assert ours.anomaly.score == pytest.approx(theirs.anomaly.score, rel=0.15)
        assert not defect or np.argmax(ours.anomaly.heatmap) == np.argmax(theirs.anomaly.heatmap)
        (plain,) = session.run(
            ["anomaly"], {"image": np.asarray(Image.open(io.BytesIO(framed(plate(900, defect)))).convert("RGB"))}
        )
        assert plain == pytest.approx(ours.anomaly.score, rel=0.05)
        passed.append(ours.label == "good" and not ours.unknown)
    assert passed == [True, False, False]


def test_what_cannot_be_exported_or_opened_says_why_and_spoils_no_file(client, tmp_path):
    (path := tmp_path / "shop.onnx").write_bytes(b"last week's")
    with pytest.raises(Conflict, match="no expert"):
        client.export(path)
    task = client.learn(zipped(photos("disc", "grid")), architecture="lenet", epochs=1)
    with pytest.raises(Conflict, match=f"network of their own.*{task.expert_id}"):
        client.export(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"last week's"]
    with pytest.raises(Damaged, match="not a whole pedcc export"):
        Recogniser(path)


def test_the_small_install_with_its_real_dependencies_teaches_asks_and_opens_an_export(shop, service, tmp_path):
    _, path, questions = shop
    venv.create(home := tmp_path / "environment")
    install = [sys.executable, "-m", "pip", "--quiet", "--python", home / "bin/python", "install", ROOT / "client"]
    subprocess.run(install, check=True)
    assert sum(file.stat().st_size for file in (home / "lib").rglob("*") if file.is_file()) < 250e6
    assert not list(home.glob("lib/*/site-packages/torch*"))

    def output(program, *arguments, status=0):
        settings = environment(url=service.url, api_key=ADMIN_KEY, collection="small", PYTHONPATH=None)
        done = subprocess.run(
            [home / "bin" / program, *arguments], cwd=tmp_path, env=settings, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    write_folder(tmp_path, {f"photos/{name}": data for name, data in photos("disc", "grid").items()})
    write_folder(tmp_path, {"new.jpg": questions[0].data, "shop.onnx": path.read_bytes()})
    assert ["disc" in output("pedcc", command, "photos") for command in ("learn", "predict")] == [True, True]
    assert output("pedcc", "--version") == run("--version")
    assert "Install pedcc, not pedcc-client" in output("pedcc", "serve", status=1)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)
    assert [questions[-1].label in output("python", "-c", code) for code in examples] == [True, True]
