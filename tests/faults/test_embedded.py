import re
import resource
import threading

import psutil
import pytest

from pedcc import PedccError
from pedcc.errors import Conflict
from tests.support.answers import refused
from tests.support.faults import QUICK, STEPS, assert_learned_once, ended, files_needed, kill_and_restart, submit
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import Service, eventually


@pytest.fixture(scope="module")
def embedded(tmp_path_factory, _faults):
    # With so long a lease, only the restart itself can bring a task back.
    timing = {"lease_seconds": 3600, "checkpoint_seconds": 0.2, "orphan_seconds": 4}
    timing |= {"max_attempts": 2}  # each crash costs the start of a trainer
    with Service(tmp_path_factory.mktemp("embedded"), **QUICK, **timing, **_faults.environment) as service:
        yield service


@pytest.mark.parametrize("step", STEPS)
def test_a_kill_at_any_step_ends_in_one_expert(embedded, faults, name, step):
    client = embedded.client(name)
    faults.order(step, "wait")
    task = submit(client)
    faults.await_arrival(step, task)
    if step != "committed":
        with pytest.raises(Conflict):
            client.predict(photo("disc"))
    kill_and_restart(embedded)
    assert assert_learned_once(client, task).attempts == (1 if step == "committed" else 2)


def test_what_the_kills_left_behind_is_cleaned_up(embedded):
    experts = sum(collection.experts for collection in embedded.client().collections())
    eventually(lambda: len(embedded.stored("artifacts")) == experts and not embedded.stored("uploads"))
    eventually(lambda: sorted(path.name for path in embedded.stored("images/*")) == files_needed(embedded))


def test_a_long_training_resumes_from_its_checkpoint(embedded, faults, name):
    client = embedded.client(name)
    task = submit(client, epochs=10_000)
    eventually(lambda: any(task.id in path.name for path in embedded.stored("checkpoints")))
    faults.order("training", "wait")
    faults.await_arrival("training", task)
    faults.order("training", "nan")  # so the next attempt ends at its first step, and names the epoch
    kill_and_restart(embedded)
    task = ended(client, task)
    assert task.attempts == 2
    assert int(re.search(r"NaN by epoch (\d+)", task.error)[1]) > 1


@pytest.mark.parametrize(
    ("action", "cause", "attempts"),
    [
        ("SIGSEGV", "crashed", 2),
        ("SIGKILL", "out of memory", 2),
        ("MemoryError", "out of memory", 2),
        ("nan", "NaN", 1),
    ],
)
def test_a_broken_trainer_fails_its_task_and_the_next_one_runs(embedded, faults, name, action, cause, attempts):
    client = embedded.client(name)
    faults.order("training", action)
    task = ended(client, submit(client))
    assert (task.status, task.attempts) == ("failed", attempts)
    assert cause in task.error
    faults.clear()
    assert_learned_once(client, submit(client))


def test_a_hung_trainer_is_replaced(tmp_path, faults):
    with Service(tmp_path, **QUICK, trainer_stall_seconds=5, max_attempts=1, **faults.environment) as service:
        client = service.client()
        faults.order("training", "wait")
        faults.await_warm_trainer(service)  # a trainer's start counts as time without progress
        task = submit(client)
        faults.await_arrival("training", task)
        assert "no progress" in ended(client, task).error
        faults.await_warm_trainer(service)
        assert_learned_once(client, client.retry(task.id))


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="only Linux can limit another process's files")
def test_a_full_disk_refuses_uploads_and_fails_tasks_until_there_is_room(embedded, name):
    client = embedded.client(name)
    assert_learned_once(client, submit(client))
    gateway, trainer = embedded.family()

    def room(process, size):
        process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    room(gateway, 1000)
    refused(embedded.http.post("/tasks", files={"archive": zipped(photos("dots", "cross"))}), 503, "disk")
    assert client.predict(photo("disc", 50)).label == "disc"
    room(gateway, resource.RLIM_INFINITY)
    room(trainer, 1000)
    task = ended(client, submit(client, ("dots", "cross")))
    assert "full" in task.error or "disk" in task.error  # the database is on that disk too
    room(trainer, resource.RLIM_INFINITY)
    assert client.wait(client.retry(task.id).id).version == 2


def test_a_gateway_killed_during_an_upload_gets_it_again_from_the_client(embedded, name):
    client, archive = embedded.client(name), zipped(photos("disc", "grid") | {".padding": bytes(2**24)}, 0)
    killed = threading.Event()

    def kill_once(progress):
        if progress.stage == "uploading" and not killed.is_set():
            killed.set()
            kill_and_restart(embedded)

    assert_learned_once(client, client.learn(archive, on_progress=kill_once, architecture="lenet", epochs=40))
    assert killed.is_set()
    assert len(list(client.tasks())) == 1


@pytest.mark.parametrize("cause", ["corrupt", "missing"])
def test_a_damaged_artifact_is_reported_and_never_answers(embedded, name, cause):
    client = embedded.client(name)
    sound, task = ended(client, submit(client)), ended(client, submit(client, ("dots", "cross")))
    (path,) = [path for path in embedded.stored("artifacts") if task.id in path.name]
    data = path.read_bytes()
    path.unlink()
    if cause == "corrupt":
        path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(PedccError, match=f"{task.expert_id}.*{cause}"):
        client.predict(photo("disc"))
    client.remove_expert(task.expert_id)
    assert client.predict(photo("disc")).expert_id == sound.expert_id
