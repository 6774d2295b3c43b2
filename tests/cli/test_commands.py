import csv
import io
import json
import stat
from importlib.metadata import version

from tests.cli.running import run
from tests.support.pictures import photo, photos, write_folder
from tests.support.processes import Service, free_port


def test_learn_predict_and_evaluate(pedcc, tmp_path):
    train = write_folder(tmp_path / "photos", photos("disc", "grid") | {"disc/notes.txt": b"?"})
    test = write_folder(tmp_path / "new", photos("disc", "grid", each=1, start=50))
    assert json.loads(pedcc("learn", train, "--dry-run", "--json"))["classes"] == {"disc": 5, "grid": 5}
    printed = pedcc("learn", train)
    for line in ("Skipped photos/disc/notes.txt", "Learned 2 classes from 10 images", "Accuracy: 100.0%"):
        assert line in printed
    assert [line.split()[1] for line in pedcc("predict", test).splitlines()] == ["LABEL", "disc", "grid"]
    assert [result["label"] for result in json.loads(pedcc("predict", test, "--json"))["results"]] == ["disc", "grid"]
    assert "100.0% on 2 images" in pedcc("evaluate", test)


def test_every_change_and_list_is_a_command(pedcc, client, tmp_path):
    def listed(command, field):
        return [item[field] for item in json.loads(pedcc(command, "--json"))["items"]]

    pedcc("collections", "create", client.collection, "--unknown-rate", "0.02")
    pedcc("learn", write_folder(tmp_path, photos("disc", "grid", "dots", each=2)))
    pedcc("classes", "rename", "disc", "plate")
    pedcc("classes", "metadata", "plate", "sku=007", "price:=2.5")
    pedcc("classes", "merge", "dots", "plate")
    assert "pedcc versions restore 4" in pedcc("classes", "delete", "grid")
    assert listed("classes", "metadata") == [{"sku": "007", "price": 2.5}]
    pedcc("versions", "restore", 1)
    assert listed("classes", "label") == ["disc", "dots", "grid"]
    assert "Learned 3 classes" in pedcc("tasks", "show", *listed("tasks", "id"))
    (expert,) = listed("experts", "id")
    pedcc("experts", "remove", expert, "--purge", status=1)  # it asks first
    pedcc("experts", "remove", expert, "--purge", "--yes")
    assert "Purged" in pedcc("versions")
    pedcc("collections", "delete", client.collection, "--yes")
    assert client.collection not in listed("collections", "name")


def test_metadata_is_text_unless_given_as_json(pedcc, client):
    client.learn(photo("disc"), label="disc")
    texts = {"sku": "0042", "ean": "73108", "sold": "true", "note": "null", "quoted": '"a"', "link": "a:=b", "no": ""}
    pedcc("classes", "metadata", "disc", *(f"{name}={text}" for name, text in texts.items()), "n:=7", 'l:=[1, "a"]')
    for wrong in ("sku:=0042", "sku:=NaN", "sku:=1e999"):
        assert "is not JSON" in pedcc("classes", "metadata", "disc", wrong, status=2)
    assert client.find_class("disc").metadata == texts | {"n": 7, "l": [1, "a"]}


def test_the_version_needs_no_service():
    assert run("--version") == f"pedcc {version('pedcc')}\n"


def test_a_key_works_until_it_is_revoked(pedcc):
    made = json.loads(pedcc("keys", "create", "monitor", "--json"))
    assert "pedcc_tasks" in pedcc("metrics", api_key=made["key"])
    pedcc("keys", "revoke", made["id"])
    assert "PEDCC_API_KEY" in pedcc("metrics", api_key=made["key"], status=4)


def test_labels_and_names_stay_text_in_a_spreadsheet_and_a_terminal(pedcc, client, tmp_path):
    client.learn(photo("disc"), label="=1+1")
    folder = write_folder(tmp_path, {"a\x1b[2J.jpg": photo("disc")})
    assert next(csv.DictReader(io.StringIO(pedcc("predict", folder, "--csv"))))["label"] == "'=1+1"
    assert "\x1b" not in pedcc("predict", folder)


def test_exit_codes_and_messages_say_what_went_wrong(pedcc, client, tmp_path):
    folder = write_folder(tmp_path, {"disc/cut.jpg": photo("disc")[:2000]})
    assert "pedcc serve" in pedcc("classes", url=f"http://127.0.0.1:{free_port()}", status=5)
    assert "Teach it first" in pedcc("predict", folder, status=3)
    assert "does not exist" in pedcc("learn", tmp_path / "absent", status=2)
    assert "No image can be used" in pedcc("learn", folder, status=1)
    client.learn(photo("disc"), label="disc")
    assert "1 file could not be read" in pedcc("predict", folder, status=1)


def test_the_first_start_makes_a_private_key_that_the_command_finds_and_later_starts_are_offline(service, tmp_path):
    with Service(tmp_path, admin_key=None, HF_HUB_OFFLINE=1) as fresh:
        key_file = fresh.data_dir / "admin.key"
        assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
        assert str(key_file) in fresh.log
        assert key_file.read_text().strip() not in fresh.log
        assert json.loads(run("classes", "--json", url=fresh.url, XDG_STATE_HOME=tmp_path))["items"] == []
        assert "already running" in run("serve", "--port", 0, "--data-dir", fresh.data_dir, status=1)
        assert "another --port" in run("serve", "--port", fresh.port, status=1)
        assert "Saved 0 experts" in run("backup", tmp_path / "backup.zip", data_dir=fresh.data_dir)
        assert "Restored 0 experts" in run("restore", tmp_path / "backup.zip", data_dir=tmp_path / "other")
