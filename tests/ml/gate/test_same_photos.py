import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import offline
from benchmarks.datasets import read
from pedcc.arrays import unit
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.encoders.torch_runtime import TorchEncoder
from pedcc.ml.encoders.weights import locate_weights
from pedcc.ml.gate.same_photos import same_photos


def moved(features, distance, seed=1):
    """By about that cosine distance."""
    steps = unit(np.random.default_rng(seed).standard_normal(features.shape))
    return unit(features + np.sqrt(2 * np.reshape(distance, (-1, 1, 1))) * steps).astype(np.float16)


PHOTOS = moved(unit(np.ones((40, 2, 256))), 0.1, seed=0)
PARTS = moved(unit(np.ones((40, 2, 256))), 0.012, seed=0)  # as close to each other as int8 is to float


def each_to_itself(count):
    return {row: row for row in range(count)}


@given(st.lists(st.integers(0, 39), max_size=30), st.lists(st.integers(0, 39), max_size=30))
def test_on_one_runtime_each_file_in_common_is_found_once(new, stored):
    found = same_photos(PARTS[new], PARTS[stored])
    assert all(new[row] == stored[at] for row, at in found.items())
    assert sorted(new[row] for row in found) == sorted(set(new) & set(stored))


@pytest.mark.parametrize("photos", [PHOTOS, PARTS], ids=["photos", "parts"])
def test_another_runtime_finds_its_files_among_strangers(photos):
    assert same_photos(moved(photos, 0.015), photos[:20]) == each_to_itself(20)
    assert same_photos(moved(photos[20:], 0.015), photos[:20]) == {}


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("photos", [PHOTOS, PARTS], ids=["photos", "parts"])
def test_a_correction_is_found_in_a_folder_from_another_runtime(photos, count):
    assert same_photos(moved(photos, 0.015), photos[:count]) == each_to_itself(count)
    assert same_photos(moved(photos[count:], 0.015), photos[:count]) == {}


def test_a_runtime_that_leaves_a_few_photos_unmoved_loses_none():
    assert same_photos(moved(PHOTOS, np.geomspace(0.0005, 0.02, 40)), PHOTOS) == each_to_itself(40)


def test_a_file_stored_twice_is_found_from_another_runtime():
    assert same_photos(moved(PHOTOS, 0.015), np.concatenate([PHOTOS, PHOTOS])) == each_to_itself(40)


def test_beside_exact_matches_a_frame_is_not_the_file():
    assert same_photos(np.concatenate([PHOTOS[:30], moved(PHOTOS[30:], 0.02)]), PHOTOS) == each_to_itself(30)


def test_a_few_look_alikes_are_chance():
    assert same_photos(np.concatenate([moved(PHOTOS[:3], 0.02), PHOTOS[20:]]), PHOTOS[:20]) == {}


def test_without_an_encoder_nothing_is_found():
    assert same_photos(np.empty((3, 2, 0)), np.empty((3, 2, 0))) == {}


def test_real_screws_are_found_across_runtimes(datasets):
    screws = read(datasets / "screws.zip", "train")[:20]
    exact = TorchEncoder(EncoderNetwork(BALANCED, locate_weights(BALANCED, None)), BALANCED, "cpu")
    stored = np.array([every_view(exact, offline.pixels_of(item, exact.size)) for item in screws[:10]], np.float16)
    new = offline.features_of(screws)
    assert same_photos(new, stored) == each_to_itself(10)
    assert same_photos(new[10:], stored) == {}
