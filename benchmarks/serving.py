"""Start the service for a benchmark, and stock it with ready-made experts."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from pedcc.ml.encoders.spec import BALANCED, spec_to_json
from pedcc.ml.expert import Expert
from pedcc.registry.publishing import NewExpert, publish
from pedcc.registry.tasks import Account, NewTask
from pedcc.schemas.tasks import TaskOptions
from pedcc.services.backend import Backend
from pedcc.settings import Settings
from pedcc.storage.files import save_artifact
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
    return sum(process.memory_info().rss for process in processes) / 1e6


def stock(folder: Path, collection: str, experts: Iterable[Expert]) -> None:
    """Publish experts as a worker would, for the service that will start in `folder`."""
    backend = Backend(Settings(data_dir=folder / "data"))
    with closing(backend.database):
        for number, expert in enumerate(experts):
            sums, data, task_id = expert.statistics, expert.to_bytes(), f"{collection}_{number}"
            account = Account(int(sums.counts.sum()), list(sums.labels), [], [])
            backend.tasks.add(
                NewTask(task_id, collection, TaskOptions(), None, spec_to_json(BALANCED), "", None), account
            )
            key, outputs = (
                save_artifact(backend.store, task_id, 1, data),
                zip(sums.labels, sums.counts.tolist(), strict=True),
            )
            stored = NewExpert(expert.architecture, key, len(data), {}, {}, list(outputs))
            publish(backend.database, backend.leases.claim("benchmark"), stored, account, lambda *_: [])
