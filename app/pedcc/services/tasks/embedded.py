"""The embedded worker: a runner on a thread of the gateway, for a service with no broker."""

import socket

from filelock import FileLock, Timeout

from pedcc.errors import Misconfigured
from pedcc.services.backend import Backend
from pedcc.services.periodic import PeriodicJob
from pedcc.services.tasks.runner import Runner


class EmbeddedWorker:
    def __init__(self, backend: Backend) -> None:
        settings = backend.settings
        self._lock = FileLock(settings.data_dir / "service.lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise Misconfigured(f"Another service is already running on the data folder {settings.data_dir}.") from None
        # Holding the lock proves that the last runner of this name is gone, so its task need not wait.
        owner = f"{socket.gethostname()}:{settings.data_dir.resolve()}"
        backend.leases.recover(dead_owner=owner)
        self._patience = settings.shutdown_seconds + 5
        self._runner = Runner(backend, owner)
        self._job = PeriodicJob("embedded worker", self._drain, seconds=60)

    def offer(self, tasks: int) -> None:
        self._job.nudge()

    def stop(self) -> None:
        self._runner.wind_down()
        self._job.stop(self._patience)
        self._runner.close()
        self._lock.release()

    def _drain(self) -> None:
        while self._runner.run_next():
            pass
