"""A real tuning on real photos, and then the life of the tuned collection."""

import json
from typing import NamedTuple

import pytest

from benchmarks.datasets import Item, among, as_zip, class_order, first_of_each, suite_set
from pedcc import Client, Recogniser
from pedcc.errors import Conflict
from pedcc.schemas.tasks import Task
from tests.cli.running import run
from tests.support.answers import refused, roughly
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import ADMIN_KEY, eventually
from tests.support.tuning import SMALL, accuracy


class Tuned(NamedTuple):
    client: Client
    task: Task
    printed: str
    test: list[Item]
    untuned: float
    untuned_answers: list[dict]


def said(recogniser, test):
    return [recogniser.predict(item.data, top_k=2).model_dump(exclude={"id", "version"}) for item in test[::15]]


@pytest.fixture(scope="module")
def _tuned(service, datasets):
    train, test = suite_set(datasets, "coffee")
    test = first_of_each(test, 40)
    with service.client("leaves") as client:
        client.create_collection("leaves", encoder=SMALL)
        for labels in (class_order(train)[:3], class_order(train)[3:]):
            client.learn(as_zip(among(train, labels)))
        before = accuracy(client, test), said(client, test)
        # Given no minutes, it ends after a set number of steps, so the result does not depend on the machine.
        printed = run("tune", url=service.url, api_key=ADMIN_KEY, collection="leaves")
        yield Tuned(client, next(client.tasks()), printed, test, *before)


@pytest.fixture
def tuned(_tuned):
    _tuned.client.restore_version(_tuned.task.version)
    return _tuned


def test_a_short_tuning_beats_the_untuned_encoder_and_says_so(tuned):
    client, report = tuned.client, tuned.client.report(tuned.task.id)
    assert accuracy(client, tuned.test) > tuned.untuned + 0.03
    before, after = report.tuning.before, report.tuning.after
    assert (report.tuning.published, before.tuned, after.tuned, after.encoder) == (True, False, True, SMALL)
    assert report.images + report.tuning.trained_on <= sum(entry.images for entry in client.classes())
    for told in (f"{before.accuracy:.1%}", f"{after.accuracy:.1%}", "images a second", "versions restore"):
        assert told in tuned.printed
    info = next(entry for entry in client.collections() if entry.name == "leaves")
    assert (info.encoder, info.tuned) == (SMALL, True)


def test_restoring_either_side_of_a_tuning_is_exact(tuned):
    client, answers = tuned.client, said(tuned.client, tuned.test)
    with pytest.raises(Conflict, match=f"restore version {tuned.task.version - 1}"):
        client.undo(tuned.task.id)
    client.restore_version(tuned.task.version - 1)
    assert said(client, tuned.test) == roughly(tuned.untuned_answers) != roughly(answers)
    client.restore_version(tuned.task.version)
    assert said(client, tuned.test) == roughly(answers)


def test_teaching_own_networks_plain_cosine_and_removal_work_on_it(tuned):
    client, answers = tuned.client, said(tuned.client, tuned.test)
    head = client.learn(zipped(photos("disc", "grid")))
    own = client.learn(zipped(photos("dots", "stripes")), architecture="lenet", epochs=40)
    assert [client.predict(photo(kind, 50)).label for kind in ("disc", "stripes")] == ["disc", "stripes"]
    assert client.predict(photo("disc", 50), scoring="cosine", classes=["disc", "grid"]).label == "disc"
    for task in (head, own):
        client.remove_expert(task.expert_id)
    assert [answer["label"] for answer in said(client, tuned.test)] == [answer["label"] for answer in answers]


def test_a_backup_holds_the_tuned_encoder(tuned, service, tmp_path, monkeypatch):
    run("backup", tmp_path / "backup.zip", "--no-images", data_dir=service.data_dir)
    monkeypatch.setenv("PEDCC_CACHE_DIR", str(tmp_path / "cache"))
    offline = said(Recogniser(tmp_path / "backup.zip", "leaves"), tuned.test)
    assert [a["label"] for a in offline] == [a["label"] for a in said(tuned.client, tuned.test)]


def test_a_purge_replaces_and_erases_the_encoder_that_learned_the_image(tuned, service):
    client = tuned.client

    def traces():
        return list(service.data_dir.rglob(f"{tuned.task.id}*"))

    images = sorted(client.images(), key=lambda image: image.id)
    assert not client.remove_image(images[0].id, purge=True).warnings  # it was held out
    assert [task.id for task in client.tasks() if task.kind == "tuning"] == [tuned.task.id]
    # With so few left, the replacement is the untuned encoder, and no second training is needed.
    client.change_images(remove=[image.id for image in images[1:-20]])
    assert traces()
    assert "tuned on a purged image" in "".join(client.remove_image(images[-1].id, purge=True).warnings)
    replacement = client.wait(next(client.tasks()).id)
    assert (replacement.kind, replacement.key_id, replacement.accepted) == ("tuning", None, 19)
    assert not next(entry for entry in client.collections() if entry.name == "leaves").tuned
    assert client.predict(tuned.test[0].data).version == replacement.version
    eventually(lambda: not traces())
    for attempt in (client.restore_version, lambda version: client.evaluate(as_zip(tuned.test), version=version)):
        with pytest.raises(Conflict, match="tuned encoder has been erased"):
            attempt(tuned.task.version)
    client.restore_version(tuned.task.version - 1)
    assert accuracy(client, tuned.test) == pytest.approx(tuned.untuned, abs=0.05)


def test_a_tuning_of_too_few_photos_succeeds_and_changes_nothing(client, service):
    version = client.learn(zipped(photos("disc", "grid"))).version
    printed = run("tune", "--json", url=service.url, api_key=ADMIN_KEY, collection=client.collection)
    task = json.loads(printed)
    assert (task["status"], task["version"], task["report"]["tuning"]["published"]) == ("succeeded", version, False)
    assert "too few photos" in task["report"]["tuning"]["summary"]
    with pytest.raises(Conflict, match="changed nothing"):
        client.undo(task["id"])


def test_a_tuning_that_cannot_work_is_refused_with_the_cause(client, http):
    refused(http("POST", "/tunings", json={}), 409, "no expert")
    client.learn(zipped(photos("disc", "grid")))
    for body, cause in (({"minutes": 0}, "minutes"), ({"prefer": "fun"}, "prefer"), ({"encoder": "none"}, "none")):
        refused(http("POST", "/tunings", json=body), 422, cause)
    client.configure_collection(client.collection, keep_images=False)
    refused(http("POST", "/tunings", json={}), 409, "kept images", "disc")
