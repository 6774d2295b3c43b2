import signal

import pytest

from pedcc import Client
from tests.support.answers import refused
from tests.support.faults import assert_learned_once, ended, submit
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import Service, eventually


@pytest.fixture(scope="module")
def serving(cluster):
    """A client with a lesser key, whose collection is loaded."""
    admin = cluster.gateway.client("serving")
    assert_learned_once(admin, submit(admin))
    return Client(cluster.gateway.url, admin.create_key("predict").key, collection="serving", retry_seconds=0)


def still_predicts(client):
    return client.predict(photo("disc", 50)).label == "disc"


@pytest.mark.parametrize("fault", ["refused", "frozen", "flushed"])
def test_a_task_sent_while_redis_fails_runs_afterwards(cluster, serving, name, fault):
    client, redis, worker = cluster.gateway.client(name), cluster.redis, cluster.worker.popen
    begin, end = {
        "refused": (redis.stop, redis.start),
        "frozen": (lambda: redis.popen.send_signal(signal.SIGSTOP), lambda: redis.popen.send_signal(signal.SIGCONT)),
        "flushed": (lambda: worker.send_signal(signal.SIGSTOP), lambda: worker.send_signal(signal.SIGCONT)),
    }[fault]
    failures = cluster.gateway.log.count("The broker failed")
    begin()
    task = submit(client)
    if fault == "flushed":
        eventually(lambda: redis.client.llen("pedcc"))
        redis.client.flushall()
    else:
        eventually(lambda: cluster.gateway.log.count("The broker failed") > failures)
    assert still_predicts(serving)
    end()
    assert_learned_once(client, task)


def test_a_training_outlives_a_restart_of_postgresql(cluster, serving, postgres, faults, name):
    client, http = cluster.gateway.client(name), cluster.gateway.http
    unseen_key = client.create_key("predict").key
    assert still_predicts(serving)
    faults.order("training", "wait")
    task = submit(client)
    faults.await_arrival("training", task)
    postgres.stop()
    try:
        faults.clear()
        assert still_predicts(serving)
        refused(http.get("/tasks"), 503, "database")
        refused(http.post("/predict?collection=serving", headers={"Authorization": f"Bearer {unseen_key}"}), 503)
        assert "pedcc_database_up 0" in http.get("/metrics").text
    finally:
        postgres.start()
    assert_learned_once(client, task)


def test_predictions_stop_once_the_database_has_been_down_too_long(cluster, serving, postgres, tmp_path):
    with Service(tmp_path, **cluster.settings, outage_seconds=1) as gateway:
        assert still_predicts(gateway.client("serving"))
        postgres.stop()
        try:
            eventually(
                lambda: gateway.http.post("/predict?collection=serving", content=photo("disc")).status_code == 503
            )
            refused(gateway.http.get("/readyz"), 503)
        finally:
            postgres.start()
        assert still_predicts(gateway.client("serving"))


def test_while_s3_fails_uploads_are_refused_and_a_running_task_fails_with_the_cause(cluster, serving, faults, name):
    client = cluster.gateway.client(name)
    faults.order("training", "wait")
    task = submit(client)
    faults.await_arrival("training", task)
    cluster.s3.working = False
    try:
        faults.clear()
        refused(cluster.gateway.http.post("/tasks", files={"archive": zipped(photos("dots", "cross"))}), 503, "S3")
        assert still_predicts(serving)
        task = ended(client, task)
        assert "S3" in task.error
        assert task.attempts == 3
    finally:
        cluster.s3.working = True
    assert_learned_once(client, client.retry(task.id))
