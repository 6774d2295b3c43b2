import re
import socket
from contextlib import suppress

import httpx
import pytest

from pedcc import Client
from pedcc.errors import Forbidden, NotFound, Unauthenticated
from tests.support.answers import refused
from tests.support.pictures import photo, photos, zipped

OPEN = {"/healthz", "/readyz"}
PREDICT = {"/predict", "/predict/batch", "/predict/picture", "/me"}
ALLOWED = {
    "predict": PREDICT.__contains__,
    "teach": lambda path: not path.startswith(("/admin", "/export", "/metrics", "/rebuilds")),
    "monitor": {"/metrics", "/me"}.__contains__,
}


@pytest.fixture(scope="module")
def routes(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    found = [(method.upper(), path) for path, methods in paths.items() for method in methods if path not in OPEN]
    assert len(found) > 30
    return found


def call(service, method, path, key):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return service.http.send(httpx.Request(method, service.url + re.sub(r"\{\w+\}", "1", path), headers=headers))


@pytest.mark.parametrize("key", [None, "wrong"])
def test_every_route_refuses_a_missing_or_wrong_key(service, routes, key):
    for method, path in routes:
        response = call(service, method, path, key)
        refused(response, 401)
        assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("role", ALLOWED)
def test_a_lesser_key_opens_its_own_routes_and_no_others(service, client, routes, role):
    key = client.create_key(role).key
    for method, path in routes:
        assert (call(service, method, path, key).status_code not in (401, 403)) == ALLOWED[role](path), (method, path)


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/docs", "/openapi.json", "/", "/console/main.js"])
def test_probes_docs_and_the_console_need_no_key(service, path):
    assert call(service, "GET", path, None).status_code == 200


def test_the_key_is_checked_before_any_body_arrives(service, routes):
    for method, path in routes:
        with socket.create_connection(("127.0.0.1", service.port), timeout=20) as connection:
            head = f"{method} {re.sub(r'[{}]', '', path)} HTTP/1.1\r\nHost: x\r\nContent-Length: 1000\r\n\r\n"
            connection.sendall(head.encode())
            assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_key_for_one_collection_sees_nothing_of_another(service, client, taught):
    key = client.create_key("teach", collection=client.collection).key
    own, other = (Client(service.url, key, collection=name) for name in (client.collection, taught.collection))
    assert own.learn(zipped(photos("disc", each=2))).status == "succeeded"
    with pytest.raises(Forbidden):
        other.predict(photo("disc"))
    for action in (own.task, own.report, own.cancel, own.retry):
        with pytest.raises(NotFound):
            action(next(taught.tasks()).id)
    both = f"/classes?collection={client.collection}&collection={taught.collection}"
    refused(call(service, "GET", both, key), 403)


def test_a_key_is_shown_once_is_neither_stored_nor_logged_and_can_be_revoked(service, taught):
    made = taught.create_key("predict", name="till 3")
    holder = Client(service.url, made.key, collection=taught.collection)
    assert holder.predict(photo("disc", 50)).label == "disc"
    assert made.key not in service.http.get("/admin/keys", params={"limit": 1000}).text + service.log
    assert made.key.encode() not in (service.data_dir / "registry.sqlite").read_bytes()
    taught.revoke_key(made.id)
    with pytest.raises(Unauthenticated):
        holder.predict(photo("disc", 50))


def test_keys_end_with_their_collection(service, client):
    name = client.collection
    holder = Client(service.url, client.create_key("teach", collection=name).key, collection=name)
    everywhere = Client(service.url, client.create_key("predict").key, collection=name)
    holder.learn(zipped(photos("disc", each=2)))
    client.delete_collection(name)
    with pytest.raises(Unauthenticated):
        holder.learn(zipped(photos("disc", each=2)))
    client.learn(zipped(photos("grid", each=2)))
    with pytest.raises(Unauthenticated):
        holder.predict(photo("grid"))
    assert everywhere.predict(photo("grid")).label == "grid"


def test_a_monitor_key_for_one_collection_reads_its_figures_alone(service, client, taught):
    for _ in range(2):  # the second collection of this name inherits no count
        with suppress(NotFound):
            client.delete_collection(client.collection)
        client.learn(zipped(photos("disc", each=2)))
        for asked in (client, taught):
            asked.predict(photo("disc"))
    text = Client(service.url, client.create_key("monitor", collection=client.collection).key).metrics()
    lines = [line for line in text.splitlines() if not line.startswith("#") and not line.endswith(" 0.0")]
    assert all(f'collection="{client.collection}"' in line for line in lines[2:])
    assert [line for line in lines if not line.startswith("pedcc_confidence")] == [
        "pedcc_database_up 1.0",
        'pedcc_tasks{status="succeeded"} 1.0',
        f'pedcc_collection_version{{collection="{client.collection}"}} 1.0',
        f'pedcc_predictions_total{{collection="{client.collection}",unknown="false"}} 1.0',
        f'pedcc_answers_total{{collection="{client.collection}",label="disc"}} 1.0',
    ]
