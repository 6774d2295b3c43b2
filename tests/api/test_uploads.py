import io
import socket

import httpx
import pytest
from PIL import Image

from tests.support.answers import refused
from tests.support.pictures import encoded, photo, photos, write_folder, zipped
from tests.support.processes import ADMIN_KEY, Service, eventually


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_task_files": 20, "max_task_bytes": 2_000_000, "max_image_bytes": 500_000, "max_image_pixels": 90_000}
    limits |= {"max_classes": 3, "max_queued_tasks": 1, "max_waiting_predictions": 1, "upload_stall_seconds": 3}
    with Service(tmp_path_factory.mktemp("strict"), encoder="none", **limits) as service:
        yield service


def nothing_kept(service):
    return eventually(lambda: not (service.stored("uploads") or service.http.get("/tasks").json()["items"]))


def multipart(files):
    request = httpx.Request("POST", "http://127.0.0.1", files=[("files", file) for file in files.items()])
    return request.headers["content-type"], request.read()


def started(service, path, content_type, length, sent, headers=""):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=60)
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Type: {content_type}\r\n"
    connection.sendall(f"{head}{headers}Content-Length: {length}\r\n\r\n".encode() + sent)
    return connection


@pytest.mark.parametrize(
    ("files", "setting"),
    [
        ([("files", file) for file in photos("disc", "grid", each=15).items()], "PEDCC_MAX_TASK_FILES"),
        ({"archive": zipped(photos("disc", "grid", each=15))}, "PEDCC_MAX_TASK_FILES"),
        ({"archive": zipped({"disc/1.bmp": bytes(3_000_000)})}, "PEDCC_MAX_TASK_BYTES"),
        ({"archive": zipped(photos("disc", "grid", "dots", "cross", each=1))}, "PEDCC_MAX_CLASSES"),
    ],
    ids=["loose files", "archived files", "unpacked bytes", "classes"],
)
def test_an_upload_past_a_limit_names_it_and_leaves_nothing(strict, files, setting):
    refused(strict.http.post("/tasks", files=files), 413, setting)
    assert nothing_kept(strict)


def test_an_image_past_a_limit_is_skipped(strict):
    files = {"a/wide.png": encoded(Image.new("L", (400, 400))), "a/heavy.jpg": photo("disc") + bytes(600_000)}
    skipped = strict.http.post("/previews", files={"archive": zipped(files)}).json()["skipped"]
    assert "PEDCC_MAX_IMAGE_PIXELS" in skipped[0]["reason"]
    assert "PEDCC_MAX_IMAGE_BYTES" in skipped[1]["reason"]


@pytest.mark.parametrize("path", ["/tasks", "/predict"])
def test_a_declared_size_past_the_limit_is_refused_before_the_body(strict, path):
    with started(strict, path, "multipart/form-data; boundary=x", 10**9, b"") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_cut_upload_is_never_taken_for_a_whole_one(strict):
    content_type, body = multipart(photos("disc", "grid"))
    for end in (len(body) // 2, body.rindex(b"\r\n--")):
        response = strict.http.post("/tasks", content=body[:end], headers={"Content-Type": content_type})
        refused(response, 400, "cut short")
        started(strict, "/tasks", content_type, len(body), body[:end]).close()
    refused(strict.http.post("/tasks", files={"archive": zipped(photos("disc", "grid"))[:-30]}), 422, "cut short")
    assert nothing_kept(strict)


def test_a_stalled_upload_takes_no_place_among_the_predictions_and_is_dropped(strict):
    with started(strict, "/predict", "image/jpeg", 1000, b"\xff", "Expect: 100-continue\r\n") as connection:
        assert connection.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"  # it has been let in, and its body is awaited
        refused(strict.http.post("/predict", content=photo("disc")), 409, "no expert yet")
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_a_full_queue_of_tasks_answers_503(strict):
    client, archive = strict.client("queue"), zipped(photos("disc", "grid", each=10))
    running = client.learn(archive, wait=False, epochs=10_000)
    eventually(lambda: client.task(running.id).status == "running")
    waiting = client.learn(archive, wait=False)
    refused(strict.http.post("/tasks", files={"archive": archive}), 503, "PEDCC_MAX_QUEUED_TASKS")
    for task in (waiting, running):
        client.cancel(task.id)


def test_fifty_thousand_loose_files_fit_one_request(http):
    def tiny(number):
        file = io.BytesIO()
        Image.new("RGB", (1, 1), number).save(file, "BMP")
        return "files", (f"{number % 2}/{number}.bmp", file.getvalue())

    request = httpx.Request("POST", "http://127.0.0.1", files=[tiny(number) for number in range(50_000)])
    response = http(
        "POST", "/previews", content=request.read(), headers={"Content-Type": request.headers["content-type"]}
    )
    assert response.json()["classes"] == {"0": 25_000, "1": 25_000}


@pytest.mark.parametrize(
    ("parameters", "label"),
    [
        ('filename="%C3%84pfel%2F1.jpg"', "Äpfel"),
        ("filename=\"=?utf-8?B?w4RwZmVsLzEuanBn?=\"; filename*=utf-8''%C3%84pfel%2F1.jpg", "Äpfel"),
        ('filename="=?utf-8?B?w4RwZmVsLzEuanBn?="', "Äpfel"),
        ('filename="50%20off/1.jpg"', "50%20off"),
    ],
)
def test_part_names_are_read_as_their_library_wrote_them(service, parameters, label):
    body = f"--xx\r\nContent-Disposition: form-data; name=files; {parameters}\r\n\r\n".encode()
    body += photo("disc") + b"\r\n--xx--\r\n"
    preview = service.http.post("/previews", content=body, headers={"content-type": "multipart/form-data; boundary=xx"})
    assert preview.json()["classes"] == {label: 1}


@pytest.mark.parametrize("field", ["archive", "files"])
def test_a_table_is_sent_beside_an_archive(service, field):
    images = zipped({"images/1.jpg": photo("disc"), "images/2.jpg": photo("grid")})
    files = [("archive", ("images.zip", images)), (field, ("labels.csv", b"id,label\n1,0\n2,1"))]
    preview = service.http.post("/previews", files=files).json()
    assert (preview["classes"], preview["skipped"]) == ({"0": 1, "1": 1}, [])
    assert "labels are numbers" in preview["warnings"][0]


def test_the_client_sends_tables_and_splits_as_paths(client, tmp_path):
    train = write_folder(tmp_path / "train", {"1.jpg": photo("disc"), "2.jpg": photo("grid")})
    test = write_folder(tmp_path / "test", {"1.jpg": photo("disc", 7)})
    (tmp_path / "train.csv").write_text("id,label\n1,disc\n2,grid")
    (tmp_path / "test.csv").write_text("id,label\n1,disc")
    preview = client.preview(train, test, tmp_path / "train.csv", tmp_path / "test.csv")
    assert (preview.classes, preview.held_out) == ({"disc": 1, "grid": 1}, 1)
