"""A fault of the user's files or folders is one message that names them."""

import os
import subprocess
from pathlib import Path

import pytest

from pedcc.services.admin import backups
from pedcc.services.backend import Backend
from pedcc.settings import Settings
from tests.support.pictures import photos, write_folder
from tests.support.processes import ADMIN_KEY, PEDCC, environment, free_port
from tests.support.servers import program

BACKUP = Path(__file__).parents[1] / "fixtures" / "backup-1.zip"


def complaint(*arguments, **settings):
    # Root gives up its right to pass over permissions.
    rights = "-dac_override,-dac_read_search"
    plain = [program("setpriv"), f"--bounding-set={rights}", f"--inh-caps={rights}"] if os.geteuid() == 0 else []
    command = [*plain, PEDCC, *map(str, arguments)]
    done = subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr
    assert done.returncode != 0
    return done.stderr.splitlines()[-1]


@pytest.fixture
def data(tmp_path):
    backups.restore(Settings(data_dir=tmp_path / "data"), BACKUP)
    yield tmp_path / "data"
    subprocess.run(["chmod", "-R", "u+rwX", tmp_path], check=True)


def read_only(folder):
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)


FAULTS = {
    "a read-only folder": read_only,
    "a closed folder": lambda data: data.chmod(0),
    "a closed registry": lambda data: (data / "registry.sqlite").chmod(0),
    "a damaged registry": lambda data: (data / "registry.sqlite").write_text("some text" * 99),
    "a closed key": lambda data: (data / "admin.key").touch(0),
    "a key in UTF-16": lambda data: (data / "admin.key").write_text("key", encoding="utf-16"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_serving(data, fault):
    FAULTS[fault](data)
    assert str(data) in complaint("serve", "--port", 0, data_dir=data, XDG_STATE_HOME=data.parent)


@pytest.mark.parametrize("fault", ["a closed folder", "a damaged registry"])
def test_backing_up_and_restoring(data, fault):
    FAULTS[fault](data)
    assert str(data) in complaint("backup", data.parent / "new.zip", data_dir=data)
    assert str(data) in complaint("restore", BACKUP, data_dir=data)


def test_restoring_into_a_read_only_registry(tmp_path):
    Backend(Settings(data_dir=tmp_path)).database.close()
    (tmp_path / "registry.sqlite").chmod(0o400)
    assert "registry.sqlite cannot be used" in complaint("restore", BACKUP, data_dir=tmp_path)


def test_a_backup_with_no_place_to_go(data):
    target = data.parent / "absent" / "new.zip"
    assert f"{target} cannot be written" in complaint("backup", target, data_dir=data)


def test_a_key_file_that_a_client_cannot_read(data):
    (data / "admin.key").write_text("key", encoding="utf-16")
    assert "key" in complaint("classes", url=f"http://127.0.0.1:{free_port()}", data_dir=data)


@pytest.mark.parametrize("command", ["learn", "predict"])
@pytest.mark.parametrize("closed", ["disc", "disc/*"])
def test_photos_that_cannot_be_read(service, taught, tmp_path, command, closed):
    path = next(write_folder(tmp_path, photos("disc", each=1)).glob(closed))
    path.chmod(0)
    options = ["--dry-run"] if command == "learn" else []
    said = complaint(command, tmp_path, *options, url=service.url, api_key=ADMIN_KEY, collection=taught.collection)
    path.chmod(0o700)
    assert "Permission denied" in said
