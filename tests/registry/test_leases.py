from functools import partial

import pytest

from pedcc.errors import Conflict
from pedcc.registry.catalogue import Catalogue
from pedcc.registry.leases import STARTING, LeaseLost
from pedcc.registry.tasks import Tasks
from tests.support.registry import finish, leases, queue, together


def test_each_task_is_claimed_once_however_many_ask(database):
    queued = {queue(database).id for _ in range(4)}
    claims = together(*[partial(leases(database).claim, "worker")] * 8)
    assert sorted(lease.task_id for lease in claims if lease) == sorted(queued)


def test_a_lease_that_ran_out_can_write_nothing(database):
    task, lapsing = queue(database), leases(database, seconds=-1)
    stale = lapsing.claim("paused")
    lapsing.recover()
    fresh = leases(database).claim("awake")
    for write in (partial(lapsing.renew, stale, STARTING), partial(lapsing.fail, stale, "late")):
        with pytest.raises(LeaseLost):
            write()
    with pytest.raises(LeaseLost):
        finish(database, stale, "stale")
    assert finish(database, fresh, "fresh") == 1
    assert (Catalogue(database).labels("default"), Tasks(database).get(task.id).attempts) == ({"fresh"}, 2)


def test_attempts_are_bounded_and_a_retry_starts_them_afresh(database):
    task, lapsing = queue(database), leases(database, seconds=-1)
    while lapsing.claim("doomed"):
        lapsing.recover()
    ended = Tasks(database).get(task.id)
    assert (ended.status, ended.attempts) == ("failed", 3)
    Tasks(database).retry(task.id)
    assert lapsing.claim("again").failures == 0


def test_one_idempotency_key_sent_at_once_makes_one_task(database):
    assert len({task.id for task in together(*[partial(queue, database, "key")] * 6)}) == 1


def test_workers_that_publish_together_lose_no_expert_and_share_a_new_label(database):
    claimed = [(queue(database), leases(database).claim("worker"))[1] for _ in range(6)]
    versions = together(*(partial(finish, database, lease, "shared", lease.task_id) for lease in claimed))
    assert sorted(versions) == [1, 2, 3, 4, 5, 6]
    described = Catalogue(database).describe(Catalogue(database).latest("default"))
    assert (len(described.experts), len(described.classes)) == (6, 7)


def test_of_a_cancel_and_a_publish_exactly_one_wins(database):
    for _ in range(15):
        task, lease = queue(database), leases(database).claim("worker")
        cancelled, published = together(
            partial(Tasks(database).cancel, task.id), partial(finish, database, lease, task.id)
        )
        outcome = (
            isinstance(cancelled, Conflict),
            isinstance(published, LeaseLost),
            Tasks(database).get(task.id).status,
        )
        assert outcome in [(True, False, "succeeded"), (False, True, "cancelled")]
        assert (task.id in Catalogue(database).labels("default")) == outcome[0]
