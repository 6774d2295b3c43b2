import json

import pytest

from pedcc import TaskFailed
from tests.support.answers import counts, refused
from tests.support.pictures import photo, photos, tarred, zipped
from tests.support.processes import eventually

ENDLESS = {"architecture": "lenet", "epochs": 10_000}


def test_archives_and_loose_files_make_one_expert_that_serves_at_once(service, client, http):
    parts = [("archive", ("a.zip", zipped(photos("disc")))), ("archive", ("b.tgz", tarred(photos("grid"), "w:gz")))]
    response = http("POST", "/tasks", files=parts + [("files", file) for file in photos("cross", each=3).items()])
    assert response.status_code == 202
    task = http("GET", response.headers["location"], {"wait": 300}).json()
    assert (task["status"], task["accepted"], task["version"]) == ("succeeded", 13, 1)
    assert counts(client) == {"cross": 3, "disc": 5, "grid": 5}
    assert client.predict(photo("cross", 50)).expert_id == task["expert_id"]
    eventually(lambda: not [path for path in service.stored("uploads") if path.name == task["id"]])


def test_unusable_files_are_listed_and_the_rest_is_learned(client):
    files = photos("disc") | {
        "disc/copy.jpg": photo("disc"),
        "disc/cut.jpg": photo("disc", 9)[:2000],
        "kiwi/1.jpg": b"?",
    }
    task = client.learn(zipped(files))
    assert (task.accepted, task.classes) == (5, ["disc"])
    assert {skip.name for skip in task.skipped} == {"disc/copy.jpg", "disc/cut.jpg", "kiwi/1.jpg"}
    assert "'kiwi'" in task.warnings[0]


def test_a_task_with_no_usable_image_fails_and_changes_nothing(client):
    with pytest.raises(TaskFailed, match="No image can be used"):
        client.learn(zipped({"disc/cut.jpg": photo("disc")[:2000]}))
    assert client.collection not in [collection.name for collection in client.collections()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ('{"epoch": 3}', "epoch"),
        ("{", "options"),
        ('{"architecture": "resnet"}', "'cnn'"),
        ('{"new_classes": false}', "'disc'"),
        ('{"special_epochs": 2}', "refine"),
    ],
)
def test_bad_options_are_refused_before_a_task_exists(client, http, options, cause):
    refused(http("POST", "/tasks", files={"archive": zipped(photos("disc"))}, data={"options": options}), 422, cause)
    assert not list(client.tasks())


def test_a_new_label_that_differs_only_by_case_is_its_own_class_with_a_warning(client):
    client.learn(photo("disc"), label="a")
    assert "only by case" in client.learn(photo("grid"), label="A").warnings[0]
    assert counts(client) == {"a": 1, "A": 1}


def test_no_name_or_label_becomes_a_path(service, client):
    task = client.learn(zipped({"../../outside/1.jpg": photo("disc")}))
    client.learn(photo("grid"), label="../outside")
    assert task.classes == ["outside"]
    assert client.predict(photo("grid")).label == "../outside"
    assert not list(service.data_dir.parent.parent.rglob("outside*"))


def test_an_idempotency_key_returns_the_same_task_and_is_refused_for_other_files(client, http):
    def send(kind):
        return http("POST", "/tasks", files={"archive": zipped(photos(kind))}, headers={"Idempotency-Key": "week 7"})

    first = client.wait(send("disc").json()["id"])
    assert send("disc").json()["id"] == first.id
    refused(send("grid"), 422, "Idempotency-Key")
    assert counts(client) == {"disc": 5}


def test_a_long_training_reports_progress_and_can_be_cancelled_and_retried(client, http):
    task = client.learn(zipped(photos("disc", "grid", each=40)), wait=False, **ENDLESS)
    behind = client.learn(zipped(photos("cross")), wait=False)
    progress = eventually(lambda: (now := client.task(task.id).progress).epoch and now)
    assert progress.loss > 0
    assert progress.seconds_left > 0
    assert client.cancel(behind.id).status == client.cancel(task.id).status == "cancelled"
    refused(http("GET", f"/tasks/{task.id}/report"), 409)
    assert client.wait(client.retry(behind.id).id).version == 1
    refused(http("POST", f"/tasks/{behind.id}/cancel"), 409, "already succeeded")
    assert counts(client) == {"cross": 5}


def test_lists_come_in_pages(http, client):
    client.learn(zipped(photos("disc", "grid", "cross", each=1)))
    first = http("GET", "/classes", {"limit": 2}).json()
    rest = http("GET", "/classes", {"limit": 2, "cursor": first["next"]}).json()
    assert [item["label"] for item in first["items"] + rest["items"]] == ["cross", "disc", "grid"]
    assert rest["next"] is None


def test_the_sample_archives_all_give_the_same_classes(http, sample_inputs):
    def preview(path, **options):
        return http("POST", "/previews", files={"archive": path.read_bytes()}, data={"options": json.dumps(options)})

    expected = {"Banana": 3, "Päron": 3, "牛乳": 3}
    assert [preview(path).json()["classes"] for path in (sample_inputs / "archives").iterdir()] == [expected] * 7
    refused(preview(sample_inputs / "ambiguous/nested.zip"), 422, "Banana", "day1", "labels_from")
    assert preview(sample_inputs / "ambiguous/nested.zip", labels_from="top").json()["classes"] == expected


def test_a_collection_whose_first_task_failed_can_be_deleted_with_its_upload(service, client, http):
    with pytest.raises(TaskFailed) as failure:
        client.learn(zipped({"disc/cut.jpg": photo("disc")[:2000]}))
    assert failure.value.task.id in [path.name for path in service.stored("uploads")]
    client.delete_collection(client.collection)
    assert failure.value.task.id not in [path.name for path in service.stored("uploads")]
    refused(http("DELETE", "/admin/collections"), 404)
