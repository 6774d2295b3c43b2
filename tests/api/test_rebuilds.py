"""A rebuild moves a collection to another encoder, and changes nothing else."""

import pytest

from pedcc.errors import Conflict, Invalid
from tests.support.answers import answers, counts, roughly
from tests.support.pictures import ENCODER, KINDS, photo, photos, zipped


def contents(client):
    return list(client.classes()), sorted(client.images(), key=lambda i: i.id), [e.id for e in client.experts()]


def encoder_of(client):
    return next(found.encoder for found in client.collections() if found.name == client.collection)


def labels(client, *kinds):
    return [client.predict(photo(kind, 50)).label for kind in kinds]


def test_ids_metadata_and_history_carry_over_and_a_restore_brings_the_encoder_back(client):
    client.learn(zipped(photos("disc", "grid") | {"grid/odd.jpg": photo("dots", 9)}))
    client.learn(zipped(photos("dots")))
    client.learn(photo("disc", 9), label="disc")
    moved = client.change_images(relabel={next(i.id for i in client.images() if "odd" in i.name): "dots"})
    replace = client.learn(zipped({f"grid/{n}.png": photo("cross", n) for n in range(5)}), replace=True)
    client.set_metadata("disc", {"sku": 1})
    before, held = answers(client), contents(client)

    task = client.rebuild(encoder="fast")
    assert (task.version, task.accepted, encoder_of(client)) == (7, 17, "fast")
    assert contents(client) == held
    assert labels(client, "disc", "cross", "dots") == ["disc", "grid", "dots"]
    assert answers(client) != roughly(before)
    compared = client.report(client.evaluate(zipped(photos("disc", each=2, start=50)), against=6).id)
    assert compared.accuracy == compared.changes.accuracy == 1
    client.undo(replace.id)
    client.undo(moved.task_id)
    assert (counts(client), labels(client, "grid")) == ({"disc": 6, "grid": 6, "dots": 5}, ["grid"])
    with pytest.raises(Conflict, match="restore version 6"):
        client.undo(task.id)

    client.restore_version(6)
    assert (encoder_of(client), answers(client)) == (ENCODER, roughly(before))


def test_what_is_taught_during_a_rebuild_does_not_wait_for_it_and_is_in_it(client):
    client.learn(zipped(photos(*KINDS[:4], each=60)))
    rebuild = client.rebuild(encoder="fast", wait=False)
    with pytest.raises(Conflict, match=rebuild.id):
        client.rebuild()
    taught = client.learn(zipped(photos("dots")))
    assert labels(client, "dots") == ["dots"]
    assert client.wait(rebuild.id).version > taught.version
    assert (encoder_of(client), labels(client, *KINDS[:5])) == ("fast", KINDS[:5])


def test_classes_without_kept_images_are_named_and_can_be_sent_again(client):
    client.create_collection(client.collection, keep_images=False)
    client.learn(zipped(photos("disc", "grid")))
    client.configure_collection(client.collection, keep_images=True)
    client.learn(zipped(photos("disc", each=4)))
    with pytest.raises(Conflict, match=r": 'grid'\."):
        client.rebuild(encoder="fast")
    assert client.learn(zipped(photos("grid"))).already_taught == 5
    task = client.rebuild(encoder="fast")
    assert (task.removed, counts(client)) == (1, {"disc": 4, "grid": 5})
    assert "'disc'" in task.warnings[0]
    with pytest.raises(Invalid, match="encoder away"):
        client.rebuild(encoder="none")


def test_own_networks_learn_the_present_labels_and_can_move_to_an_encoder(client):
    client.create_collection(client.collection, encoder="none")
    client.learn(zipped(photos("disc", "grid", each=6)))
    swapped = client.change_images(relabel={i.id: {"disc": "b", "grid": "a"}[i.label] for i in client.images()})
    assert "rebuilt" in swapped.warnings[0]
    for encoder, architecture in ((None, "cnn"), ("fast", "head")):
        client.rebuild(encoder=encoder)
        assert labels(client, "disc", "grid") == ["b", "a"]
        assert [expert.architecture for expert in client.experts()] == [architecture]
