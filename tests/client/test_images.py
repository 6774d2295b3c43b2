from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcc.client.exporting import safe_name
from pedcc.errors import Conflict, Invalid, NotFound
from pedcc.names import is_litter, tidy_name
from tests.support.pictures import KINDS, photo, photos, write_folder, zipped

LABELS = [
    *("a/b", "a_b", "a\\b", "..", ".", "../../out", "/etc", ".hidden", "train", "test", "images", "NA", "nan"),
    *("unlabelled", "#N/A", "1", "1.0", "Lime", "lime", "CON", "Thumbs.db", "metadata.jsonl", "é" * 255, "x\u2028y"),
]


def held(client):
    return sorted((image.digest, image.label) for image in client.images())


def test_images_are_viewed_changed_and_the_change_undone(client):
    client.learn(zipped(photos("disc", "grid", each=3)))
    before = held(client)
    by_name = {image.name: image for image in client.images()}
    first, second = by_name["disc/0.jpg"], by_name["grid/0.jpg"]
    assert client.image(first.id) == first
    assert client.image_file(first.id) == photo("disc", 0)
    assert client.image_thumbnail(first.id).startswith(b"\xff\xd8")
    changed = client.change_images(relabel={first.id: "plate"}, remove=iter([second.id]))
    assert (changed.relabelled, changed.removed) == (1, 1)
    assert [image.id for image in client.images(label="plate")] == [first.id]
    client.undo(changed.task_id)
    assert held(client) == before
    with pytest.raises(Conflict):
        client.undo(changed.task_id)
    client.remove_image(first.id, purge=True)
    with pytest.raises(NotFound):
        client.image_file(first.id)


@pytest.mark.parametrize("folder", ["export", "test", ".hidden"])
def test_an_export_is_read_back_exactly_whatever_its_labels_hold(service, client, tmp_path, folder):
    first = client.learn(zipped({f"{n}/0.jpg": photo(KINDS[n % 6], n) for n in range(len(LABELS))}))
    client.change_images(relabel={image.id: LABELS[int(image.label)] for image in client.images(task=first.id)})
    names = ["a/x.jpg", "b/x.jpg", "c/X.JPG", "d/x-2.jpg", "e/ y.jpg ", "f/labels.csv", "g/a:b?.jpg", "h/" + "n" * 300]
    client.learn(zipped({name: photo("disc", 100 + n) for n, name in enumerate(names)}), label="Lime")
    target = tmp_path / "inner" / folder
    exported = client.export_images(target)
    assert (exported.saved, exported.not_kept) == (len(LABELS) + len(names), [])
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(target) for path in written)
    assert len({str(path).lower() for path in written}) == len(written)
    with service.client(f"{client.collection}-copy") as copy:
        copy.learn(target)
        assert held(copy) == held(client)
    assert client.learn(target).accepted == 0


def test_an_export_overwrites_nothing_and_names_what_is_not_kept(client, tmp_path):
    client.create_collection(client.collection, keep_images=False)
    client.learn(zipped(photos("disc", each=2)))
    client.configure_collection(client.collection, keep_images=True)
    client.learn(zipped(photos("grid", each=2)))
    exported = client.export_images(tmp_path / "all")
    assert (exported.saved, sorted(i.name for i in exported.not_kept)) == (2, ["disc/0.jpg", "disc/1.jpg"])
    mine = write_folder(tmp_path / "mine", {"grid/0.jpg": b"mine"})
    for target, cause in ((mine, "not empty"), (mine / "grid/0.jpg", "Not a directory")):
        with pytest.raises(Invalid, match=cause):
            client.export_images(target)
    assert (mine / "grid/0.jpg").read_bytes() == b"mine"


@given(st.text(st.sampled_from("./\\ \t\0aé\u0301:") | st.characters()) | st.sampled_from(LABELS))
def test_any_text_becomes_one_visible_name(text):
    name = safe_name(text)
    assert Path(name).parts == (name,)
    assert name == name.strip() == tidy_name(name)
    assert not is_litter(name)
    assert len(name.encode()) < 128


def test_a_rebuild_keeps_the_images(client):
    client.learn(zipped(photos("disc", "grid", each=3)))
    before = list(client.images())
    task = client.rebuild()
    assert (task.kind, task.status, task.version) == ("rebuild", "succeeded", 2)
    assert [image.id for image in client.images()] == [image.id for image in before]
    assert client.predict(photo("grid", 50)).label == "grid"
