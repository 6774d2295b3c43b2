import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcc.ml.encoders.views import GLANCE, WHOLE
from pedcc.ml.scorer import Scorer
from tests.support.features import clusters, ensemble_of, expert_for


class Watched:
    def __init__(self, features):
        self.features, self.asked = features, []

    def __getitem__(self, view):
        self.asked.append(view)
        return self.features[view]


def scenes(classes, each, seed=0, noise=0.08):
    return clusters(classes, each, seed, noise, dimension=48)


def hiding(images, rows, behind, seed=3, noise=0.08):
    """The glance at these images sees only the class `behind`."""
    images.features[rows, GLANCE] = scenes([behind], len(images.labels), seed, noise).features[rows, GLANCE]
    return images


def joined(*tasks, **options):
    return ensemble_of(((str(number), expert_for(task, epochs=20)) for number, task in enumerate(tasks)), **options)


def ask(ensemble, images, **options):
    """The answers, and the share of them that took the whole image."""
    scorer, watched = Scorer(ensemble, **options), [Watched(features) for features in images.features]
    return [scorer.answer(each) for each in watched], np.mean([WHOLE in each.asked for each in watched])


def labels(answers):
    return [answer.top[0].label for answer in answers]


@pytest.fixture(scope="module")
def easy():
    return joined(scenes(range(4), 30), scenes(range(4, 8), 30, seed=1))


def test_a_glance_settles_most_images_of_distinct_classes(easy):
    questions = scenes(range(8), 20, seed=9)
    answers, second_looks = ask(easy, questions)
    assert labels(answers) == questions.labels
    assert second_looks < 0.1


def test_strangers_and_excluded_classes_get_a_second_look_and_the_papers_rule_never_glances(easy):
    answers, second_looks = ask(easy, scenes(range(20, 25), 4))
    assert (second_looks, all(answer.unknown for answer in answers)) == (1, True)
    assert ask(easy, scenes(range(20, 25), 4), unknown_rate=0)[1] == 1
    answers, second_looks = ask(easy, scenes([0], 5, seed=9), classes=["class 01"])
    assert (second_looks, set(labels(answers))) == (1, {"class 01"})
    watched = Watched(scenes([0], 1).features[0])
    Scorer(easy, gated=False).answer(watched)
    assert watched.asked == [WHOLE]


@given(st.integers(0, 999), st.integers(1, 8))
def test_top_k_does_not_change_the_best_answer(easy, seed, top_k):
    (features,) = scenes([seed % 10], 1, seed, noise=0.15).features
    assert Scorer(easy, top_k=top_k).answer(features).top[0] == Scorer(easy).answer(features).top[0]


@pytest.mark.parametrize("task", [scenes(range(4), 24), scenes([0], 200), scenes(range(40), 4)])
def test_without_enough_evidence_no_glance_is_taken(task):
    assert joined(task).glance is None


def test_no_glance_is_taken_where_it_seldom_sees_the_class():
    assert joined(hiding(scenes(range(4), 50), np.arange(200) % 4 > 0, behind=30)).glance is None


def test_a_rare_defect_that_a_glance_can_miss_is_still_found():
    # One taught photo in a thousand is misled, which the collection as a whole would tolerate.
    ensemble = joined(scenes(range(5), 200, noise=0.15), hiding(scenes([5], 12), [0], behind=0, noise=0.05))
    defects = hiding(scenes([5], 20, seed=7), slice(None), behind=0, seed=4, noise=0.15)
    assert labels(ask(ensemble, defects)[0]) == defects.labels
    assert ask(ensemble, scenes(range(1, 5), 10, seed=9, noise=0.15))[1] < 0.2


def test_a_class_of_few_photos_makes_its_neighbour_take_second_looks():
    few = scenes([9], 3)
    few.features[:, GLANCE] = (few.features[:, GLANCE] + 2 * scenes([0], 3).features[:, GLANCE]) / 3
    assert ask(joined(scenes(range(8), 30), few), scenes([0], 20, seed=9))[1] == 1


def test_after_a_misled_photo_is_corrected_others_like_it_get_a_second_look():
    experts = [("0", expert_for(scenes(range(6), 60, noise=0.18), epochs=20))]
    photo = hiding(scenes([5], 1, seed=8), [0], behind=0, noise=0.09)
    before, after = ensemble_of(experts), ensemble_of([*experts, ("fix", expert_for(photo, corrected=["class 05"]))])
    others = hiding(scenes([5], 30, seed=7), slice(None), behind=0, seed=4, noise=0.18)
    assert labels(ask(before, others)[0]).count("class 05") < 10
    assert labels(ask(after, others)[0]).count("class 05") > 27


def test_only_a_second_look_calls_an_image_unknown(easy):
    for features in scenes(range(8), 10, seed=9).features:
        watched = Watched(features)
        assert not Scorer(easy, unknown_rate=0.4).answer(watched).unknown or WHOLE in watched.asked


def test_a_greater_tolerance_takes_fewer_second_looks():
    task, questions, random = scenes(range(10), 60), scenes(range(10), 20, seed=9), np.random.default_rng(0)
    for images in (task, questions):
        images.features[:, GLANCE] += random.normal(0, 0.25, (len(images.labels), 48))
    strict, loose = (ask(joined(task, tolerance=tolerance), questions)[1] for tolerance in (0.003, 0.05))
    assert loose < strict - 0.1
