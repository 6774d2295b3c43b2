"""Release 0.1's experts have no records of their images. Sending those images again does no harm."""

import pytest

from pedcc.errors import Conflict
from tests.support.pictures import KINDS, photo, photos
from tests.support.sums import assert_same_sums, sums_of

TAUGHT = {"disc": 10, "stripes": 13, "Gitter": 5, "dots": 5, "triangle": 6}  # five stripes were taught twice


def named(label, kind, start, each):
    return {f"{label}/{n}.jpg": photo(kind, n) for n in range(start, start + each)}


EVERY_PHOTO = (
    photos("disc", "stripes", each=8)
    | photos("disc", each=2, start=10)
    | named("Gitter", "grid", 20, 5)
    | photos("dots", start=20)
    | photos("triangle", each=6, start=30)
)
DISTINCT = TAUGHT | {"stripes": 8}


def outcome(task):
    return task.accepted, task.already_taught, task.relabelled


def test_all_the_photos_again_count_once_and_give_a_fresh_collections_sums(upgraded):
    new = [photo(kind, n) for kind in KINDS[:5] for n in range(50, 56)]
    before = upgraded.predict(new)
    assert upgraded.counts() == TAUGHT
    task = upgraded.learn(EVERY_PHOTO)
    assert (outcome(task), task.expert_id) == ((0, 34, 0), None)
    assert upgraded.counts() == DISTINCT
    assert len(upgraded.images()) == 34

    upgraded.learn(EVERY_PHOTO, "fresh")
    assert_same_sums(sums_of(upgraded), sums_of(upgraded, "fresh"))
    after, fresh = upgraded.predict(new), upgraded.predict(new, "fresh")
    assert [answer.label for answer in after] == [answer.label for answer in before]
    unknown = [sum(answer.unknown for answer in answers) for answers in (after, before, fresh)]
    assert unknown[0] <= max(unknown[1:]) + 1 < len(new) / 2

    again = upgraded.learn(EVERY_PHOTO)
    assert (outcome(again), again.version) == ((0, 34, 0), task.version)


def test_part_of_the_photos_with_new_ones_and_then_the_rest(upgraded):
    extra = photos("disc", start=60)
    assert outcome(upgraded.learn(photos("disc", each=4) | photos("dots", each=3, start=20) | extra)) == (5, 7, 0)
    assert upgraded.counts() == TAUGHT | {"disc": 15}
    assert sums_of(upgraded).counts.sum() == sum(TAUGHT.values()) + 5
    assert outcome(upgraded.learn(EVERY_PHOTO)) == (0, 34, 0)
    assert upgraded.counts() == DISTINCT | {"disc": 15}


def test_a_photo_under_another_label_moves_and_can_be_moved_back(upgraded):
    task = upgraded.learn(photos("stripes", each=7, start=1) | {"disc/0.jpg": photo("stripes", 0)})  # in two experts
    assert outcome(task) == (1, 7, 1)
    assert upgraded.counts() == DISTINCT | {"disc": 11, "stripes": 7}
    upgraded.contents.undo(task.id)
    assert upgraded.counts() == DISTINCT


def test_a_photo_that_was_taught_twice_stays_until_both_tasks_are_undone(upgraded, said):
    upgraded.learn(photos("stripes", each=8))
    upgraded.contents.undo(said["tasks"]["twice"]["id"])
    assert upgraded.counts() == DISTINCT
    upgraded.contents.undo(said["tasks"]["first"]["id"])
    assert upgraded.counts() == {"disc": 2, "Gitter": 5, "dots": 5, "triangle": 6}


def test_photos_that_were_replaced_are_new_and_come_back_only_once(upgraded, said):
    assert outcome(upgraded.learn(named("Gitter", "grid", 10, 6))) == (6, 0, 0)
    assert upgraded.counts()["Gitter"] == 11
    upgraded.contents.undo(said["tasks"]["nested replace"]["id"])
    assert upgraded.counts()["Gitter"] == 6


def test_a_replace_with_the_same_photos_can_be_undone(upgraded):
    task = upgraded.learn(photos("disc", each=6), replace=True)
    assert (task.removed, upgraded.counts()) == (4, TAUGHT | {"disc": 6})
    upgraded.contents.undo(task.id)
    assert upgraded.counts() == TAUGHT


def test_restoring_to_before_gives_the_old_sums_and_the_photos_are_recognised_again(upgraded):
    before, version = sums_of(upgraded), upgraded.collections.get("default").version
    upgraded.learn(EVERY_PHOTO)
    upgraded.contents.restore("default", version)
    assert (upgraded.counts(), upgraded.images()) == (TAUGHT, [])
    assert_same_sums(sums_of(upgraded), before)
    assert outcome(upgraded.learn(EVERY_PHOTO)) == (0, 34, 0)
    assert upgraded.counts() == DISTINCT


def test_a_purged_photo_is_new_when_it_is_sent_again(upgraded, said):
    version = upgraded.learn(photos("dots", start=20)).version
    purged = upgraded.library.remove("default", upgraded.images()[0].id, "admin", purge=True)
    assert said["tasks"]["replace of spots"]["expert_id"] in purged.warnings[0]
    upgraded.contents.restore("default", version)
    assert upgraded.counts()["dots"] == sums_of(upgraded).counts[2] == 4
    assert outcome(upgraded.learn(photos("dots", start=20))) == (1, 4, 0)


def test_a_rebuild_names_the_classes_whose_photos_it_needs_and_works_once_they_are_kept(upgraded):
    version = upgraded.collections.get("default").version
    with pytest.raises(Conflict, match=r"Gitter.*disc.*dots.*stripes.*triangle.*keep_images"):
        upgraded.rebuild(encoder="balanced")
    upgraded.learn(photos("disc", each=8))  # while the collection keeps nothing
    upgraded.configure(keep_images=True)
    upgraded.learn({name: data for name, data in EVERY_PHOTO.items() if not name.startswith("dots")})
    with pytest.raises(Conflict, match=r"theirs: 'dots'\."):
        upgraded.rebuild(encoder="balanced")
    upgraded.learn(EVERY_PHOTO)
    assert upgraded.rebuild(encoder="balanced").accepted == 34
    assert (upgraded.collections.get("default").encoder, upgraded.counts()) == ("balanced", DISTINCT)
    asked, labels = [photo(kind, 50) for kind in KINDS[:5]], ["disc", "stripes", "Gitter", "triangle", "dots"]
    assert [answer.label for answer in upgraded.predict(asked)] == labels

    upgraded.contents.restore("default", version)
    assert (upgraded.collections.get("default").encoder, upgraded.counts()) == ("fast", TAUGHT)
    assert [answer.label for answer in upgraded.predict(asked)] == labels
