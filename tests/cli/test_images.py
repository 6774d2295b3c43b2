import json
import re

import pytest

from tests.cli.running import run
from tests.support.pictures import photo, photos, write_folder, zipped
from tests.support.processes import ADMIN_KEY, Service, eventually


@pytest.fixture
def shop(tmp_path):
    return write_folder(tmp_path / "shop", photos("disc", "grid", each=4))


def counts(client):
    return {found.label: found.images for found in client.classes()}


def undo(pedcc, printed):
    """Run the printed command, with no collection set beforehand."""
    (command,) = re.findall(r"To undo: pedcc (.*)", printed)
    return pedcc(*command.split(), collection="default")


def test_learning_twice_a_correction_and_its_undo(pedcc, client, shop):
    pedcc("learn", shop)
    assert "Nothing new: 8 images already taught" in pedcc("learn", shop, "--dry-run")
    again = pedcc("learn", shop)
    assert "Nothing new: 8 images already taught" in again
    assert "undo" not in again
    (shop / "disc/0.jpg").rename(shop / "grid/moved.jpg")
    write_folder(shop, photos("dots", each=2))
    tally = "2 new images, 7 already taught, 1 moved from another class."
    assert tally in pedcc("learn", shop, "--dry-run")
    printed = pedcc("learn", shop)
    assert f"Learned 3 images.\n{tally}" in printed
    assert counts(client) == {"disc": 3, "grid": 5, "dots": 2}
    undone = undo(pedcc, printed)
    assert counts(client) == {"disc": 4, "grid": 4}
    pedcc("tasks", "undo", next(client.tasks()).id, status=3)
    undo(pedcc, undone)
    assert counts(client) == {"disc": 3, "grid": 5, "dots": 2}


def test_the_same_photos_with_new_training_options_are_a_change(pedcc, client, shop):
    first = client.learn(shop)
    printed = pedcc("learn", shop, "--epochs", 3)
    assert "Learned 2 classes again" in printed
    undo(pedcc, printed)
    assert [expert.id for expert in client.experts()] == [first.expert_id]


def test_sync_lists_what_goes_and_asks_only_a_person(pedcc, client, shop):
    pedcc("learn", shop, "--sync", typed="")
    (shop / "disc/1.jpg").unlink()
    assert "shop/disc/1.jpg" in pedcc("learn", shop, "--sync", "--dry-run")
    assert "shop/disc/1.jpg" in pedcc("learn", shop, "--sync", typed="n\n", status=1)
    assert counts(client)["disc"] == 4
    for arguments, typed in (([], "y\n"), (["--yes"], "n\n"), ([], None)):
        printed = pedcc("learn", shop, "--sync", *arguments, typed=typed, both=True)
        assert "shop/disc/1.jpg" in printed
        assert "7 already taught, 1 removed." in printed
        assert counts(client)["disc"] == 3
        undo(pedcc, printed)
    assert json.loads(pedcc("learn", shop, "--sync", "--json"))["removed"] == 1


def test_an_image_is_named_by_id_file_or_name(pedcc, client, shop, tmp_path):
    client.learn(shop)
    wanted = next(image for image in client.images() if image.name == "shop/grid/2.jpg")
    copy = write_folder(tmp_path, {"copy.jpg": photo("grid", 2)}) / "copy.jpg"
    for text in (wanted.id, copy, "grid/2.jpg"):
        assert json.loads(pedcc("images", "show", text, "--json"))["id"] == wanted.id
    assert wanted.id in pedcc("images", "remove", "2.jpg", status=3)  # a disc has that name too
    assert "pedcc images" in pedcc("images", "remove", wanted.id, "absent.jpg", status=3)
    (shop / "grid/2.jpg").write_bytes(photo("grid", 9))
    assert "does not hold the file" in pedcc("images", "remove", "grid/2.jpg", cwd=shop, status=3)
    assert "Give the label last" in pedcc("images", "relabel", wanted.id, "disc/1.jpg", status=2)
    assert "options of the list" in pedcc("images", "--label", "disc", "remove", wanted.id, status=2)
    assert counts(client) == {"disc": 4, "grid": 4}


def test_images_are_listed_saved_and_exported(pedcc, client, shop, tmp_path):
    task = client.learn(shop)
    assert len(json.loads(pedcc("images", "--label", "disc", "--task", task.id, "--json"))["items"]) == 4
    assert "no class 'Disc'" in pedcc("images", "--label", "Disc", status=3)
    assert "absent" in pedcc("images", "export", tmp_path / "out", "--task", "absent", status=3)
    assert "raise --limit" in pedcc("images", "--limit", 2, both=True)
    assert "release 0.1" not in pedcc("images", both=True)
    pedcc("images", "get", "disc/1.jpg", cwd=tmp_path)
    assert (tmp_path / "1.jpg").read_bytes() == photo("disc", 1)
    assert "already exists" in pedcc("images", "get", "grid/1.jpg", tmp_path, status=3)
    assert "1-thumbnail.jpg" in pedcc("images", "get", "grid/1.jpg", tmp_path, "--thumbnail")
    assert "Saved 4 images" in pedcc("images", "--label", "grid", "export", tmp_path / "out")
    assert (tmp_path / "out/grid/3.jpg").read_bytes() == photo("grid", 3)
    assert "not empty" in pedcc("images", "export", tmp_path / "out", status=3)


def test_a_doubtful_image_is_relabelled_removed_and_purged(pedcc, client):
    client.learn(zipped(photos("disc", "grid", each=8) | {"disc/stray.jpg": photo("grid", 50)}))
    stray, label, suggested = pedcc("images", "--doubtful").splitlines()[1].split()[:3]
    assert (client.image(stray).name, label, suggested) == ("disc/stray.jpg", "disc", "grid")
    moved = pedcc("images", "relabel", "stray.jpg", stray, "grid")
    assert counts(client) == {"disc": 8, "grid": 9}
    assert "Relabelled 1 image" in pedcc("tasks", "show", next(client.tasks()).id)
    assert "Nothing changed" in pedcc("images", "relabel", stray, "grid")
    undo(pedcc, moved)
    undo(pedcc, pedcc("images", "remove", stray))
    assert counts(client) == {"disc": 9, "grid": 8}
    pedcc("images", "remove", stray)
    assert "disc/0.jpg" in pedcc("images", "remove", "disc/0.jpg", "--purge", status=1)  # it asks first
    assert "undo" not in pedcc("images", "purge", stray, "disc/0.jpg", "--yes")
    pedcc("versions", "restore", 1)
    assert counts(client) == {"disc": 7, "grid": 8}


def test_changes_to_classes_and_settings_print_their_undo(pedcc, client, shop):
    client.learn(shop)
    before = {entry.id: entry for entry in client.classes()}
    for change in ("rename disc plate", "merge disc grid", "metadata disc sku=1"):
        undo(pedcc, pedcc("classes", *change.split()))
        assert {entry.id: entry for entry in client.classes()} == before
    undo(pedcc, pedcc("collections", "set", client.collection, "--scoring", "cosine"))
    assert next(found.scoring for found in client.collections() if found.name == client.collection) == "gated"


def test_a_rebuild_needs_the_photos_and_erasing_them_asks_first(pedcc, client, shop, tmp_path):
    assert "keeps the photos" in pedcc("collections", "create", client.collection)
    client.learn(shop)
    rebuilt = pedcc("rebuild")
    assert "Rebuilt" in rebuilt
    undo(pedcc, rebuilt)
    off = "collections", "set", client.collection, "--no-keep-images"
    assert "for good" in pedcc(*off, status=1)
    assert all(image.kept for image in client.images())
    assert "undo" not in pedcc(*off, typed="y\n")
    assert "disc" in pedcc("rebuild", "--encoder", "fast", status=3)
    assert "Left out 8 images" in pedcc("images", "export", tmp_path / "out", status=1)
    pedcc("collections", "set", client.collection, "--keep-images")
    pedcc("learn", shop)
    assert json.loads(pedcc("rebuild", "--json"))["kind"] == "rebuild"
    assert counts(client) == {"disc": 4, "grid": 4}


def test_an_expired_report_and_a_backup_without_photos(shop, tmp_path):
    with Service(tmp_path / "service", report_seconds=1, orphan_seconds=4) as service, service.client() as client:
        task = client.learn(shop)
        for name, flags in (("with", []), ("without", ["--no-images"])):
            run("backup", tmp_path / name, *flags, data_dir=service.data_dir)
        assert (tmp_path / "with").stat().st_size > (tmp_path / "without").stat().st_size + 8 * 2000
        eventually(lambda: service.http.get(f"/tasks/{task.id}/report").status_code == 409)
        printed = run("tasks", "show", task.id, url=service.url, api_key=ADMIN_KEY)
    assert "Learned 2 classes" in printed
    assert "PEDCC_REPORT_SECONDS" in printed
