"""Carry one task at a time from claim to commit. The embedded service and Celery workers both use this."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from pedcc import logs
from pedcc.errors import PedccError, Unavailable
from pedcc.registry.leases import Lease, LeaseLost, Outdated
from pedcc.registry.publishing import publish
from pedcc.registry.rebuilding import keep_encoder, publish_rebuild
from pedcc.registry.tasks import TaskSummary
from pedcc.schemas.tasks import Progress
from pedcc.services.backend import Backend
from pedcc.services.erasing import erase_folders, erase_retired_encoders, sweep
from pedcc.services.tasks.admission import admit_labels
from pedcc.services.tasks.protocol import Outcome
from pedcc.services.tasks.trainer_process import TrainerProcess
from pedcc.storage.files import erase_working_files

log = logging.getLogger(__name__)

_HEARTBEAT = 0.5  # seconds; it also carries progress out, and a cancellation in


class _OutOfTime(Exception):
    pass


class Runner:
    def __init__(self, backend: Backend, owner: str, environment: Mapping[str, str] | None = None) -> None:
        """`owner` names this runner in the tasks it holds. `environment` is added to the trainer's."""
        self._backend = backend
        self._owner = owner
        self._trainer = TrainerProcess(backend.settings, environment or {})
        self._deadline = math.inf
        self._renewed = 0.0

    def run_next(self) -> bool:
        """Return whether there was a task."""
        try:
            lease = self._backend.leases.claim(self._owner) if self._deadline == math.inf else None
        except Unavailable:
            return False
        if lease is None:
            return False
        context = logs.task_id.set(lease.task_id)
        try:
            self._attempt(lease)
        except LeaseLost:
            log.info("The task was cancelled or handed to another worker; this attempt is dropped.")
            with suppress(Unavailable):  # its collection may have been deleted while it stored images
                erase_folders(self._backend, [lease.task_id])
        except Unavailable:
            log.warning("The outcome could not be recorded; the task will run again when its lease ends.")
        finally:
            logs.task_id.reset(context)
        if self._deadline == math.inf:
            self._trainer.keep_warm()
        return True

    def wind_down(self) -> None:
        """Claim no more. A running task gets a moment to finish, and is then handed back."""
        self._deadline = min(self._deadline, time.monotonic() + self._backend.settings.shutdown_seconds)

    def close(self) -> None:
        self._trainer.close()

    def _attempt(self, lease: Lease) -> None:
        log.info("Attempt %d started.", lease.attempt)
        self._renewed = time.monotonic()
        try:
            outcome = self._trainer.run(lease, lambda progress: self._tick(lease, progress))
        except _OutOfTime:
            self._backend.leases.hand_back(lease)
            log.info("The task was handed back, as this process is stopping.")
        else:
            self._despite_outage(lambda: self._record(lease, outcome))

    def _tick(self, lease: Lease, progress: Progress) -> None:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        if time.monotonic() > self._renewed + _HEARTBEAT:
            with suppress(Unavailable):  # training goes on; the fence decides whether it still counts
                self._backend.leases.renew(lease, progress)
            self._renewed = time.monotonic()

    def _record(self, lease: Lease, outcome: Outcome) -> None:
        leases, error = self._backend.leases, outcome.error
        if outcome.outdated:
            return leases.hand_back(lease)
        if outcome.summary and not error:
            try:
                return self._succeed(lease, outcome.summary, outcome)
            except Outdated:
                return leases.hand_back(lease)
            except Unavailable:
                raise
            except PedccError as refusal:
                error = str(refusal)
        log.warning("Attempt %d failed: %s", lease.attempt, error)
        if outcome.transient:
            leases.set_back(lease, str(error), pause=self._backend.settings.sweep_seconds * 2**lease.failures)
        else:
            leases.fail(lease, str(error), outcome.summary)

    def _succeed(self, lease: Lease, summary: TaskSummary, outcome: Outcome) -> None:
        backend, version = self._backend, None
        if outcome.learned:
            admit = partial(admit_labels, options=lease.options, max_classes=backend.settings.max_classes)
            version = publish(backend.database, lease, outcome.learned, summary, admit)
        elif outcome.rebuilt:
            version = publish_rebuild(backend.database, lease, outcome.rebuilt, summary, outcome.premise)
        elif outcome.premise:
            keep_encoder(backend.database, lease, outcome.premise, summary)
        else:
            backend.leases.finish_evaluation(lease, summary)
        if version is not None:
            log.info("The collection %s is at version %d.", lease.collection, version)
        with suppress(Unavailable):  # the clean-up tries again
            erase_working_files(backend.store, [lease.task_id])
            sweep(backend, lease.task_id)
            if lease.rebuild or lease.tune:
                erase_retired_encoders(backend, lease.collection)

    def _despite_outage(self, write: Callable[[], None]) -> None:
        """A finished training is worth waiting for the database, for as long as a lease."""
        give_up = time.monotonic() + self._backend.settings.lease_seconds
        while time.monotonic() < min(give_up, self._deadline):
            with suppress(Unavailable):
                return write()
            time.sleep(_HEARTBEAT)
        write()
