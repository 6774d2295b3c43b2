"""Tasks as workers see them. A claim is a lease, and its attempt number fences every later write."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from pedcc.registry.database import Database
from pedcc.registry.ordering import Turn
from pedcc.registry.tables import summaries, tasks
from pedcc.registry.tasks import WAITING, TaskSummary
from pedcc.schemas.catalogue import TuningMode
from pedcc.schemas.tasks import EvaluationQuery, Kind, Progress, RebuildRequest, TaskOptions, TuningRequest

STARTING = Progress(stage="starting", done=0, total=0)
# Long tasks save their work as they go, and wait for those of a lower rank.
_RANKS = {"rebuild": 1, "tuning": 2}
_RANK = sa.case(_RANKS, value=tasks.c.kind, else_=0)


class LeaseLost(Exception):
    """The task was cancelled, or handed to another worker."""


class Outdated(Exception):
    """The collection changed under an attempt, through no fault of the task. The next attempt starts from there."""


@dataclass(frozen=True)
class Lease:
    task_id: str
    attempt: int
    failures: int
    collection: str
    options: TaskOptions
    evaluation: EvaluationQuery | None
    rebuild: RebuildRequest | None
    encoder: dict[str, Any] | None  # see `tables.tasks`, also for `keep_images` and `tuning`
    keep_images: bool
    turn: Turn
    kind: Kind = "learn"
    tune: TuningRequest | None = None
    tuning: TuningMode = "manual"


class Leases:
    def __init__(self, database: Database, *, seconds: float, max_attempts: int) -> None:
        self._database = database
        self._seconds = seconds
        self._max_attempts = max_attempts
        self._claimable = (tasks.c.status == "queued") & (tasks.c.held_until <= database.now)

    def claimable(self) -> int:
        with self._database.read() as connection:
            return connection.execute(sa.select(sa.func.count()).where(self._claimable)).scalar_one()

    def give_way(self, lease: Lease) -> None:
        """For a long task: raise `Outdated` if a shorter task is waiting."""
        with self._database.read() as connection:
            if connection.scalar(sa.select(sa.exists().where(self._claimable, _RANKS[lease.kind] > _RANK))):
                raise Outdated

    def claim(self, owner: str) -> Lease | None:
        """Take the task that has waited longest, among those of the lowest rank."""
        oldest = sa.select(tasks).where(self._claimable).order_by(_RANK, tasks.c.position).limit(1)
        with self._database.write() as connection:
            row = connection.execute(oldest.with_for_update(skip_locked=True)).one_or_none()
            if row is None:
                return None
            running = {
                "status": "running",
                "progress": STARTING.model_dump(),
                "owner": owner,
                "attempt": row.attempt + 1,
            }
            expiry = self._database.now + self._seconds
            connection.execute(tasks.update().where(tasks.c.id == row.id).values(**running, held_until=expiry))
        return Lease(
            row.id,
            row.attempt + 1,
            row.failures,
            row.collection,
            TaskOptions(**row.options),
            row.evaluation and EvaluationQuery(**row.evaluation),
            row.rebuild and RebuildRequest(**row.rebuild),
            row.encoder,
            row.keep_images,
            Turn(row.position, row.base_version),
            row.kind,
            None if row.tune is None else TuningRequest(**row.tune),
            row.tuning,
        )

    def renew(self, lease: Lease, progress: Progress) -> None:
        with self._database.write() as connection:
            _fenced(connection, lease, held_until=self._database.now + self._seconds, progress=progress.model_dump())

    def finish_evaluation(self, lease: Lease, summary: TaskSummary) -> None:
        assert lease.evaluation
        with self._database.write() as connection:
            end_task(self._database, connection, lease, "succeeded", summary, version=lease.evaluation.version)

    def fail(self, lease: Lease, error: str, summary: TaskSummary | None = None) -> None:
        with self._database.write() as connection:
            end_task(self._database, connection, lease, "failed", summary, error=error)

    def set_back(self, lease: Lease, cause: str, pause: float) -> None:
        """Count a failure that another attempt may not meet."""
        with self._database.write() as connection:
            require_lease(connection, lease)
            self._set_back(connection, _held(lease), cause, pause)

    def hand_back(self, lease: Lease) -> None:
        """Return the task through no fault of its own."""
        with self._database.write() as connection:
            _fenced(connection, lease, **WAITING, held_until=0)

    def recover(self, dead_owner: str | None = None) -> None:
        """Queue again what has outlived its lease, or was held by a process known to be gone."""
        abandoned = (tasks.c.owner == dead_owner) if dead_owner else (tasks.c.held_until < self._database.now)
        lost = (tasks.c.status == "running") & abandoned
        with self._database.read() as connection:
            if not connection.scalar(sa.select(sa.exists().where(lost))):
                return
        with self._database.write() as connection:
            self._set_back(connection, lost, "The worker stopped answering.", pause=0)

    def _set_back(self, connection: sa.Connection, which: sa.ColumnElement[bool], cause: str, pause: float) -> None:
        now, failures = self._database.now, tasks.c.failures + 1
        error = f"{cause} The task was tried {self._max_attempts} times."
        spent = tasks.update().where(which, failures >= self._max_attempts)
        connection.execute(spent.values(status="failed", error=error, ended_at=now))
        connection.execute(tasks.update().where(which).values(**WAITING, failures=failures, held_until=now + pause))


def end_task(
    database: Database,
    connection: sa.Connection,
    lease: Lease,
    status: str,
    summary: TaskSummary | None,
    **values: object,
) -> None:
    """End the task inside the caller's transaction, which must roll back if the lease is lost."""
    _fenced(connection, lease, status=status, ended_at=database.now, has_upload=status != "succeeded", **values)
    if summary:
        connection.execute(summaries.update().where(summaries.c.task_id == lease.task_id).values(**vars(summary)))


def require_lease(connection: sa.Connection, lease: Lease) -> None:
    """Fence the writes of the caller's transaction."""
    _fenced(connection, lease, status="running")


def _held(lease: Lease) -> sa.ColumnElement[bool]:
    return (tasks.c.id == lease.task_id) & (tasks.c.attempt == lease.attempt) & (tasks.c.status == "running")


def _fenced(connection: sa.Connection, lease: Lease, **values: object) -> None:
    if not connection.execute(tasks.update().where(_held(lease)).values(**values)).rowcount:
        raise LeaseLost
