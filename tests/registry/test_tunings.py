"""When a tuning is due, and how long tuned encoders are kept."""

import pytest

from pedcc.errors import Conflict
from pedcc.registry import announcements
from pedcc.registry.catalogue import Catalogue
from pedcc.registry.collections import Collections
from pedcc.registry.editing import Edit
from pedcc.registry.editor import Editor
from pedcc.registry.leases import Outdated, end_task
from pedcc.registry.purging import purge_image
from pedcc.registry.tasks import Tasks
from pedcc.registry.tuned_encoders import KEPT_ENCODERS, add_encoder, retire, stored_artifacts, switch_to
from pedcc.registry.tunings import Growth, growth_of, queue_asked, queue_grown, quiet_collections
from pedcc.schemas.catalogue import CollectionSettings
from pedcc.schemas.common import ListQuery
from pedcc.schemas.tasks import TuningRequest
from pedcc.services.tasks.scheduler import is_due
from tests.support.registry import finish_with, leases, queue, together


def teach(database, *images):
    queue(database)
    finish_with(database, leases(database).claim("worker"), {image: image[0] for image in images})


def start_tuning(database):
    queue_asked(database, "default", TuningRequest(), None, "admin")
    return leases(database).claim("worker")


def tune(database, artifact, trained_on=(), *, wins=True):
    """Return the version."""
    lease, encoder = start_tuning(database), {"tuned": [artifact, "2000"]}
    add_encoder(database, lease, encoder, {}, trained_on, purges=0)
    with database.write() as connection:
        edit = Edit(database, connection, "default")
        end_task(database, connection, lease, "succeeded", None)
        if wins:
            switch_to(edit, encoder)
            return edit.record("Tuned.").version


def waiting(database):
    return [task.kind for task in Tasks(database).page(ListQuery()).items if task.status == "queued"]


@pytest.mark.parametrize(
    ("classes", "photos", "new", "unkept", "due"),
    [
        (5, 100, 100, 0, True),
        (5, 99, 99, 0, False),
        (1, 500, 500, 0, False),
        (200, 200, 200, 0, False),
        (5, 500, 500, 1, False),
        (5, 500, 99, 0, False),
        (5, 500, 100, 0, True),
    ],
)
def test_a_tuning_is_due_with_enough_photos_enough_of_them_new(classes, photos, new, unkept, due):
    assert is_due(Growth(classes, photos, new, unkept, None)) == due


def test_growth_counts_from_the_last_tuning_and_two_gateways_queue_one(database):
    teach(database, "a1", "a2", "b1")
    tune(database, "loser", wins=False)
    teach(database, "c1")
    version = Catalogue(database).latest("default")
    growth = growth_of(database, "default", version)
    assert growth[:4] == (3, 4, 1, 4)
    assert together(*[lambda: queue_grown(database, "default", version, growth)] * 2) == [None, None]
    assert waiting(database) == ["tuning"]


def test_only_quiet_collections_that_may_tune_are_offered(database):
    made = Collections(database, str)
    for name, encoder, keep, tuning in (
        ("default", {"size": 1}, True, "auto"),
        ("manual", {"size": 1}, True, "manual"),
        ("forgetful", {"size": 1}, False, "auto"),
        ("plain", None, True, "auto"),
    ):
        made.create(name, encoder, CollectionSettings(), keep, tuning)
    assert (list(quiet_collections(database, 0)), list(quiet_collections(database, 3600))) == (["default"], [])
    queue(database)
    assert not quiet_collections(database, 0)


def test_a_tuning_waits_for_every_other_task(database):
    teach(database, "a1")
    lease = start_tuning(database)
    leases(database).give_way(lease)
    later = queue(database)
    with pytest.raises(Outdated):
        leases(database).give_way(lease)
    leases(database).hand_back(lease)
    assert leases(database).claim("worker").task_id == later.id


def test_only_the_newest_encoders_and_the_serving_one_are_kept(database):
    teach(database, "a1")
    versions = [tune(database, f"encoder {number}") for number in range(KEPT_ENCODERS + 2)]
    tune(database, "loser", wins=False)
    Editor(database).restore("default", versions[0])
    assert retire(database) == {"encoder 1", "loser"}
    assert len(stored_artifacts(database)) == KEPT_ENCODERS + 1
    with pytest.raises(Conflict, match="erased"):
        Editor(database).restore("default", versions[1])
    Editor(database).restore("default", 1)
    assert retire(database) == {"encoder 0"}


def test_a_purge_erases_the_encoders_that_learned_the_image_and_has_the_serving_one_replaced(database):
    teach(database, "a1", "a2", "a3", "a4")
    for artifact, trained_on in (("old", ["a1"]), ("other", ["a4"]), ("serving", ["a2", "a3"])):
        tune(database, artifact, trained_on)
    purge_image(database, "default", "a1")
    assert (retire(database), waiting(database)) == ({"old"}, [])
    for image in ("a2", "a3"):
        purge_image(database, "default", image)
    assert (retire(database), waiting(database)) == (set(), ["tuning"])
    with pytest.raises(Outdated):  # it chose its images before the purges
        add_encoder(database, leases(database).claim("worker"), {"tuned": ["late", "2000"]}, {}, [], purges=0)


def test_gateways_hear_of_an_encoder_until_its_task_ends(database):
    teach(database, "a1")
    lease = start_tuning(database)
    assert (announcements.announced(database), announcements.is_awaited(database, lease)) == ({}, False)
    announcements.announce(database, lease, {"size": 1})
    assert announcements.announced(database) == {lease.task_id: {"size": 1}}
    Tasks(database).cancel(lease.task_id)
    assert not announcements.announced(database)
