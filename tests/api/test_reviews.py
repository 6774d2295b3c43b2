"""The review queue: what it keeps, how it piles it, and what erases it."""

import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from pedcc import Client
from pedcc.errors import Invalid, NotFound
from tests.cli.running import run
from tests.support.answers import counts
from tests.support.pictures import drawing, encoded, photo, photos, zipped
from tests.support.processes import ADMIN_KEY, Service, eventually


@pytest.fixture
def till(client):
    client.create_collection(client.collection, review="unsure", encoder="balanced")
    client.learn(zipped(photos("disc", "grid", each=8)))
    return client


def files(service, ids):
    return [path for one in ids for path in service.data_dir.rglob(f"reviews/{one}*")]


def test_nothing_is_kept_by_default(taught, service):
    answer = taught.predict(photo("cross"))
    assert (answer.unknown, list(taught.reviews()), files(service, [answer.id])) == (True, [], [])
    with pytest.raises(NotFound, match="setting `review`"):
        taught.decide(label={answer.id: "cross"})


def test_new_products_show_up_as_piles_and_labelling_one_teaches_it(till, service):
    key = till.create_key("predict", name="till 3")
    with Client(service.url, key.key, collection=till.collection) as asking:
        sure = asking.predict(photo("disc", 50))
        crosses, dots = (
            [asking.predict(photo(kind, n)).id for n in range(count)] for kind, count in (("cross", 3), ("dots", 5))
        )
        again = asking.predict(encoded(drawing("dots", 0), "JPEG", quality=97))
    items = list(till.reviews())
    assert [(item.id, item.pile) for item in items] == [(one, pile[0]) for pile in (dots, crosses) for one in pile]
    assert (items[0].copies, items[1].copies, items[0].unknown, items[0].key_name) == (2, 1, True, "till 3")
    assert till.review_file(again.id) == photo("dots", 0)
    assert Image.open(io.BytesIO(till.review_file(dots[0], thumbnail=True))).format == "JPEG"

    for wrong, error in (({sure.id: "disc"}, NotFound), ({again.id: "other"}, Invalid)):
        with pytest.raises(error):
            till.decide(label=dict.fromkeys(dots, "dots") | wrong)
    assert len(list(till.reviews())) == 8
    decided = till.decide(label=dict.fromkeys([*dots, again.id], "train/NA"), dismiss=crosses[:1])
    assert (decided.labelled, decided.dismissed, counts(till)["train/NA"]) == (5, 1, 5)
    assert till.predict(photo("dots", 50)).label == "train/NA"
    assert files(service, [*dots, crosses[0]]) == []
    with pytest.raises(NotFound, match="decided"):
        till.decide(dismiss=dots)
    till.undo(decided.task.id)
    assert "train/NA" not in counts(till)


@pytest.mark.parametrize("own", [None, [0.5, 0.5, 0.5, 0.25]])
def test_a_till_s_correction_of_a_request_s_region_teaches_just_that(client, own):
    def framed(image, region):
        whole = Image.new("RGB", (400, 400), "grey")
        x, y, width, height = (np.array(region or [0, 0, 1, 1]) * 400).astype(int)
        whole.paste(image.resize((width, height)), (x, y))
        return encoded(whole)

    client.create_collection(client.collection, review="all", region=own)
    client.learn(
        zipped({f"{kind}/{n}.png": framed(drawing(kind, n), own) for kind in ("disc", "grid") for n in range(4)})
    )
    region = [0, 0, 0.25, 0.25]
    client.decide(label={client.predict(framed(drawing("cross"), region), region=region).id: "cross"})
    answer = client.predict(framed(drawing("cross"), own))
    assert (answer.label, answer.unknown) == ("cross", False)


def test_turning_it_off_or_deleting_the_collection_erases_the_images(till, service, tmp_path):
    version = next(till.versions()).version
    for erase in (
        lambda: till.configure_collection(till.collection, review="off"),
        lambda: till.delete_collection(till.collection),
    ):
        till.configure_collection(till.collection, review="unsure")
        kept = till.predict(photo("cross")).id
        assert (len(list(till.reviews())), len(files(service, [kept]))) == (1, 2)
        if erase():
            till.restore_version(version)  # which must not turn it on again
            till.predict(photo("cross"))
        assert (list(till.reviews()), files(service, [kept])) == ([], [])


def test_it_is_bounded_in_count_and_age_and_a_broken_store_fails_no_prediction(tmp_path):
    settings = {"max_reviews": 3, "review_seconds": 8, "orphan_seconds": 4}
    with Service(tmp_path, **settings) as service, service.client() as client:
        client.create_collection("default", review="all")
        client.learn(zipped(photos("disc", "grid")))
        ids = [client.predict(photo("cross", n)).id for n in range(5)]
        assert sorted(item.id for item in client.reviews()) == sorted(ids[2:])
        assert len(files(service, ids)) == 6
        (folder,) = service.data_dir.rglob("reviews")
        eventually(lambda: not files(service, ids), 60)
        assert list(client.reviews()) == []
        shutil.rmtree(folder)
        folder.touch()
        assert client.predict(photo("disc", 50)).label == "disc"
        assert list(client.reviews()) == []
    assert "could not be kept for review" in service.log


def test_the_commands(till, service, tmp_path):
    def pedcc(*arguments):
        return run(*arguments, url=service.url, api_key=ADMIN_KEY, collection=till.collection)

    crosses, dots = ([till.predict(photo(kind, n)).id for n in range(3)] for kind in ("cross", "dots"))
    assert [line.split()[:2] for line in pedcc("reviews").splitlines()[1:]] == [[crosses[0], "3"], [dots[0], "3"]]
    pedcc("reviews", "export", tmp_path)
    assert {path.stem for path in (tmp_path / dots[0]).iterdir()} == set(dots)
    pedcc("reviews", "label", "--pile", crosses[0], "cross")
    pedcc("reviews", "dismiss", dots[0])
    assert (counts(till)["cross"], [item["id"] for item in json.loads(pedcc("reviews", "--json"))["items"]]) == (
        3,
        dots[1:],
    )
