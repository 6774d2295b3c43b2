"""A task that ends late has the outcome that it would have had at the moment when it was accepted."""

import itertools

import pytest

from pedcc.errors import Unauthenticated
from pedcc.registry.catalogue import Catalogue
from pedcc.registry.collections import Collections
from pedcc.registry.editor import Editor
from pedcc.registry.keys import Keys
from pedcc.registry.tasks import Tasks
from pedcc.schemas.catalogue import ClassChange, ClassQuery
from pedcc.schemas.keys import KeyRequest
from tests.support.registry import finish, leases, queue


def begin(database, **options):
    queue(database, **options)
    return leases(database).claim("worker")


def listed(database):
    return {entry.label: entry for entry in Catalogue(database).classes(ClassQuery()).items}


def counts(database):
    return {label: entry.images for label, entry in listed(database).items()}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_replace_drops_what_was_sent_before_it_and_nothing_sent_after(database, order):
    finish(database, begin(database), "a", "b")
    running = [begin(database), begin(database, replace=True), begin(database)]
    for at in order:
        finish(database, running[at], "a", f"own {at}")
    experts = Catalogue(database).describe(Catalogue(database).latest("default")).experts.values()
    assert sorted(max(e.labels.values()) for e in experts if "a" in e.labels.values()) == ["own 1", "own 2"]
    assert counts(database) == {"a": 10, "b": 5, "own 0": 5, "own 1": 5, "own 2": 5}


def test_a_task_follows_the_renames_merges_and_deletions_made_while_it_ran(database):
    finish(database, begin(database), "a", "b", "c", "d")
    ids, changes, slow = (
        {label: entry.id for label, entry in listed(database).items()},
        Editor(database),
        begin(database),
    )
    changes.change_class("default", ids["a"], ClassChange(label="apple"))
    changes.merge_class("default", ids["b"], ids["a"])
    changes.change_class("default", ids["d"], ClassChange(label="b"))
    changes.delete_class("default", ids["c"])
    finish(database, slow, "a", "b", "c")
    assert counts(database) == {"apple": 20, "b": 5}
    assert "'c'" in Tasks(database).get(slow.task_id).warnings[0]


def test_a_new_class_that_a_quicker_task_made_and_someone_renamed_stays_one_class(database):
    slow = begin(database)
    finish(database, begin(database), "a")
    Editor(database).change_class("default", listed(database)["a"].id, ClassChange(label="apple"))
    finish(database, slow, "a")
    assert counts(database) == {"apple": 10}


def test_a_slow_replace_spares_a_class_that_was_merged_in_later(database):
    finish(database, begin(database), "a", "b")
    slow, ids = begin(database, replace=True), listed(database)
    Editor(database).merge_class("default", ids["b"].id, ids["a"].id)
    finish(database, slow, "a")
    assert counts(database) == {"a": 10}


def test_a_deletion_that_was_taken_back_drops_nothing(database):
    finish(database, begin(database), "a", "b")
    slow = begin(database)
    Editor(database).delete_class("default", listed(database)["a"].id)
    Editor(database).restore("default", 1)
    finish(database, slow, "a")
    assert counts(database) == {"a": 10, "b": 5}


def test_an_upload_whose_key_ended_with_its_collection_does_not_bring_it_back(database):
    key = Keys(database).add(KeyRequest(role="teach", collection="default"), "digest")
    queue(database, key_id=key.id)
    Collections(database, str).delete("default")
    with pytest.raises(Unauthenticated):
        queue(database, key_id=key.id)
