import numpy as np
import pytest
from PIL import Image

from pedcc import Recogniser
from pedcc.services.admin import backups
from pedcc.settings import Settings
from tests.support.answers import refused
from tests.support.pictures import drawing, encoded, zipped


def deep(kind, number, low, high):
    grey = np.asarray(drawing(kind, number).convert("L")) / 255
    return encoded(Image.fromarray((low + grey * (high - low)).astype(np.uint16)), "TIFF")


def batch(kinds, low, high, name=""):
    return zipped({f"{name}{kind}/{n}.tif": deep(kind, n, low, high) for kind in kinds for n in range(5)})


def pixel_range(client):
    return next(entry for entry in client.collections() if entry.name == client.collection).pixel_range


def test_the_first_deep_task_sets_the_range_for_teaching_asking_and_scoring(service, client, tmp_path):
    client.learn(batch(["disc", "grid"], 29_000, 29_400))
    low, high = first = pixel_range(client)
    assert 28_500 < low < 29_200 < high < 30_000
    assert not client.learn(batch(["disc", "grid"], 28_960, 29_160, "cold ")).warnings
    assert pixel_range(client) == first

    asked = {"disc": deep("disc", 50, 29_000, 29_400), "cold grid": deep("grid", 50, 28_960, 29_160)}
    backups.back_up(Settings(data_dir=service.data_dir), tmp_path / "backup.zip")
    for recogniser in (client, Recogniser(tmp_path / "backup.zip", client.collection)):
        assert [recogniser.predict(image).label for image in asked.values()] == list(asked)
    assert client.report(client.evaluate(zipped({f"{k}/1.tif": v for k, v in asked.items()})).id).accuracy == 1


def test_a_range_that_was_given_stays_and_one_that_does_not_fit_is_named(client):
    client.create_collection(client.collection, pixel_range=[0, 60_000])
    assert "0 to 1023 would suit" in client.learn(batch(["disc"], 0, 1023)).warnings[0]
    assert pixel_range(client) == (0, 60_000)


@pytest.mark.parametrize("given", [[5, 5], [9, 1], [1], "0,255"])
def test_a_range_has_to_rise(service, given):
    refused(service.http.post("/admin/collections", json={"name": "never", "pixel_range": given}), 422, "pixel_range")
