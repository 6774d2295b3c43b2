import unicodedata

import pytest

from tests.support.answers import refused
from tests.support.pictures import on_a_belt, photo, photos, zipped


@pytest.fixture
def ask(service, taught):
    def send(path="/predict", params=None, **body):
        return service.http.post(path, params={"collection": taught.collection, **(params or {})}, **body)

    return send


def test_an_image_gets_its_label_from_the_expert_that_learned_it(ask, taught):
    owners = {label: expert.id for expert in taught.experts() for label in expert.classes}
    for kind, expert_id in owners.items():
        answer = ask(files={"file": photo(kind, 50)}).json()
        assert answer == ask(content=photo(kind, 50)).json() | {"id": answer["id"]}
        assert (answer["label"], answer["expert_id"], answer["version"]) == (kind, expert_id, 2)
        assert answer["confidence"] > 0.9
        assert answer["score"] <= answer["cosine"] <= 1
        assert answer["top"] == [{name: answer[name] for name in answer["top"][0]}]


def test_top_k_is_in_order_of_score_and_plain_cosine_leaves_the_gate_out(ask):
    gated, plain = (
        ask(content=photo("grid", 50), params={"top_k": 9, "scoring": rule}).json()["top"]
        for rule in ("gated", "cosine")
    )
    assert len(gated) == 4
    assert [entry["score"] for entry in gated] == sorted((entry["score"] for entry in gated), reverse=True)
    assert all(entry["score"] == entry["cosine"] for entry in plain)
    assert gated[-1]["score"] < gated[-1]["cosine"]


def test_only_the_given_classes_compete(ask):
    top = ask(content=photo("disc", 50), params={"classes": ["grid", " stripes"], "top_k": 4}).json()["top"]
    assert {entry["label"] for entry in top} == {"grid", "stripes"}
    assert sum(entry["confidence"] for entry in top) == pytest.approx(1)


def test_what_was_never_taught_is_unknown(ask):
    stranger, known = (ask(content=photo(kind, 50)).json() for kind in ("dots", "disc"))
    assert (stranger["unknown"], known["unknown"]) == (True, False)
    assert stranger["familiarity"] < known["familiarity"]


def test_a_batch_keeps_its_order_and_one_bad_file_affects_no_other(ask):
    files = [("a.jpg", photo("grid", 50)), ("b.jpg", b"<html>"), ("牛乳.jpg", photo("disc", 50)), ("d.jpg", b"")]
    results = ask("/predict/batch", files=[("files", file) for file in files]).json()["results"]
    assert [result["name"] for result in results] == [name for name, _ in files]
    assert [result.get("label") for result in results] == ["grid", None, "disc", None]
    assert "not an image" in results[1]["error"]
    assert "empty" in results[3]["error"]


@pytest.mark.parametrize(
    ("request_parts", "status", "cause"),
    [
        ({"content": b""}, 422, "empty"),
        ({"content": b"<html>"}, 415, "not an image"),
        ({"content": photo("disc")[:900]}, 422, "cut short"),
        ({"files": {"image": photo("disc")}}, 422, "'file'"),
        ({"files": [("file", photo("disc"))] * 2}, 422, "/predict/batch"),
        ({"content": photo("disc"), "params": {"topk": 2}}, 422, "topk"),
        ({"content": photo("disc"), "params": {"classes": "kiwi"}}, 422, "'kiwi'"),
        ({"content": photo("disc"), "params": {"collection": "empty"}}, 409, "no expert yet"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(ask, request_parts, status, cause):
    refused(ask(**request_parts), status, cause)


def test_a_label_in_a_query_is_normalised_as_in_an_upload(client):
    decomposed = unicodedata.normalize("NFD", "Päron")
    client.learn(zipped({f"{decomposed}/1.jpg": photo("disc"), **photos("grid", each=1)}))
    assert client.predict(photo("grid"), classes=[decomposed]).label == "Päron"


def test_metrics_and_logs_follow_a_request(service, ask):
    assert ask(content=photo("dots"), headers={"X-Request-ID": "till-3"}).headers["x-request-id"] == "till-3"
    metrics = service.http.get("/metrics").text
    for line in (
        'pedcc_stage_seconds_count{stage="whole"}',
        'pedcc_predictions_total{collection="taught",unknown="true"}',
        'pedcc_collection_version{collection="taught"} 2',
        'pedcc_tasks{status="queued"}',
    ):
        assert line in metrics
    assert "request_id=till-3" in service.log


def test_glances_settle_usual_photos_and_do_not_miss_an_object_in_a_corner(service, client):
    def looks(stage):
        line = f'pedcc_stage_seconds_count{{stage="{stage}"}} '
        return float((service.http.get("/metrics").text.partition(line)[2] or "0").split()[0])

    kinds = ["disc", "stripes", "triangle", None]
    client.create_collection(client.collection, encoder="balanced")
    client.learn(zipped({f"{kind}/{n}.jpg": on_a_belt(kind, n) for kind in kinds for n in range(30)}))
    asked, whole, glances = [(kind, n) for kind in kinds for n in range(100, 108)], looks("whole"), looks("glance")
    assert [client.predict(on_a_belt(*each)).label for each in asked] == [str(kind) for kind, _ in asked]
    assert looks("glance") - glances == 32
    assert looks("whole") - whole < 8
    assert [client.predict(on_a_belt(*each, anywhere=True)).label for each in asked] == [str(kind) for kind, _ in asked]

    # An evaluation takes the same looks as a prediction, and so gives the same answers.
    mislabelled = {f"other/{kind}-{n}.jpg": on_a_belt(kind, n) for kind, n in asked}
    report = client.report(client.evaluate(zipped(mislabelled)).id)
    answers = {name: client.predict(data) for name, data in mislabelled.items()}
    assert {m.name: (m.answered, m.confidence) for m in report.wrong} == {
        name: (answer.label, pytest.approx(answer.confidence, abs=1e-3)) for name, answer in answers.items()
    }
