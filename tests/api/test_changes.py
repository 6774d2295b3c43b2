import pytest

from pedcc.errors import Conflict, NotFound
from tests.support.answers import answers, counts, roughly
from tests.support.pictures import photo, photos, zipped


def test_renaming_and_metadata_show_in_the_next_prediction(client):
    client.learn(zipped(photos("disc", "grid")))
    before = client.find_class("disc").id
    client.rename_class("disc", "Äpple")
    client.set_metadata("Äpple", {"sku": 4011})
    answer = client.predict(photo("disc", 50))
    assert (answer.label, answer.metadata, answer.version) == ("Äpple", {"sku": 4011}, 3)
    assert client.find_class("Äpple").id == before
    with pytest.raises(Conflict, match="Merge"):
        client.rename_class("grid", "Äpple")


def test_a_merged_class_answers_for_both(client):
    client.learn(zipped(photos("disc", "grid")))
    client.learn(zipped(photos("triangle", "cross")))
    assert client.merge_class("triangle", "disc").images == 10
    assert [client.predict(photo(kind, 50)).label for kind in ("triangle", "disc", "cross")] == [
        "disc",
        "disc",
        "cross",
    ]


def test_a_deleted_label_that_is_taught_again_starts_empty(client):
    client.learn(zipped(photos("disc", "grid")))
    client.set_metadata("disc", {"sku": 1})
    client.delete_class("disc")
    assert client.predict(photo("disc", 50)).label == "grid"
    client.learn(photo("cross"), label="disc")
    assert (client.find_class("disc").images, client.find_class("disc").metadata) == (1, {})


def test_more_images_add_to_a_class_and_replacing_supersedes_them(client):
    client.learn(zipped(photos("disc", "grid")))
    client.learn(zipped(photos("disc", "stripes", start=5)))
    assert counts(client) == {"disc": 10, "grid": 5, "stripes": 5}
    before = client.set_metadata("disc", {"sku": 1})
    client.learn(*(photo("cross", n) for n in range(6)), label="disc", replace=True)
    assert client.find_class("disc") == before.model_copy(update={"images": 6})
    assert client.predict(photo("cross", 50)).label == "disc"
    assert client.predict(photo("disc", 50)).unknown


def test_one_corrected_photo_is_answered_rightly_and_disturbs_no_other(client):
    client.learn(zipped(photos("disc", "grid", each=10)))
    odd = photo("stripes")
    assert client.predict(odd).label == "grid"
    task = client.learn(odd, label="disc")
    assert client.expert(task.expert_id).architecture == "correction"
    assert [client.predict(image).label for image in (odd, photo("disc", 50), photo("grid", 50))] == [
        "disc",
        "disc",
        "grid",
    ]


def test_removing_an_expert_or_restoring_a_version_gives_the_same_answers_as_before(client):
    client.learn(zipped(photos("disc", "grid")))
    first = answers(client)
    second_task = client.learn(zipped(photos("grid", "cross", start=5)))
    second = answers(client)
    client.remove_expert(second_task.expert_id)
    assert answers(client) == roughly(first) != second
    client.merge_class("disc", "grid")
    assert client.restore_version(2).version == 5
    assert answers(client) == roughly(second)
    assert [entry.version for entry in client.versions()] == [5, 4, 3, 2, 1, 0]


def test_a_purged_expert_is_erased_and_cannot_be_restored(service, client):
    task = client.learn(zipped(photos("disc")))
    client.remove_expert(task.expert_id, purge=True)
    assert not [path for path in service.stored("artifacts") if task.id in path.name]
    with pytest.raises(Conflict, match="purged"):
        client.restore_version(1)
    with pytest.raises(Conflict, match="no expert"):
        client.predict(photo("disc"))


def test_a_collection_keeps_its_settings_and_is_erased_whole(service, client):
    name = client.collection
    client.create_collection(name, encoder="fast", scoring="cosine")
    task = client.learn(zipped(photos("disc", "grid")))
    answer = client.predict(photo("cross"))
    assert (answer.score, answer.unknown) == (answer.cosine, True)
    client.configure_collection(name, unknown_rate=0)
    assert not client.predict(photo("cross")).unknown
    with pytest.raises(Conflict, match="fixed"):
        client.configure_collection(name, encoder="balanced")
    client.delete_collection(name)
    assert not [path for path in service.stored("artifacts") if task.id in path.name]
    with pytest.raises(NotFound):
        client.task(task.id)
    client.learn(zipped(photos("cross")))
    assert client.predict(photo("disc")).label == "cross"
