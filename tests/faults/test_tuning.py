"""A tuning on PostgreSQL, Redis and S3 with one worker: it starts by itself, gives way, and outlives a kill."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.datasets import as_zip
from pedcc.errors import Conflict
from pedcc.ml.encoders.engines import models_for
from pedcc.ml.encoders.spec import BALANCED
from tests.faults.conftest import Cluster
from tests.support.faults import ended
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import eventually
from tests.support.tuning import SMALL, accuracy, digits


@pytest.fixture(scope="module")
def tuners(tmp_path_factory, postgres, s3, _faults):
    settings = {"encoder": SMALL, "tuning": "auto", "tuning_quiet_seconds": 1}
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("tuners"), postgres, s3, _faults, **settings)


def tunings(client):
    return [task for task in client.tasks() if task.kind == "tuning"]


def step_of(client, task):
    progress = client.task(task.id).progress
    return progress.done if progress.stage == "tuning" else 0


def test_a_tuning_is_never_in_the_way(tuners, name, datasets):
    client, (train, test) = tuners.gateway.client(name), digits(datasets)
    client.learn(as_zip(train))
    untuned = accuracy(client, test)
    (by_itself,) = eventually(lambda: tunings(client))
    assert by_itself.key_id is None

    cancelled = client.tune(wait=False)
    assert "took its place" in client.task(by_itself.id).error
    with pytest.raises(Conflict, match=cancelled.id):
        client.tune()
    assert client.cancel(cancelled.id).status == "cancelled"

    # Given no minutes, it takes a set number of steps, so a busy machine does not decide whether it is published.
    task, stop, versions = client.tune(wait=False), threading.Event(), set()

    def keep_asking():
        while not stop.wait(0.2):
            versions.add(client.predict(test[0].data).version)

    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(keep_asking)
        try:
            reached = eventually(lambda: (step := step_of(client, task)) > 10 and step)
            client.learn(zipped(photos("disc", "grid")))
            client.rename_class("grid", "Gitter")
            assert client.task(task.id).status != "succeeded"
            assert eventually(lambda: step_of(client, task)) >= reached
            tuners.worker.stop()
            tuners.worker.start()
            eventually(lambda: client.task(task.id).attempts > 2)
            assert eventually(lambda: step_of(client, task)) >= reached
            task = eventually(lambda: (found := ended(client, task)).ended_at and found, 400)
        finally:
            stop.set()
        asking.result()
    assert (task.status, task.version, task.accepted) == ("succeeded", 4, len(train) + 10), task.error
    assert versions <= {1, 2, 3, 4}
    # The gateway has compiled it already, though nobody has asked.
    assert list(tuners.gateway.data_dir.glob(f"tuned/{task.id}*/*/{models_for(BALANCED)[0]}"))
    assert client.predict(photo("grid", 50)).label == "Gitter"
    assert client.report(task.id).tuning.published
    assert accuracy(client, test) > untuned - 0.05
    assert len(tunings(client)) == 3  # it has not grown enough for another

    client.delete_collection(name)
    eventually(lambda: not list(tuners.gateway.data_dir.parent.parent.glob("**/tuned/*")))
