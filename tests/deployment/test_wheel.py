import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support.pictures import photo, photos, zipped
from tests.support.processes import Service


def test_the_wheel_serves_migrates_learns_and_shows_the_console_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, Path(__file__).parents[2]], check=True)
    venv.create(home := tmp_path / "environment")
    python = home / "bin/python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    # The dependencies take gigabytes, so they are borrowed. A path added this way brings no editable install along.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    origins = "import pedcc, pedcc_migrations as m, pedcc_workers as w; print(*(p.__file__ for p in (pedcc, m, w)))"
    assert subprocess.check_output([python, "-I", "-c", origins], text=True).count(str(packages)) == 3

    with Service(tmp_path, (home / "bin/pedcc", "serve")) as service:
        service.client().learn(zipped(photos("disc", "grid")))
        assert service.client().predict(photo("grid", 50)).label == "grid"
        assert [service.http.get(path).status_code for path in ("/", "/console/pages/teach.js")] == [200, 200]
