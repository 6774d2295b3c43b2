"""More clients at once than the limit on open files can carry."""

import resource
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import httpx
import psutil
import pytest

from pedcc.api.descriptors import raise_open_file_limit
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import ADMIN_KEY, PEDCC, Service
from tests.support.servers import program


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    raise_open_file_limit()  # for the clients
    command = program("prlimit"), "--nofile=256:1024", PEDCC, "serve"
    with Service(tmp_path_factory.mktemp("limited"), command, upload_stall_seconds=600) as service:
        yield service
    assert "Traceback" not in service.log
    assert "Too many open files" not in service.log


def test_the_soft_limit_is_raised(limited):
    assert psutil.Process(limited.popen.pid).rlimit(resource.RLIMIT_NOFILE) == (1024, 1024)


def upload(service):
    """A request large enough to be spooled to disk. http.client reads no answer until it has sent it all."""
    files = {"archive": ("a.zip", zipped(photos("disc", each=1))), "files": ("disc/notes.txt", b"x" * 700_000)}
    request = httpx.Request("POST", service.url, files=files, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
    return request.read(), dict(request.headers)


def outcome(connection):
    response = connection.getresponse()
    assert response.read()
    return response.status, response.getheader("Retry-After")


def test_600_uploads_under_way_are_all_answered_and_so_are_the_probes(limited):
    body, headers = upload(limited)
    with ExitStack() as stack:
        connections = [
            stack.enter_context(closing(HTTPConnection("127.0.0.1", limited.port, timeout=120))) for _ in range(600)
        ]
        for connection in connections:
            connection.request("POST", "/previews", body[:400_000], headers)
        assert [limited.http.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
        for connection in connections:
            connection.send(body[400_000:])
        assert set(map(outcome, connections)) == {(200, None), (503, "2")}
    assert limited.client().learn(photo("disc"), label="disc").status == "succeeded"


def test_a_crowd_larger_than_the_limit_waits_its_turn(limited):
    body, headers = upload(limited)

    def send(_):
        with closing(HTTPConnection("127.0.0.1", limited.port, timeout=120)) as connection:
            connection.request("POST", "/previews", body, headers | {"connection": "close"})
            return outcome(connection)

    with ThreadPoolExecutor(1200) as threads:
        outcomes = Counter(threads.map(send, range(1200)))
    assert outcomes[200, None] > 0
    assert outcomes[200, None] + outcomes[503, "2"] == 1200


def test_silent_connections_give_way(limited):
    with ExitStack() as stack:
        for _ in range(1100):
            stack.enter_context(socket.create_connection(("127.0.0.1", limited.port)))
        assert httpx.get(f"{limited.url}/healthz", timeout=120).status_code == 200
