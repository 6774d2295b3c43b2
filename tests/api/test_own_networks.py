import pytest

from pedcc.errors import Invalid
from tests.support.pictures import photo, photos, zipped


def test_own_networks_and_heads_mix_in_one_collection(client):
    head = client.learn(zipped(photos("disc", "stripes", each=8)))
    own = client.learn(zipped(photos("grid", "cross", each=8)), architecture="cnn", epochs=40)
    for kind, task in (("disc", head), ("stripes", head), ("grid", own), ("cross", own)):
        answer = client.predict(photo(kind, 50))
        assert (answer.label, answer.expert_id) == (kind, task.expert_id)
    questions = zipped(photos("disc", "stripes", "grid", "cross", each=1, start=50))
    assert client.report(client.evaluate(questions).id).accuracy == 1


def test_a_collection_with_no_encoder_is_the_first_paper(client):
    client.create_collection(client.collection, encoder="none")
    with pytest.raises(Invalid, match="two classes"):
        client.learn(zipped(photos("disc")))
    task = client.learn(zipped(photos("disc", "grid", each=8)), epochs=40)
    answer = client.predict(photo("grid", 50))
    assert (answer.label, answer.score, answer.unknown, answer.confidence) == ("grid", answer.cosine, None, None)
    assert client.expert(task.expert_id).architecture == "cnn"


@pytest.mark.parametrize(
    ("options", "architecture", "optimiser"),
    [({"preset": "paper1"}, "vgg", "sgd"), ({"architecture": "wrn-28-10"}, "wrn-28-10", "adamw")],
)
def test_the_first_papers_networks_train_and_serve(client, options, architecture, optimiser):
    task = client.learn(zipped(photos("disc", "grid", each=2)), epochs=1, **options)
    expert = client.expert(task.expert_id)
    assert (expert.architecture, expert.settings["optimiser"]) == (architecture, optimiser)
    assert client.predict(photo("disc", 50)).expert_id == expert.id
    client.delete_collection(client.collection)


@pytest.mark.parametrize("options", [{"refine": True}, {"preset": "paper2"}])
def test_refinement_records_its_rounds_and_keeps_nothing_worse_than_m0(client, options):
    epochs = {"epochs": 20, "special_epochs": 2, "global_epochs": 5}
    task = client.learn(zipped(photos("disc", "grid", "stripes", each=10)), **epochs, **options)
    rounds = client.report(task.id).refinement
    (kept,) = [entry for entry in rounds if entry.kept]
    assert [len(entry.underfitting) for entry in rounds[:2]] == [0, 2]
    assert kept.accuracy >= rounds[0].accuracy
    assert task.accepted == 30
