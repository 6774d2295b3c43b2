"""Wrong labels must not decide which encoder is tuned."""

import numpy as np
import pytest

from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.tuning.search import Search
from pedcc.ml.tuning.wrong_labels import look_mislabelled
from tests.support.features import clusters

NOISE = {112: 0.16, 160: 0.1, 224: 0.1}


class OnClusters(Search):
    """The last blocks matter, and the smallest size is enough."""

    def _features(self, spec):
        early, last = (clusters(range(20), 14, spec.size, times * NOISE[spec.size]).features[:, 0] for times in (2, 1))
        return np.stack([early] * 11 + [last], axis=1)

    def _flips(self, spec, features):
        return {}


@pytest.mark.parametrize("seed", range(3))
def test_the_search_chooses_as_it_would_with_right_labels(seed):
    right, random = clusters(range(20), 14).labels, np.random.default_rng(seed)
    wrong = [random.choice(right) if random.random() < 0.15 else label for label in right]
    choices = [OnClusters(labels, None, None, None).among([BALANCED], None) for labels in (right, wrong)]
    assert [(choice.spec.size, choice.spec.depth, choice.boost) for choice in choices] == [(112, None, 1)] * 2


def test_only_a_photo_that_all_encoders_put_in_one_other_class_looks_mislabelled():
    first = [("lime", 0.9), ("lime", 0.9), ("lime", 0.9), ("lime", 0.4), ("kiwi", 0.9)]
    second = [("lime", 0.6), ("kiwi", 0.9), ("pear", 0.9), ("lime", 0.4), ("kiwi", 0.9)]
    assert look_mislabelled(["kiwi"] * 5, [first, second]) == [True, False, False, False, False]
