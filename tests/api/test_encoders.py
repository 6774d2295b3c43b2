import subprocess

from benchmarks.datasets import among, as_zip, class_order, first_of_each, train_and_test
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import PEDCC, Service, environment

RESNET = "timm/resnet18.a1_in1k:size=96"


def test_a_cnn_named_as_the_default_learns_takes_no_glances_and_outlives_the_setting(tmp_path):
    with Service(tmp_path, encoder=RESNET) as service, service.client() as client:
        client.learn(zipped(photos("disc", "stripes", each=40)))
        client.learn(zipped(photos("grid", "triangle", each=40)))  # enough images for a transformer to glance
        answers = [client.predict(photo(kind, 50)) for kind in ("disc", "triangle")]
        assert [answer.label for answer in answers] == ["disc", "triangle"]
        assert [collection.encoder for collection in client.collections()] == [RESNET]
        assert 'pedcc_stage_seconds_count{stage="whole"} 2.0' in client.metrics()
        assert 'stage="glance"' not in client.metrics()
        assert "slower" not in service.log
    with Service(tmp_path, encoder="none", HF_HUB_OFFLINE=1) as service, service.client() as client:
        assert client.predict(photo("disc", 50)).label == "disc"


def test_a_collection_on_dinov2_recognises_groceries(client, datasets):
    assert client.create_collection(client.collection, encoder="dinov2").encoder == "dinov2"
    train, test = train_and_test(datasets, "grocery")
    labels = class_order(train)[:6]
    for half in (labels[:3], labels[3:]):
        client.learn(as_zip(first_of_each(among(train, half), 6)))
    assert client.report(client.evaluate(as_zip(first_of_each(among(test, labels), 5))).id).accuracy > 0.8


def test_a_wrong_name_is_refused_and_makes_no_collection(client, http):
    for name in ("quick", "../weights", "dinov2:size=100"):
        assert http("POST", "/admin/collections", json={"name": client.collection, "encoder": name}).status_code == 422
    assert client.collection not in [collection.name for collection in client.collections()]


def test_a_wrong_default_stops_the_service_with_its_cause(tmp_path):
    settings = environment(data_dir=tmp_path, encoder="dinov2:size=100", XDG_STATE_HOME=tmp_path)
    run = subprocess.run([PEDCC, "serve", "--port", "0"], env=settings, capture_output=True, text=True, timeout=120)
    assert run.returncode
    assert "PEDCC_ENCODER: The size of dinov2 must be a multiple" in run.stderr
    assert "Traceback" not in run.stderr
