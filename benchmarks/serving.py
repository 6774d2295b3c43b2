"""Start the service for a benchmark."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.processes import Service


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pedcc-benchmark-") as folder:
        yield Path(folder)


@contextmanager
def service(**settings: object) -> Iterator[Service]:
    with scratch() as folder, Service(folder, **settings) as running:
        yield running


def megabytes(*processes: psutil.Process) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6
