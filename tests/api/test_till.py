"""What a checkout needs of an answer: accept or ask, groups, regions, and the ways in which programs call."""

import base64
import json

import numpy as np
import pytest

from pedcc import Recogniser
from pedcc.errors import Conflict, Invalid
from tests.cli.running import run
from tests.support.answers import counts, refused
from tests.support.pictures import drawing, encoded, photo, photos, write_folder, zipped
from tests.support.processes import ADMIN_KEY, Service

CORNER, OTHER = [0.75, 0, 0.25, 0.25], [0, 0.5, 0.25, 0.25]


def frame(kind, number=50, other="cross"):
    """The scale is one corner."""
    whole = drawing("dots", number).resize((384, 384))
    whole.paste(drawing(kind, number), (288, 0))
    whole.paste(drawing(other, number), (0, 192))
    return encoded(whole)


def frames(*kinds):
    return {f"{kind}/{n}.png": frame(kind, n + 10 * at) for at, kind in enumerate(kinds) for n in range(6)}


@pytest.fixture
def shop(client):
    client.learn(zipped(photos("disc", "grid", "triangle", each=8)))
    return client


def test_an_answer_is_accepted_from_the_confidence_that_is_set_and_never_when_unknown(shop):
    answer = shop.predict(photo("disc", 50))
    assert (answer.accepted, answer.id != shop.predict(photo("disc", 50)).id) == (None, True)
    for least, accepted in ((answer.confidence - 1e-6, True), (0, True), (1, answer.confidence == 1), (None, None)):
        shop.configure_collection(shop.collection, accept_above=least)
        assert shop.predict(photo("disc", 50)).accepted == accepted
    shop.configure_collection(shop.collection, accept_above=0)
    stranger = shop.predict(photo("cross"))
    assert (stranger.unknown, stranger.accepted) == (True, False)


def test_an_evaluation_lists_each_answer_recommends_a_threshold_and_warns_of_taught_images(shop):
    files = photos("disc", "grid", each=10, start=6)
    task = shop.evaluate(zipped(files))
    report = shop.report(task.id)
    assert "4 of these images were taught" in "".join(task.warnings)
    assert sorted(answer.name for answer in report.answers) == sorted(files)
    assert (report.acceptance.accept_above, "at least 299" in report.acceptance.summary) == (None, True)
    task = shop.evaluate(zipped(photos("disc", "grid", each=10, start=60)), max_error=0.25)
    assert (task.warnings, shop.report(task.id).acceptance.accept_above) == ([], 0)


def test_a_group_sums_its_classes_and_is_part_of_a_version(shop):
    shop.set_metadata("grid", {"sku": "7"})
    for label in ("disc", "grid"):
        version = next(shop.versions()).version
        assert shop.set_group(label, "round or square").group == "round or square"
    for image in (photo("disc", 50), photo("stripes")):
        answer = shop.predict(image, top_k=3, classes=["disc", "grid"])
        assert (answer.group.label, answer.group.confidence) == ("round or square", pytest.approx(1))
    answer = shop.predict(photo("grid", 50), top_k=3)
    assert answer.group.confidence == pytest.approx(sum(e.confidence for e in answer.top if e.label != "triangle"))
    assert {entry.label: entry.metadata for entry in answer.top} == {"grid": {"sku": "7"}, "disc": {}, "triangle": {}}
    assert shop.predict(photo("triangle", 50)).group is None
    assert shop.rename_class("disc", "ball").group == "round or square"
    shop.restore_version(version)
    assert (shop.predict(photo("grid", 50)).group, shop.set_group("disc", None).group) == (None, None)


def test_a_request_names_its_regions(shop, http):
    assert shop.predict(frame("disc")).unknown
    answer, alone = shop.predict(frame("disc"), region=CORNER), shop.predict(encoded(drawing("disc", 50)))
    assert (answer.label, list(answer.region), answer.cosine) == ("disc", CORNER, pytest.approx(alone.cosine, abs=0.01))
    both = shop.predict_many([frame("disc", other="grid"), frame("triangle", other="disc")], regions=[CORNER, OTHER])
    assert [answer.label for answer in both] == ["disc", "grid", "triangle", "disc"]
    for region, cause in (("10,10,200,200", "shares"), ("0,0,1", "region"), ("nan,0,1,1", "region")):
        refused(http("POST", "/predict", {"region": region}, content=photo("disc")), 422, cause)
    refused(http("POST", "/predict", {"region": ["0,0,1,1"] * 2}, content=photo("disc")), 422, "/predict/batch")


def test_a_collection_s_region_applies_to_teaching_and_asking_and_changes_by_a_rebuild(client):
    def labels():
        return [client.predict(frame(kind, other=other)).label for kind, other in (("disc", "grid"), ("grid", "disc"))]

    client.create_collection(client.collection, region=CORNER)
    first = client.learn(zipped(frames("disc", "grid")))
    assert labels() == ["disc", "grid"]
    assert client.predict(photo("disc", 50), region=[0, 0, 1, 1]).label == "disc"
    assert client.learn(zipped(frames("disc", "grid"))).already_taught == 12
    before = client.predict(frame("disc")).familiarity
    with pytest.raises(Conflict, match=r"region.*rebuild"):
        client.configure_collection(client.collection, region=OTHER)
    client.rebuild(region=[0, 0, 1, 1])
    answer = client.predict(frame("disc"))
    assert (answer.region, counts(client)) == (None, {"disc": 6, "grid": 6})
    assert answer.familiarity != pytest.approx(before, abs=0.01)
    client.restore_version(first.version)
    assert client.predict(frame("disc")).familiarity == pytest.approx(before, abs=1e-3)


def test_json_takes_base64_as_programs_write_it(taught, service):
    def ask(**body):
        return service.http.post("/predict", params={"collection": "taught"}, **body)

    data, plain = photo("grid", 50), base64.b64encode(photo("grid", 50)).decode()
    forms = (
        plain,
        f"data:image/jpeg;base64,{plain}",
        base64.encodebytes(data),
        base64.urlsafe_b64encode(data).strip(b"="),
    )
    answers = [ask(json={"image": form if isinstance(form, str) else form.decode()}) for form in forms]
    answers.append(ask(content=data, headers={"Content-Type": "application/json"}))
    assert {answer.json()["cosine"] for answer in answers} == {ask(content=data).json()["cosine"]}
    for body, cause in (
        ({"image": "photos/new.jpg"}, "not base64"),
        ({"file": plain}, "image"),
        ({"image": ""}, "empty"),
    ):
        refused(ask(json=body), 422, cause)


def test_the_client_and_a_recogniser_take_frames_and_pil_images(taught, service, tmp_path):
    run("backup", tmp_path / "backup.zip", "--no-images", data_dir=service.data_dir)
    image = drawing("grid", 50)
    from_opencv = np.asarray(image)[..., ::-1].copy()
    for recogniser in (taught, Recogniser(tmp_path / "backup.zip", "taught")):
        same = image, np.asarray(image), from_opencv[..., ::-1], np.asarray(image.convert("RGBA"))
        assert {recogniser.predict(one).cosine for one in same} == {recogniser.predict(encoded(image)).cosine}
        assert recogniser.predict(np.asarray(image.convert("L"))[..., None]).label == "grid"
        for wrong, cause in (
            (np.zeros((3, 9, 9), np.uint8), r"\[3, 9, 9\]"),
            (np.zeros((9, 9, 3)), "float64"),
            ([1], "list"),
        ):
            with pytest.raises(Invalid, match=cause):
                recogniser.predict(wrong)


def test_metrics_count_answers_by_class_confidence_and_decision(shop):
    shop.rename_class("disc", 'a "disc"')
    shop.configure_collection(shop.collection, accept_above=0.5)
    list(shop.predict_many([photo("disc", 50), photo("disc", 51), photo("cross")]))
    own, text = f'collection="{shop.collection}"', shop.metrics()
    for line in (
        f'pedcc_answers_total{{{own},label="a \\"disc\\""}} 2.0',
        f'pedcc_decisions_total{{accepted="true",{own}}} 2.0',
        f'pedcc_decisions_total{{accepted="false",{own}}} 1.0',
        f"pedcc_confidence_count{{{own}}} 3.0",
    ):
        assert line in text


def test_only_listed_origins_may_call_from_a_browser(service, tmp_path):
    def allowed(server, origin):
        asked = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        answers = (
            server.http.options("/predict", headers={"Origin": origin} | asked),
            server.http.post("/predict", headers={"Origin": origin}),
        )
        return [answer.headers.get("access-control-allow-origin") == origin for answer in answers]

    assert allowed(service, "https://till.example") == [False, False]
    with Service(tmp_path, encoder="none", cors_origins="https://till.example/, http://localhost:5173") as listed:
        assert allowed(listed, "https://till.example") == allowed(listed, "http://localhost:5173") == [True, True]
        assert allowed(listed, "https://till.example.org") == [False, False]


def test_the_commands(shop, service, tmp_path):
    def pedcc(*arguments):
        return run(*arguments, url=service.url, api_key=ADMIN_KEY, collection=shop.collection)

    write_folder(tmp_path, {"frame.png": frame("disc", other="grid")})
    pedcc("classes", "group", "disc", "grid", "shapes")
    pedcc("collections", "set", shop.collection, "--accept-above", "0.5", "--unknown-rate", "0")
    asked = "predict", tmp_path / "frame.png", "--region", "0.75,0,0.25,0.25", "--region", "0,0.5,0.25,0.25"
    results = json.loads(pedcc(*asked, "--json"))["results"]
    assert [(r["label"], r["accepted"], r["group"]["label"]) for r in results] == [
        (kind, True, "shapes") for kind in ("disc", "grid")
    ]
    assert pedcc(*asked, "--csv").splitlines()[1].endswith('True,shapes,"0.75,0,0.25,0.25"')
