"""Order faults in processes that were started with `Faults.environment`."""

from pathlib import Path

import psutil

from tests.support.pictures import photo, photos, zipped
from tests.support.processes import eventually

STEPS = ["claimed", "embedding", "keeping", "staged", "training", "storing", "stored", "committing", "committed"]
# No encoder and the smallest network, since these tests start many processes.
QUICK = {"encoder": "none", "sweep_seconds": 0.2}


class Faults:
    def __init__(self, folder):
        self._folder = folder
        self.environment = {"PYTHONPATH": Path(__file__).with_name("hooks"), "FAULTS": folder}

    def order(self, step, action):
        """`wait` holds the next process that gets there. Every other action hits them all."""
        (self._folder / step).write_text(action)

    def await_arrival(self, step, task):
        (reached,) = eventually(lambda: list(self._folder.glob(f"{step}.reached-by-*")))
        assert reached.name.endswith(task.id), "an earlier test left a task running, which took the order"

    def await_warm_trainer(self, parent):
        eventually(lambda: any((self._folder / f"warm-{child.pid}").exists() for child in parent.family()))

    def clear(self):
        for path in self._folder.iterdir():
            path.unlink()


def submit(client, kinds=("disc", "grid"), **options):
    return client.learn(zipped(photos(*kinds)), wait=False, **{"architecture": "lenet", "epochs": 40} | options)


def ended(client, task):
    return client.task(task.id, wait=120)


def kill_and_restart(service):
    _, *children = service.family()
    service.popen.kill()
    service.popen.wait()
    eventually(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
    service.start()


def assert_kept(client, files):
    images = list(client.images())
    assert sorted((image.name, client.image_file(image.id)) for image in images) == sorted(files.items())
    assert all(client.image_thumbnail(image.id).startswith(b"\xff\xd8") for image in images)


def files_needed(service):
    """The names of the files of every collection's images."""
    images = (image for entry in service.client().collections() for image in service.client(entry.name).images())
    return sorted(image.digest + end for image in images if image.kept for end in ("", ".thumbnail.jpg"))


def assert_learned_once(client, task):
    task = ended(client, task)
    assert (task.status, task.version) == ("succeeded", 1), task.error
    assert [expert.id for expert in client.experts()] == [task.expert_id]
    assert_kept(client, photos("disc", "grid"))
    assert [client.predict(photo(kind, 50)).label for kind in ("disc", "grid")] == ["disc", "grid"]
    return task
