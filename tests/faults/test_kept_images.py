"""Whatever interrupts a rebuild, a purge or a task that keeps images: none is lost, and no file stays behind."""

import httpx
import pytest

from tests.support.faults import QUICK, assert_kept, assert_learned_once, ended, files_needed, kill_and_restart, submit
from tests.support.pictures import ENCODER, photo, photos
from tests.support.processes import Service, eventually


@pytest.fixture(scope="module")
def embedded(tmp_path_factory, _faults):
    timing = {"lease_seconds": 3600, "orphan_seconds": 4, "failed_upload_seconds": 0, "max_attempts": 9}
    with Service(tmp_path_factory.mktemp("kept"), **QUICK, **timing, **_faults.environment) as service:
        yield service
    assert "Traceback" not in service.log


def stored(service):
    return sorted(path.name for path in service.stored("images/*"))


def await_tidy(service):
    needed = files_needed(service)
    eventually(lambda: stored(service) == needed and not service.stored("uploads") + service.stored("checkpoints"))


def held_at(step, faults, start):
    faults.order(step, "wait")
    task = start()
    faults.await_arrival(step, task)
    return task


def test_a_rebuild_that_is_killed_at_every_step_ends_in_one_version(embedded, faults, name):
    client, files = embedded.client(name), photos("disc", "grid")
    assert_learned_once(client, submit(client))
    purged = next(client.images())  # so that the network has to be trained again
    version = client.remove_image(purged.id, purge=True).version
    del files[purged.name]
    task = held_at("staged", faults, lambda: client.rebuild(encoder=ENCODER, wait=False))
    for step in ("training", "committing"):
        faults.order(step, "wait")
        assert client.predict(photo("disc", 50)).version == version
        kill_and_restart(embedded)
        faults.await_arrival(step, task)
    kill_and_restart(embedded)
    task = ended(client, task)
    assert (task.status, task.version, task.attempts, task.accepted) == ("succeeded", version + 1, 4, 9), task.error
    assert client.predict(photo("disc", 50)).label == "disc"
    assert_kept(client, files)
    await_tidy(embedded)
    eventually(lambda: sum(task.id in path.name for path in embedded.stored("artifacts")) == 1)


def test_a_kill_before_a_purge_or_a_deletion_has_erased_its_files_only_delays_that(embedded, faults, name):
    client, before = embedded.client(name), stored(embedded)
    task = assert_learned_once(client, submit(client))
    image = next(client.images())
    for path, left in (
        (f"/admin/images/{image.id}?collection={name}&purge=true", 18),
        (f"/admin/collections/{name}", 0),
    ):
        held = stored(embedded)
        faults.order("erasing", "SIGKILL")
        with pytest.raises(httpx.TransportError):
            embedded.http.delete(path)
        faults.clear()
        embedded.popen.wait()
        assert stored(embedded) == held
        embedded.start()
        await_tidy(embedded)
        assert len(stored(embedded)) == len(before) + left
    eventually(lambda: not any(task.id in path.name for path in embedded.stored("artifacts")))


@pytest.mark.parametrize("interruption", ["cancel", "deletion"])
def test_a_task_that_is_stopped_while_it_writes_images_leaves_none(embedded, faults, name, interruption):
    client, before = embedded.client(name), stored(embedded)
    task = held_at("keeping", faults, lambda: submit(client))
    assert stored(embedded) != before
    client.cancel(task.id) if interruption == "cancel" else client.delete_collection(name)
    faults.clear()
    eventually(lambda: f"is dropped. task_id={task.id}" in embedded.log)
    await_tidy(embedded)
    assert stored(embedded) == before


@pytest.mark.parametrize("step", ["keeping", "staged", "stored"])
def test_a_task_keeps_nothing_if_keep_images_is_turned_off_meanwhile(embedded, faults, name, step):
    client, before = embedded.client(name), stored(embedded)
    client.create_collection(name)
    task = held_at(step, faults, lambda: submit(client))
    client.configure_collection(name, keep_images=False)
    faults.clear()
    assert ended(client, task).accepted == 10
    assert [image.kept for image in client.images()] == [False] * 10
    eventually(lambda: stored(embedded) == before)


def test_a_rebuild_fails_with_the_cause_if_its_images_are_erased_meanwhile(embedded, faults, name):
    client = embedded.client(name)
    assert_learned_once(client, submit(client))
    task = held_at("claimed", faults, lambda: client.rebuild(encoder=ENCODER, wait=False))
    client.configure_collection(name, keep_images=False)
    faults.clear()
    assert "needs kept images" in ended(client, task).error
    assert client.predict(photo("disc", 50)).label == "disc"
    await_tidy(embedded)
