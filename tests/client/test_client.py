import io
import subprocess
import sys

import pytest
from PIL import Image

from pedcc import Client
from pedcc.errors import Invalid, Unauthenticated, Unreachable
from tests.support.answers import roughly
from tests.support.pictures import KINDS, drawing, photo, photos, write_folder
from tests.support.processes import free_port


def top(answer):
    return answer.model_dump()["top"]


def test_paths_bytes_and_pil_images_get_the_same_answer(taught, tmp_path):
    path = write_folder(tmp_path, {"one.jpg": photo("grid", 50)}) / "one.jpg"
    answers = [taught.predict(source) for source in (path, str(path), path.read_bytes(), Image.open(path))]
    assert list(map(top, answers)) == [roughly(top(answers[0]))] * 4
    assert answers[0].label == "grid"


def test_a_pil_image_keeps_its_orientation(taught):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    drawing("triangle").rotate(90).save(file, "PNG", exif=exif)
    assert top(taught.predict(Image.open(file))) == roughly(top(taught.predict(drawing("triangle"))))


def test_many_images_come_back_in_order_across_batches(taught):
    kinds = [KINDS[n * n % 4] for n in range(70)]
    results = list(taught.predict_many([*(photo(kind, 50) for kind in kinds), b"?"]))
    assert [result.label for result in results[:-1]] == kinds
    assert "not an image" in results[-1].error


def test_a_folder_is_taught_with_progress_and_without_its_hidden_files(client, tmp_path):
    files = photos("disc", "grid", each=20) | {".cache/disc/1.jpg": photo("dots"), 'disc/a "b" \\c.txt': b"?"}
    stages = []
    task = client.learn(write_folder(tmp_path, files), on_progress=lambda progress: stages.append(progress.stage))
    assert (task.classes, task.accepted, len(task.skipped)) == (["disc", "grid"], 40, 1)
    assert stages


def test_errors_carry_the_cause(service, taught, tmp_path):
    with pytest.raises(Unauthenticated, match="wrong"):
        Client(service.url, "wrong").learn(photo("disc"), label="disc")
    with pytest.raises(Unreachable, match="pedcc serve"):
        Client(f"http://127.0.0.1:{free_port()}", "key").predict(photo("disc"))
    with pytest.raises(Invalid, match=r"absent\.jpg"):
        taught.predict(tmp_path / "absent.jpg")
    with pytest.raises(Invalid, match="give a label"):
        taught.learn(photo("disc"))


@pytest.mark.parametrize("code", ["from pedcc import Client", "from pedcc.cli.main import build; build()"])
def test_the_client_and_the_command_load_nothing_heavy(code):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not {"torch", "numpy", "openvino", "sqlalchemy", "fastapi"}.intersection(loaded.split())
