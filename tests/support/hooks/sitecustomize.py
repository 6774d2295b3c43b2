"""On PYTHONPATH, this lets a test stop or break a real pedcc process at a named step. See `faults.py`."""

import functools
import importlib.machinery
import os
import signal
import sys
import threading
import time
from pathlib import Path

FOLDER = Path(os.environ["FAULTS"])
STEPS = {  # just before this function runs
    "pedcc.services.tasks.runner": {
        "claimed": "Runner._attempt",
        "stored": "publish",
        "committed": "erase_working_files",
    },
    "pedcc.services.trainer.learn": {"embedding": "record_images", "warm": "warm_up"},  # warm: just after
    "pedcc.ml.training.classifiers": {"training": "pedcc_loss"},
    "pedcc.services.predict.predictor": {"answering": "check_file_size"},
    "pedcc.registry.records": {"staged": "Records.add_features"},
    "pedcc.services.erasing": {"erasing": "erase_purged"},
    "pedcc.services.admin.collections": {"erasing": "erase_working_files"},
    "pedcc.registry.editing": {"committing": "Edit.record"},
}
OF_NO_TASK = ("answering", "erasing")
ONE_WRITER = threading.Lock()  # images are written by several threads, and only one can take an order


def reach(step, task_id=None):
    """Do what the step's file says, and return a factor for the result."""
    order = FOLDER / step
    action = order.read_text() if order.exists() else None
    if action == "wait":
        from pedcc import logs

        reached = order.with_suffix(f".reached-by-{task_id or logs.task_id.get()}")
        order.rename(reached)
        while reached.exists():
            time.sleep(0.02)
    elif action == "hold":
        while order.exists():
            time.sleep(0.02)
    elif action == "Unavailable":
        from pedcc.errors import Unavailable

        raise Unavailable("A part is down.")
    elif action == "MemoryError":
        raise MemoryError
    elif action == "nan":
        return float("nan")
    elif action:
        os.kill(os.getpid(), signal.Signals[action])
    return None


def hooked(step, function):
    def call(*arguments, **options):
        from pedcc import logs

        factor = (logs.task_id.get() or step in OF_NO_TASK) and reach(step)  # a warm-up belongs to no task
        return function(*arguments, **options) * factor if factor else function(*arguments, **options)

    return call


def announced(warm_up):
    def call(*arguments):
        warm_up(*arguments)
        (FOLDER / f"warm-{os.getpid()}").touch()

    return call


class Finder(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name not in STEPS:
            return None
        spec = super().find_spec(name, path, target)
        execute = spec.loader.exec_module

        def execute_and_hook(module):
            execute(module)
            for step, place in STEPS[name].items():
                *owners, attribute = place.split(".")
                owner = functools.reduce(getattr, owners, module)
                function = getattr(owner, attribute)
                setattr(owner, attribute, announced(function) if step == "warm" else hooked(step, function))

        spec.loader.exec_module = execute_and_hook
        return spec


def before_a_file_is_whole(event, given):
    if event == "os.rename" and "/artifacts/" in str(given[0]):
        reach("storing")
    elif event == "os.rename" and "/images/" in str(given[0]):
        with ONE_WRITER:
            reach("keeping", Path(given[0]).parent.name)


sys.meta_path.insert(0, Finder)
sys.addaudithook(before_a_file_is_whole)
