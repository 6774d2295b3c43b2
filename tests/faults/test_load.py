"""Clients that hang up, trickle or wait must cost the others nothing."""

import re
import socket
from contextlib import ExitStack

import pytest

from tests.support.answers import refused
from tests.support.faults import submit
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import ADMIN_KEY, Service, eventually


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, _faults):
    limits = {"max_waiting_predictions": 40, "upload_stall_seconds": 3, "threads": 1}
    with Service(tmp_path_factory.mktemp("load"), **limits, **_faults.environment) as service:
        service.client().learn(zipped(photos("disc", "grid")))
        yield service
    assert "Traceback" not in service.log


def send(stack, gateway, line, body=b"", length=None):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port), timeout=60))
    head = f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: {length or len(body)}"
    connection.sendall(f"{head}\r\n\r\n".encode() + body)
    return connection


def metric(gateway, name):
    return sum(map(float, re.findall(rf"^{name}\S* (\S+)$", gateway.http.get("/metrics").text, re.MULTILINE)))


def test_nothing_is_computed_for_clients_that_hung_up(gateway, faults):
    before = metric(gateway, "pedcc_predictions_total")
    faults.order("answering", "hold")
    with ExitStack() as stack:
        for _ in range(40):
            send(stack, gateway, "POST /predict", photo("disc"))
        eventually(lambda: metric(gateway, "pedcc_waiting_predictions") == 40)
        overloaded = gateway.http.post("/predict", content=photo("disc"))
        refused(overloaded, 503, "PEDCC_MAX_WAITING_PREDICTIONS")
        assert overloaded.headers["retry-after"]
    eventually(lambda: metric(gateway, "pedcc_waiting_predictions") == 0)
    faults.clear()
    assert gateway.client().predict(photo("disc")).label == "disc"
    assert metric(gateway, "pedcc_predictions_total") - before <= 3  # this one, and those already on a thread


def test_trickling_uploads_keep_nobody_out_and_are_ended(gateway):
    with ExitStack() as stack:
        slow = [send(stack, gateway, "POST /predict", b"x", 10_000) for _ in range(60)]
        assert gateway.http.post("/predict", content=photo("disc")).json()["label"] == "disc"
        slow[0].settimeout(0.5)

        def answer():
            try:
                return slow[0].recv(12)
            except TimeoutError:
                slow[0].sendall(b"x")

        assert eventually(answer) == b"HTTP/1.1 408"


def test_many_long_polls_all_answer_when_the_task_ends(gateway, faults, name):
    faults.order("training", "wait")
    task = submit(gateway.client(name))
    faults.await_arrival("training", task)
    with ExitStack() as stack:
        polls = [send(stack, gateway, f"GET /tasks/{task.id}?wait=600") for _ in range(100)]
        assert gateway.client().task(task.id, wait=0.1).status == "running"
        gateway.client().cancel(task.id)
        assert {poll.recv(12) for poll in polls} == {b"HTTP/1.1 200"}
    eventually(lambda: f"is dropped. task_id={task.id}" in gateway.log)


def test_a_fault_of_the_service_fails_the_batch_and_blames_no_image(gateway, faults):
    faults.order("answering", "Unavailable")
    refused(gateway.http.post("/predict/batch", files=[("files", photo("disc"))] * 3), 503)
