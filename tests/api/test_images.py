"""Taught images have an identity: they can be taught again, seen, moved, removed and taken back."""

import io

import pytest
from PIL import Image

from pedcc.datasets.references import reference_to
from pedcc.errors import Conflict, Forbidden, NotFound
from tests.support.answers import answers, counts, refused, roughly
from tests.support.frames import frames
from tests.support.pictures import drawing, encoded, photo, photos, write_folder, zipped


def outcome(task):
    return task.accepted, task.already_taught, task.relabelled, task.removed


def names(client, **filters):
    return sorted(image.name for image in client.images(**filters))


def test_teaching_the_same_files_again_changes_nothing(client, http):
    archive = zipped(photos("disc", "grid"))
    first = client.learn(archive)
    before = answers(client)
    again = http("POST", "/tasks", files={"archive": ("a.zip", archive)}).json()
    for task in (client.wait(again["id"]), client.learn(archive), client.learn(archive, replace=True)):
        assert (outcome(task), task.version, task.expert_id) == ((0, 10, 0, 0), 1, None)
        assert client.report(task.id).accuracy == client.report(first.id).accuracy
    assert answers(client) == before
    with pytest.raises(Conflict, match="changed nothing"):
        client.undo(task.id)


def test_new_training_options_train_the_same_images_once_more(client):
    archive = zipped(photos("disc", "grid"))
    client.learn(archive)
    task = client.learn(archive, mirror=True)
    assert [(expert.id, expert.settings["mirror"]) for expert in client.experts()] == [(task.expert_id, True)]
    assert client.learn(archive, mirror=True).expert_id is None
    assert counts(client) == {"disc": 5, "grid": 5}


def test_an_image_moves_to_its_new_label_and_an_emptied_class_goes_until_that_is_undone(client):
    client.learn(zipped(photos("disc", "grid")))
    client.learn(photo("cross"), label="Cros")
    client.set_metadata("Cros", {"sku": 7})
    task = client.learn(photo("cross"), label="cross")
    assert (outcome(task), counts(client)) == ((1, 0, 1, 0), {"disc": 5, "grid": 5, "cross": 1})
    client.undo(task.id)
    answer = client.predict(photo("cross"))
    assert (answer.label, answer.metadata) == ("Cros", {"sku": 7})


def test_removing_the_expert_of_a_replace_brings_back_what_it_replaced(client):
    client.learn(zipped(photos("disc", "grid")))
    client.set_metadata("disc", {"sku": 1})
    before = answers(client)
    task = client.learn(*(photo("cross", n) for n in range(6)), label="disc", replace=True)
    assert outcome(task) == (6, 0, 0, 5)
    client.remove_expert(task.expert_id)
    assert answers(client) == roughly(before)


@pytest.mark.parametrize("scoring", ["gated", "cosine"])
def test_a_head_does_not_keep_a_label_that_was_withdrawn(client, scoring):
    client.create_collection(client.collection, scoring=scoring)
    wrong = {f"disc/wrong-{n}.jpg": photo("dots", n) for n in range(6)}
    client.learn(zipped(photos("disc", "grid", each=6) | wrong))
    assert client.predict(photo("dots", 50)).label == "disc"
    client.change_images(relabel={image.id: "dots" for image in client.images() if image.name in wrong})
    assert [client.predict(photo(kind, 50)).label for kind in ("dots", "disc", "grid")] == ["dots", "disc", "grid"]


def test_a_file_comes_back_as_it_was_sent_and_its_thumbnail_upright_and_bare(client, http):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "A camera's maker"})
    data = encoded(drawing("disc", size=600).resize((600, 300)), "JPEG", exif=exif)
    client.learn(zipped({'disc/"<b>ä;.html': data}))
    (image,) = client.images()
    file, small = (http("GET", f"/images/{image.id}/{part}") for part in ("file", "thumbnail"))
    assert (file.content, file.headers["content-type"]) == (data, "application/octet-stream")
    assert file.headers["content-disposition"] == "attachment; filename*=UTF-8''%22%3Cb%3E%C3%A4%3B.html"
    thumbnail = Image.open(io.BytesIO(small.content))
    assert (thumbnail.format, thumbnail.size, dict(thumbnail.getexif())) == ("JPEG", (96, 192), {})


def test_a_key_sees_only_its_own_collection_and_is_named_as_the_sender(service, client, taught):
    key = client.create_key("teach", name="till 3", collection=client.collection)
    with type(client)(service.url, key.key, collection=client.collection) as teacher:
        task = teacher.learn(zipped(photos("disc", each=2)))
        own, foreign = next(teacher.images()), next(taught.images())
        assert (own.key_id, own.key_name, own.task_id) == (key.id, "till 3", task.id)
        for ask in (teacher.image, teacher.image_file, lambda image: teacher.change_images(remove=[image])):
            with pytest.raises(NotFound):
                ask(foreign.id)
        for ask in (teacher.rebuild, lambda: teacher.undo(task.id), lambda: teacher.remove_image(own.id)):
            with pytest.raises(Forbidden):
                ask()
    with pytest.raises(NotFound):
        client.remove_image(foreign.id, purge=True)
    client.change_images(relabel={own.id: "plate"})
    assert client.image(own.id) == own.model_copy(update={"label": "plate"})


def test_changes_are_made_all_or_not_at_all(client, http):
    client.learn(zipped(photos("disc", "grid", each=2)))
    first, second, *_ = (image.id for image in client.images())

    def change(**body):
        return http("POST", "/images/changes", json=body)

    refused(change(remove=[first, "absent"]), 404, "absent")
    refused(change(remove=[first], relabel=[{"id": first, "label": "a"}]), 422, first)
    refused(change(relabel=[{"id": second, "label": label} for label in "ab"]), 422, second)
    refused(change(), 422, "relabel")
    assert change(relabel=[{"id": first, "label": "disc"}]).json()["task_id"] is None
    assert next(client.versions()).version == 1


def test_images_are_listed_in_pages_by_label_and_by_task(client, http):
    first = client.learn(zipped(photos("disc", "grid", each=3)))
    client.learn(zipped(photos("disc", each=2, start=3)))
    assert names(client, label="disc") == [f"disc/{n}.jpg" for n in range(5)]
    assert names(client, label="disc", task=first.id) == [f"disc/{n}.jpg" for n in range(3)]
    assert names(client, label="absent") == names(client, task="absent") == []
    page = http("GET", "/images", {"limit": 5}).json()
    rest = http("GET", "/images", {"limit": 5, "cursor": page["next"]}).json()
    assert (len({image["id"] for image in page["items"] + rest["items"]}), rest["next"]) == (8, None)


def test_mislabelled_images_of_any_task_are_doubted_until_they_are_moved(client, http):
    client.learn(zipped(photos("disc", "triangle", each=8) | {"disc/odd.jpg": photo("cross", 20)}))
    client.learn(zipped(photos("cross", each=8) | {"cross/odd.jpg": photo("triangle", 20)}))
    doubts = list(client.images(doubtful=True))
    assert sorted((image.name, image.suggested) for image in doubts) == [
        ("cross/odd.jpg", "triangle"),
        ("disc/odd.jpg", "cross"),
    ]
    assert next(client.images(doubtful=True, label="cross")).name == "cross/odd.jpg"
    assert http("GET", "/images", {"doubtful": True, "limit": 1}).json()["next"] == "1"
    client.change_images(relabel={image.id: image.suggested for image in doubts})
    assert names(client, doubtful=True) == []


def test_sync_removes_only_what_its_own_folder_has_lost(client, tmp_path):
    shop = write_folder(tmp_path / "shop", photos("disc", "grid", "dots", each=3))
    client.learn(shop, write_folder(tmp_path / "other", photos("disc", each=1, start=9)))
    (shop / "disc/0.jpg").unlink()
    assert client.learn(shop / "disc", sync=True).removed == 1
    for path in (shop / "dots").iterdir():
        path.unlink()
    (shop / "grid/0.jpg").write_bytes(b"cut short")
    assert client.preview(shop, sync=True).removed == [f"shop/dots/{n}.jpg" for n in range(3)]
    (shop / "grid/0.jpg").write_bytes(photo("grid", 0))
    task = client.learn(shop.rename(tmp_path / "renamed"), sync=True)
    assert (outcome(task), counts(client)) == ((0, 5, 0, 3), {"disc": 3, "grid": 3})
    client.undo(task.id)
    assert counts(client)["dots"] == 3


def test_near_copies_count_as_one_and_a_held_out_one_is_not_scored(client):
    burst = {f"train/cross/{n}.jpg": data for n, data in enumerate(frames(encoded(drawing("cross", size=400)), 6))}
    files = {f"train/{name}": data for name, data in photos("disc", "grid").items()} | burst
    files |= {"val/cross/leak.jpg": files.pop("train/cross/5.jpg"), "val/disc/fair.jpg": photo("disc", 50)}
    task = client.learn(zipped(files))
    report = client.report(task.id)
    assert (counts(client)["cross"], report.method, report.images) == (5, "validation", 1)
    assert [warning[:22] for warning in task.warnings] == ["The images of 'cross' ", "Not scored, as near co"]


def test_without_kept_images_everything_but_pictures_works(service, client):
    client.learn(zipped(photos("disc", "grid")))
    task = next(client.tasks())
    assert len(service.stored(f"images/{task.id}")) == 20
    client.configure_collection(client.collection, keep_images=False)
    client.restore_version(1)
    second = client.learn(zipped(photos("disc", "grid", "dots")))
    assert outcome(second) == (5, 10, 0, 0)
    assert service.stored(f"images/{task.id}") == service.stored(f"images/{second.id}") == []
    image = next(client.images(label="dots"))
    with pytest.raises(NotFound, match="not kept"):
        client.image_thumbnail(image.id)
    client.undo(client.change_images(relabel={image.id: "disc"}).task_id)
    assert counts(client) == {"disc": 5, "grid": 5, "dots": 5}


def test_a_purged_image_stays_out_of_every_version(service, client):
    task = client.learn(zipped(photos("disc", "grid") | {"cross/only.jpg": photo("cross")}))
    image = next(client.images(label="cross"))
    client.remove_image(image.id)
    client.remove_image(image.id, purge=True)
    assert not [path for path in service.stored(f"images/{task.id}") if image.digest in path.name]
    client.restore_version(1)
    assert counts(client) == {"disc": 5, "grid": 5}
    old = client.evaluate(zipped(photos("disc", "cross", each=1, start=50)), version=1)
    assert client.report(old.id).accuracy == 0.5


def test_a_reference_to_a_file_that_the_collection_lacks_is_skipped(client, http):
    client.learn(zipped(photos("disc", each=1)))
    (image,) = client.images()
    parts = [("files", (f"grid/{n}.jpg", reference_to(digest))) for n, digest in enumerate((image.digest, "0" * 64))]
    task = client.wait(http("POST", "/tasks", files=parts).json()["id"])
    assert (counts(client), [skip.name for skip in task.skipped]) == ({"grid": 1}, ["grid/1.jpg"])
