import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.datasets import class_order, first_of_each, read
from pedcc.imaging.decoder import Decoder
from pedcc.ml.gate import near_copies
from pedcc.ml.gate.near_copies import candidates, groups, sketch
from tests.support import frames, pictures

DECODER = Decoder()


def sketches_of(files, size=224):
    return [sketch(DECODER.decode(io.BytesIO(data), size)) for data in files]


def grouped(sketches, known=0):
    return groups(sketches, np.empty((len(sketches), 2, 0)), known)


def scene(number, width=96):
    """Blurred noise, which has detail everywhere, as a photo does."""
    coarse = np.random.default_rng(number).integers(0, 256, (16, width // 6, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((width, 96), Image.Resampling.BICUBIC))


@pytest.fixture(scope="module")
def pool():
    """Six scenes in four frames each, and a slow pan, whose views are like their neighbours only."""
    files = [data for n in range(6) for data in frames.frames(pictures.encoded(Image.fromarray(scene(n))), 4)]
    return sketches_of(files) + [sketch(scene(9, 192)[:, at : at + 96]) for at in range(0, 40, 2)]


@pytest.fixture(scope="module")
def grocery(datasets):
    return read(datasets / "grocery-train.zip")


def test_frames_join_their_first(pool):
    assert grouped(pool[:24]) == [row - row % 4 for row in range(24)]


def test_a_slow_pan_is_not_chained_into_one_group(pool):
    pan = pool[24:]
    assert all(grouped(pan[at : at + 2]) == [0, 0] for at in range(len(pan) - 1))
    assert len(set(grouped(pan))) >= 4


def test_a_row_joins_the_closest_of_the_known_rows(pool):
    assert grouped([pool[0], pool[1], pool[1], pool[0]], known=2) == [1, 0]


def test_features_that_disagree_keep_rows_apart(pool):
    features = np.array([[1, 0], [0, 1], [1, 0.1]], np.float16)[:, None].repeat(2, axis=1)
    assert groups(pool[:3], features, 0) == [0, 1, 0]


def test_one_shape_in_two_colours_is_two_photos():
    shape = scene(0)[..., :1]
    red, green = (shape // np.array(divisors, np.uint8) for divisors in ((1, 2, 2), (2, 1, 2)))
    assert grouped([sketch(red), sketch(green), sketch(red)]) == [0, 1, 0]


@pytest.mark.filterwarnings("error")
def test_blank_images_are_not_copies_of_each_other():
    assert grouped([sketch(np.full((28, 28, 3), level, np.uint8)) for level in (0, 90, 200, 255)]) == [0, 1, 2, 3]


def test_nothing_to_compare(pool):
    assert grouped([]) == grouped(pool, known=len(pool)) == candidates([], pool) == candidates(pool, []) == []


def test_what_is_not_a_sketch_is_refused(pool):
    with pytest.raises(ValueError, match="56 bytes, not 28"):
        candidates(pool, [pool[0][:28], pool[0][28:]])


def test_sketches_stay_as_they_are_stored():
    stored = "53bdb0f40281df8189786a4d3a7aad37f705f7ebf1e2122e07da09f9"
    stored += "dc321cecf4d80ae3e1eeebfb19fe423cfe25daf07f68d6eda1ad19f5"
    coarse = np.random.RandomState(0).randint(0, 256, (28, 28, 3)) // (1, 2, 3)
    assert sketch(coarse.astype(np.uint8).repeat(8, axis=0).repeat(8, axis=1)).hex() == stored


@given(st.integers(28, 448), st.integers(0, 20))
def test_a_sketch_outlives_a_change_of_encoder(side, number):
    file = [pictures.encoded(Image.fromarray(scene(number)))]
    assert grouped(sketches_of(file) + sketches_of(file, side)) == [0, 0]


@given(rows=st.lists(st.integers(0, 43), max_size=40), cut=st.integers(0, 20))
def test_two_tasks_give_the_groups_of_one(pool, rows, cut):
    sketches = [pool[row] for row in rows]
    at_once, new = grouped(sketches), sketches[cut:]
    leaders = sorted(set(grouped(sketches[:cut])))
    needed = [leaders[at] for at in candidates(new, [sketches[row] for row in leaders])]
    places = [*needed, *range(cut, len(rows))]
    assert [places[at] for at in grouped([sketches[row] for row in places], len(needed))] == at_once[cut:]
    assert all(leader <= row and at_once[leader] == leader for row, leader in enumerate(at_once))


@given(rows=st.lists(st.integers(0, 43), max_size=30), sizes=st.tuples(*[st.integers(2, 9)] * 3))
def test_the_size_of_the_blocks_changes_nothing(pool, rows, sizes):
    sketches = [pool[row] for row in rows]
    expected = grouped(sketches), candidates(sketches[:5], sketches)
    with pytest.MonkeyPatch.context() as patch:
        for name, size in zip(("_ROWS", "_COLUMNS", "_PAIRS"), sizes, strict=True):
            patch.setattr(near_copies, name, size)
        assert (grouped(sketches), candidates(sketches[:5], sketches)) == expected


def test_candidates_are_only_the_rows_that_look_alike(pool):
    assert candidates([pool[5], pool[13]], pool[:24:4]) == [1, 3]


@pytest.mark.parametrize("kind", pictures.KINDS)
def test_drawings_of_one_kind_stay_apart(kind):
    """Now and then two are drawn in one place, and crosses most often look the same then."""
    assert len(set(grouped(sketches_of(pictures.photos(kind, each=12).values())))) >= (9 if kind == "cross" else 10)


@pytest.mark.parametrize("kind", frames.KINDS)
def test_frames_of_real_photos_group(grocery, kind):
    random, photos = np.random.default_rng(0), grocery[::220]
    found = grouped(sketches_of(frames.KINDS[kind](item.data, random) for item in photos for _ in range(5)))
    assert all(leader // 5 == row // 5 for row, leader in enumerate(found))
    assert len(set(found)) <= len(photos) * (1.8 if kind == "shaky" else 1.3)


@pytest.mark.parametrize(
    ("archive", "each", "least_kept"),
    [
        ("grocery-train", 8, 0.99),
        ("cifar100-train", 5, 0.99),
        ("emnist-train", 20, 0.99),
        ("catalogue", 1, 1),
        ("coffee", 20, 0.99),
        ("solar", 100, 0.98),
        ("screws", 75, 0.9),
    ],
)
def test_different_real_photos_stay_apart(datasets, archive, each, least_kept):
    items = first_of_each(read(datasets / f"{archive}.zip", None if "train" in archive else "train"), each)
    assert len(set(grouped(sketches_of(item.data for item in items)))) >= least_kept * len(items)


def test_different_objects_before_a_fixed_camera_stay_apart(grocery):
    random, kept = np.random.default_rng(0), []
    for background, label in zip(grocery[::600], class_order(grocery), strict=False):
        objects = [item.data for item in grocery if item.label == label][:12]
        found = grouped(sketches_of(frames.before(background.data, data, random, 0.2) for data in objects))
        kept.append(len(set(found)) / len(objects))
    assert np.mean(kept) >= 0.75
