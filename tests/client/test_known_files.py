"""Files that a collection has are not uploaded again, and nothing else differs from a whole upload."""

import io
import tarfile
import zipfile
from functools import cache

import numpy as np
import pytest
from PIL import Image

from pedcc.errors import Invalid, NotFound
from tests.support.pictures import drawing, encoded, photo, photos, tarred, write_folder, zipped


@cache
def large(kind, number):
    """About 50 kB that no archive can shrink."""
    noise = np.random.default_rng(number).integers(-12, 12, (160, 160, 3))
    pixels = np.asarray(drawing(kind, number, size=160)) + noise
    return encoded(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))


def batch(*kinds, each=4):
    return {f"{kind}/{n}.png": large(kind, n) for kind in kinds for n in range(each)}


@pytest.fixture
def sent(client):
    """The bytes of each request that `client` makes, by its path."""
    requests = []

    def record(request):
        requests.append((request.url.path, len(request.read())))

    client._connection._http.event_hooks["request"].append(record)
    return requests


def last_upload(sent):
    return [size for path, size in sent if path in ("/tasks", "/previews", "/evaluations")][-1]


def saved(path, data):
    path.write_bytes(data)
    return path


FORMS = {
    "folder": lambda folder, files: [write_folder(folder / "shop", files)],
    "zip": lambda folder, files: [saved(folder / "shop.zip", zipped(files))],
    "zip in memory": lambda folder, files: [zipped(files)],
    "tar.gz": lambda folder, files: [saved(folder / "shop.tar.gz", tarred(files, "w:gz"))],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_second_learn_uploads_only_what_is_new(client, sent, tmp_path, form):
    files = batch("disc", "grid")
    client.learn(*FORMS[form](tmp_path, files))
    whole = last_upload(sent)
    assert "/images/known" not in dict(sent)  # an empty collection knows nothing
    again = client.learn(*FORMS[form](tmp_path, files))
    assert (again.accepted, again.already_taught, again.skipped) == (0, 8, [])
    assert last_upload(sent) < whole / 20
    more = client.learn(*FORMS[form](tmp_path, files | batch("dots", each=1)))
    assert (more.accepted, more.already_taught) == (1, 8)
    assert last_upload(sent) < len(large("dots", 0)) + whole / 20


def test_loose_files_and_bytes_move_without_being_uploaded(client, sent, tmp_path):
    client.learn(zipped(batch("disc", "grid")))
    task = client.learn(saved(tmp_path / "a.png", large("disc", 0)), large("disc", 1), label="plate")
    assert (task.accepted, task.relabelled) == (2, 2)
    assert last_upload(sent) < 2000
    assert {client.image_file(image.id) for image in client.images(label="plate")} == {large("disc", n) for n in (0, 1)}


def in_code_page(files):
    return tarred(files, format=tarfile.GNU_FORMAT, encoding="cp866")


def with_a_name_twice(files):
    file = io.BytesIO(tarred(files))
    with tarfile.open(fileobj=file, mode="a") as archive:
        archive.addfile(archive.getmember("disc/0.png"), io.BytesIO(files["disc/0.png"]))
    return file.getvalue()


def with_a_link(files):
    file = io.BytesIO(zipped(files))
    with zipfile.ZipFile(file, "a") as archive:
        link = zipfile.ZipInfo("disc/link.png")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "0.png")
    return file.getvalue()


BOTH = batch("disc", "grid")
FLAT = {name.replace("/", "-"): data for name, data in BOTH.items()}
TABLE = "\n".join(["file_name,label", "gone.png,disc", *(f"{name},{name[:4].upper()}" for name in FLAT)]).encode()
ODDS = {
    "disc/notes.txt": b"?",
    "disc/.hidden.png": large("dots", 0),
    "grid/copy.png": BOTH["grid/0.png"],
    "disc/x": b"",
}
UPLOADS = {
    "skipped files": ({"a.zip": zipped(BOTH | ODDS | {"disc/rival.png": BOTH["grid/1.png"]})}, {}),
    "splits by the archives' names": ({"train.zip": zipped(BOTH), "test.tar": tarred(batch("disc", each=6))}, {}),
    "a table inside": ({"a.tgz": tarred(FLAT | {"labels.csv": TABLE}, "w:gz")}, {}),
    "a table beside": ({"a.zip": zipped(FLAT), "labels.csv": TABLE}, {}),
    "a code page": ({"a.tar": in_code_page({f"я{n}": d for n, d in BOTH.items()})}, {"name_encoding": "cp866"}),
    "names outside it": ({"a.zip": zipped({f"果{n}": d for n, d in BOTH.items()})}, {"name_encoding": "cp437"}),
    "a name twice": ({"a.tar": with_a_name_twice(BOTH)}, {}),
    "a link": ({"a.zip": with_a_link(BOTH)}, {}),
}


@pytest.mark.filterwarnings("error")
def test_archives_are_read_just_as_when_sent_whole(client, http, sent, tmp_path):
    client.learn(zipped(BOTH))
    for case, (files, options) in UPLOADS.items():
        paths = [saved(tmp_path / name, data) for name, data in files.items()]
        parts = [("archive", (str(path), path.read_bytes())) for path in paths]
        encoding = options.get("name_encoding", "utf-8")
        whole = http("POST", "/previews", files=parts, data={"options": f'{{"name_encoding": "{encoding}"}}'})
        assert client.preview(*paths, **options).model_dump() == whole.json(), case
        assert (last_upload(sent) < sum(map(len, files.values())) / 4) == (case != "a link"), case


def test_a_damaged_archive_gets_the_services_message(client):
    client.learn(zipped(BOTH))
    for cut in (zipped(BOTH)[:-100], tarred(BOTH)[:200_000]):
        with pytest.raises(Invalid, match=r"image-0: The (ZIP|tar) archive is cut short"):
            client.learn(cut)


def test_evaluations_and_training_options_get_the_pixels(client, sent):
    client.learn(zipped(BOTH))
    whole = last_upload(sent)
    client.evaluate(zipped(BOTH))
    assert last_upload(sent) >= whole
    client.preview(zipped(BOTH), seed=1)
    assert last_upload(sent) >= whole
    with pytest.raises(Invalid, match="no such option"):
        client.learn(zipped(BOTH), sink=True)


@pytest.mark.parametrize("form", ["folder", "zip"])
def test_a_file_that_changes_after_it_was_compared_is_sent_as_it_now_is(client, tmp_path, form):
    sources = FORMS[form](tmp_path, BOTH)
    client.learn(*sources)

    def change(response):
        if response.url.path == "/images/known" and len(response.request.content) > 100:
            FORMS[form](tmp_path, BOTH | {"disc/0.png": large("disc", 9)})

    client._connection._http.event_hooks["response"].append(change)
    task = client.learn(*sources)
    assert (task.accepted, task.already_taught) == (1, 7)
    assert [client.image_file(image.id) for image in client.images(task=task.id)] == [large("disc", 9)]


def test_a_service_without_the_route_gets_whole_files(client, sent):
    def to_nowhere(request):
        request.url = request.url.copy_with(path=request.url.path.replace("/images/known", "/absent"))

    client.learn(zipped(BOTH))
    whole = last_upload(sent)
    client._connection._http.event_hooks["request"].append(to_nowhere)
    with pytest.raises(NotFound):
        client._ask_known([])
    assert client.learn(zipped(BOTH)).already_taught == 8
    assert last_upload(sent) == whole


def test_more_files_than_one_request_may_ask_about(client, sent, tmp_path):
    client.learn(zipped(photos("disc", each=2)))
    notes = {f"disc/{n}.bin": b"%d" % n for n in range(2100)}
    preview = client.preview(write_folder(tmp_path, notes | {"disc/a.jpg": photo("disc")}))
    assert (preview.already_taught, len(preview.skipped)) == (1, 2100)
