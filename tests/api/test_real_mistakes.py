"""The mistakes that new users make, on real photos. Each must end near a collection that was taught cleanly."""

from typing import NamedTuple

import pytest

from benchmarks.datasets import Item, among, as_zip, first_of_each, train_and_test
from tests.support.answers import counts
from tests.support.frames import frames

APPLES = ["Golden-Delicious", "Granny-Smith", "Pink-Lady", "Red-Delicious", "Royal-Gala"]
LABELS = [*APPLES, "Banana", "Lime"]


class Shop(NamedTuple):
    train: list[Item]
    spare: list[Item]
    test: list[Item]
    accuracy: float
    unknown: float

    def assert_as_clean(self, client):
        accuracy, unknown = scores(client, self.test)
        assert accuracy >= self.accuracy - 0.03
        assert unknown == pytest.approx(self.unknown, abs=0.1)


def scores(client, test):
    report = client.report(client.evaluate(as_zip(test)).id)
    return report.accuracy, report.unknown / report.images


@pytest.fixture(scope="module")
def shop(service, datasets):
    train, test = (among(items, LABELS) for items in train_and_test(datasets, "grocery"))
    taught, test = first_of_each(train, 5), first_of_each(test, 12)
    with service.client("clean-shop") as client:
        client.create_collection("clean-shop", encoder="fast")
        client.learn(as_zip(taught))
        return Shop(taught, [item for item in train if item not in taught], test, *scores(client, test))


@pytest.fixture
def client(client):
    client.create_collection(client.collection, encoder="fast")
    return client


def test_a_folder_is_taught_twice(client, shop):
    reports = [client.report(client.learn(as_zip(shop.train)).id) for _ in range(2)]
    assert reports[0].accuracy == reports[1].accuracy
    assert set(counts(client).values()) == {5}
    shop.assert_as_clean(client)


def test_each_photo_comes_as_five_frames(client, shop):
    bursts = [
        Item(label, f"{n}-{name}", data)
        for seed, (label, name, photo) in enumerate(shop.train)
        for n, data in enumerate(frames(photo, 5, seed))
    ]
    assert client.report(client.learn(as_zip(bursts)).id).images == len(shop.train)
    shop.assert_as_clean(client)


@pytest.mark.parametrize("again", ["the photo", "the folder"])
def test_a_banana_lay_among_the_limes(client, shop, again):
    banana = among(shop.train, ["Banana"])[0]
    client.learn(as_zip(item._replace(label="Lime") if item == banana else item for item in shop.train))
    task = client.learn(as_zip([banana] if again == "the photo" else shop.train))
    assert (task.relabelled, client.predict(banana.data).label, counts(client)["Lime"]) == (1, "Banana", 5)
    assert not [mistake for mistake in client.report(task.id).wrong if mistake.label == "Banana"]
    shop.assert_as_clean(client)


@pytest.mark.parametrize("same_file", [True, False])
def test_a_photo_was_first_sent_under_a_typo(client, shop, same_file):
    apple = among(shop.train, ["Pink-Lady"])[0]
    client.learn(as_zip(item for item in shop.train if item != apple))
    client.learn(apple.data if same_file else frames(apple.data, 1)[0], label="Pink Lady")
    task = client.learn(apple.data, label="Pink-Lady")
    assert ("Pink Lady" in counts(client)) == ("nearly the same" in "".join(task.warnings)) == (not same_file)
    shop.assert_as_clean(client)


def test_the_expert_of_a_replace_is_removed(client, shop):
    client.learn(as_zip(shop.train))
    client.set_metadata("Lime", {"sku": 4048})
    wrong = [item._replace(label="Lime") for item in among(shop.spare, ["Banana"])[:6]]
    client.remove_expert(client.learn(as_zip(wrong), replace=True).expert_id)
    assert (client.find_class("Lime").images, client.find_class("Lime").metadata) == (5, {"sku": 4048})
    shop.assert_as_clean(client)


def test_wrong_labels_lead_the_doubtful_images(client, shop):
    items = first_of_each(shop.train + shop.spare, 12)
    swaps = zip(first_of_each(items, 1), [*LABELS[3:], *LABELS[:3]], strict=True)
    wrong = {item: label for item, label in swaps if label != item.label}
    client.learn(as_zip(Item(wrong[i], f"odd-{i.name}", i.data) if i in wrong else i for i in items))
    assert ["odd-" in image.name for image in client.images(doubtful=True)][:3] == [True] * 3
