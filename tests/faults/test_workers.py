import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pedcc.queue.broker import WAKE, celery_app
from pedcc.services.backend import Backend
from pedcc.settings import Settings
from tests.support.faults import STEPS, assert_learned_once, ended, files_needed, submit
from tests.support.pictures import photo
from tests.support.processes import Service, Worker, eventually


def await_drop(task, *workers):
    eventually(lambda: any(f"is dropped. task_id={task.id}" in worker.log for worker in workers))


@pytest.mark.parametrize("step", [step for step in STEPS if step not in ("keeping", "storing")])  # no half files on S3
def test_a_kill_at_any_step_ends_in_one_expert(cluster, faults, name, step):
    client = cluster.gateway.client(name)
    faults.order(step, "wait")
    task = submit(client)
    faults.await_arrival(step, task)
    cluster.worker.popen.kill()
    cluster.worker.start()
    assert assert_learned_once(client, task).attempts == (1 if step == "committed" else 2)


def test_a_rebuild_that_is_killed_twice_ends_in_one_version(cluster, faults, name):
    client = cluster.gateway.client(name)
    assert_learned_once(client, submit(client))
    version = client.remove_image(next(client.images()).id, purge=True).version  # so that it has to train again
    faults.order("training", "wait")
    task = client.rebuild(wait=False)
    for step, following in (("training", "committing"), ("committing", None)):
        faults.await_arrival(step, task)
        assert client.predict(photo("disc", 50)).version == version
        cluster.worker.popen.kill()
        if following:
            faults.order(following, "wait")
        cluster.worker.start()
    task = ended(client, task)
    assert (task.status, task.version, task.attempts, task.accepted) == ("succeeded", version + 1, 3, 9), task.error
    assert client.predict(photo("disc", 50)).label == "disc"


def test_s3_holds_just_the_kept_images_after_the_kills_a_purge_and_a_deletion(cluster, name, tmp_path, monkeypatch):
    for variable in filter(lambda variable: variable.startswith("AWS_"), cluster.settings):
        monkeypatch.setenv(variable, cluster.settings[variable])
    backend = Backend(Settings(data_dir=tmp_path, **{k: cluster.settings[k] for k in ("database_url", "storage_url")}))

    def stored():
        return sorted(key.rpartition("/")[2] for key, _ in backend.store.listing("images"))

    with closing(backend.database):
        client, before = cluster.gateway.client(name), stored()
        assert before == files_needed(cluster.gateway)
        assert_learned_once(client, submit(client))
        client.remove_image(next(client.images()).id, purge=True)
        assert stored() == files_needed(cluster.gateway)
        assert len(stored()) == len(before) + 18
        client.delete_collection(name)
        assert stored() == before


def test_a_worker_told_to_stop_hands_its_task_back(cluster, faults, name):
    client = cluster.gateway.client(name)
    faults.order("training", "wait")
    task = submit(client)
    faults.await_arrival("training", task)
    cluster.worker.popen.terminate()
    assert cluster.worker.popen.wait(60) == 0
    assert client.task(task.id).status == "queued"
    cluster.worker.start()
    assert_learned_once(client, task)


def test_a_message_delivered_twice_trains_once(cluster, name):
    client, broker = cluster.gateway.client(name), celery_app(cluster.redis.url)
    task = submit(client)
    for _ in range(3):
        broker.send_task(WAKE)
    eventually(lambda: not cluster.redis.client.llen("pedcc"))
    assert assert_learned_once(client, task).attempts == 1


class TestWithASecondWorkerAndGateway:
    @pytest.fixture(scope="class")
    @classmethod
    def second(cls, cluster, tmp_path_factory):
        folder = tmp_path_factory.mktemp("second")
        with Worker(folder / "worker", **cluster.settings) as worker, Service(folder, **cluster.settings) as gateway:
            worker.wait_for(lambda: "Ready" in worker.log)
            yield worker, gateway

    def test_a_worker_that_wakes_past_its_lease_publishes_nothing(self, cluster, second, faults, name):
        client = cluster.gateway.client(name)
        faults.order("stored", "wait")
        task = submit(client)
        faults.await_arrival("stored", task)
        (paused,) = [worker for worker in (cluster.worker, second[0]) if task.id in worker.log]
        paused.popen.send_signal(signal.SIGSTOP)
        assert ended(client, task).attempts == 2
        faults.clear()
        paused.popen.send_signal(signal.SIGCONT)
        await_drop(task, paused)
        assert_learned_once(client, task)

    def test_a_long_training_holds_up_no_short_one(self, cluster, second, faults, name):
        client = cluster.gateway.client(name)
        faults.order("training", "wait")
        long = submit(client, ("dots", "cross"))
        faults.await_arrival("training", long)
        assert [ended(client, task).status for task in [submit(client) for _ in range(3)]] == ["succeeded"] * 3
        assert client.cancel(long.id).status == "cancelled"
        await_drop(long, cluster.worker, second[0])

    def test_a_cancel_just_before_the_commit_wins(self, cluster, second, faults, name):
        client = cluster.gateway.client(name)
        faults.order("stored", "wait")
        task = submit(client)
        faults.await_arrival("stored", task)
        client.cancel(task.id)
        faults.clear()
        await_drop(task, cluster.worker, second[0])
        assert not list(client.experts())

    def test_predictions_during_publishing_never_fail_and_each_sees_one_version(self, cluster, second, name):
        client, replica, done = cluster.gateway.client(name), second[1].client(name), threading.Event()
        tasks = [ended(client, submit(client))]

        def ask_until_done():
            return [replica.predict(photo("disc"), top_k=9) for _ in iter(done.is_set, True)]

        with ThreadPoolExecutor(1) as thread:
            asking = thread.submit(ask_until_done)
            try:
                for racing in [submit(client, ("dots", kind)) for kind in ("cross", "stripes", "triangle")]:
                    tasks.append(ended(client, racing))
                    assert replica.predict(photo("disc")).version >= tasks[-1].version
            finally:
                done.set()
        for answer in asking.result():
            taught = {label for task in tasks if task.version <= answer.version for label in task.classes}
            assert {entry.label for entry in answer.top} == taught
        assert client.find_class("dots").images == 5  # each task sent the same ones
