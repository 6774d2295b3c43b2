"""Give each of pytest's workers cores of its own. Loaded as a plugin, before any library starts its threads.

On shared cores, one worker's gateway would starve another's trainer, which gives way to everything.
"""

import os

WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))


def pytest_load_initial_conftests():
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[WORKER % len(cores) :: WORKERS])
