from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from pedcc.ml.tuning.comparison import Performance
from pedcc.services.trainer.tuning.split import evenly, search_sample, split
from pedcc.services.trainer.tuning.verdict import caveats, without_mislabelled
from tests.support.tuning import library

SIZES = st.lists(st.integers(1, 400), min_size=1, max_size=8)


def groups(photos):
    return {photo.copy_group for photo in photos}


@given(SIZES, SIZES)
def test_no_encoder_was_trained_on_a_photo_that_a_later_tuning_holds_out(before, after):
    first = split(library(before, copies=2), None)
    second = split(library(after, copies=2), first.held_out_below)
    assert not groups(second.held_out) & groups(first.training + second.training)
    assert len(groups(second.held_out)) == len(second.held_out)
    sizes = Counter(photo.class_id for photo in second.training + second.held_out)
    assert all(sizes[photo.class_id] > 1 for photo in second.held_out)


@given(SIZES, st.integers(1, 1000))
def test_a_limit_takes_photos_from_the_largest_classes(sizes, most):
    kept = Counter(int(photo.class_id) for photo in evenly(library(sizes), most))
    assert kept.total() == min(most, sum(sizes))
    assert all(kept[k] == size or kept[k] >= max(kept.values()) - 1 for k, size in enumerate(sizes))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=60), st.floats(0.25, 1))
def test_the_search_gets_no_class_of_one_photo(sizes, share):
    sample = Counter(photo.class_id for photo in search_sample(library(sizes), share))
    assert min(sample.values(), default=2) >= 2
    assert sample.total() <= 280 * share + 10


def test_a_verdict_says_what_its_photos_cannot_show():
    def told(sizes):
        return caveats(split(library(sizes), None), {str(k): f"class {k}" for k in range(len(sizes))})

    assert told([300, 300]) == ""
    assert "rough" in told([300, 20])
    assert "No photo of 'class 2' was scored" in told([300, 300, 1])


def test_a_photo_that_looks_mislabelled_stays_taught_but_does_not_judge_unless_too_few_would_be_left():
    photos = split(library([100, 100]), None)

    def refuting(count):
        answers = [("other" if row < count else photo.class_id, 0.9) for row, photo in enumerate(photos.held_out)]
        return without_mislabelled(photos, [Performance(answers, 0, 0, (1, 0))] * 2)

    assert refuting(3)[:2] == (photos.training + photos.held_out[:3], photos.held_out[3:])
    assert refuting(0) == refuting(len(photos.held_out) - 1) == photos
