"""Background repair, safe to run in every process at once: re-send lost work, erase leftovers."""

import time
from collections.abc import Callable

from pedcc.registry import retention
from pedcc.services import pool_cache
from pedcc.services.backend import Backend
from pedcc.services.chore import Chore
from pedcc.storage.files import ARTIFACTS, CHECKPOINTS, UPLOADS, task_of


class Upkeep:
    def __init__(
        self, backend: Backend, offer: Callable[[int], None], on_sweep: Callable[[], None] = lambda: None
    ) -> None:
        """`offer` tells the workers how many tasks are waiting."""
        self._backend = backend
        self._offer = offer
        self._on_sweep = on_sweep
        self._sweeper = Chore("sweeper", self._sweep, backend.settings.sweep_seconds)
        self._cleaner = Chore("clean-up", lambda: clean_up(backend), backend.settings.orphan_seconds / 4)

    def announce(self) -> None:
        """Offer a new task now. It returns at once, so a frozen broker holds up no request."""
        self._sweeper.nudge()

    def stop(self) -> None:
        for chore in (self._sweeper, self._cleaner):
            chore.stop(patience=1)

    def _sweep(self) -> None:
        self._backend.leases.recover()
        self._on_sweep()
        if waiting := self._backend.leases.claimable():
            self._offer(waiting)


def clean_up(backend: Backend) -> None:
    """Files are listed before the registry is asked, so that a file is never newer than the answer."""
    store, settings = backend.store, backend.settings
    # An upload is written a moment before its task's row, and only age tells that from an orphan.
    settled = time.time() - settings.orphan_seconds
    uploads, checkpoints, artifacts = (
        [key for key, written in store.listing(folder) if written < settled]
        for folder in (UPLOADS, CHECKPOINTS, ARTIFACTS)
    )
    retention.expire_uploads(backend.database, settings.failed_upload_seconds)
    needed = retention.tasks_with_uploads(backend.database)
    running, published = retention.running_tasks_and_artifacts(backend.database)
    for key in uploads + checkpoints:
        if task_of(key) not in needed:
            store.delete(key)
    for key in artifacts:
        if task_of(key) not in running and key not in published:
            store.delete(key)
    pool_cache.erase_stale(backend)
