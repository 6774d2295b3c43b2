import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pedcc.ml.experts.networks import cosines
from pedcc.ml.gate.statistics import positions
from pedcc.ml.training.distances import closest_pairs
from pedcc.ml.training.recipes import recipe_for
from pedcc.ml.training.refinement import a_fifth
from tests.support.experts import train_expert
from tests.support.features import clusters


@pytest.mark.parametrize("seed", range(4))
def test_rounds_follow_the_ranked_pairs_stop_at_the_first_fall_and_keep_the_best(seed):
    images, validation = clusters(range(8), 20, seed, 0.4), clusters(range(8), 20, 50 + seed, 0.4)
    targets = positions(validation.labels, sorted(set(images.labels)))
    basic, _ = train_expert(images, recipe_for(epochs=4, seed=seed))
    expert, rounds = train_expert(images, recipe_for(epochs=4, seed=seed, refine=True), validation=validation)

    def accuracy(network):
        return np.mean(cosines(network, validation.inputs).argmax(axis=1) == targets)

    ranked = closest_pairs(basic.network.latents(validation.inputs), targets, 28)
    in_order = list(dict.fromkeys(k for pair in ranked for k in pair[:2]))
    assert [list(r.underfitting) for r in rounds] == [in_order[: len(r.underfitting)] for r in rounds]
    assert [len(r.underfitting) for r in rounds[:2]] == [0, 2]
    scores = [r.accuracy for r in rounds]
    assert scores[0] == accuracy(basic.network)
    assert scores[:-1] == sorted(scores[:-1])
    assert scores[-1] < scores[-2] or len(rounds) == 6 or len(rounds[-1].underfitting) == 8
    assert [r.accuracy for r in rounds if r.kept] == [max(scores)] == [accuracy(expert.network)]


def test_m0_is_kept_when_no_round_beats_it_and_the_sums_still_cover_every_image():
    expert, rounds = train_expert(clusters(range(4), 10, noise=0.01), recipe_for(epochs=30, refine=True))
    assert [r.kept for r in rounds] == [True] + [False] * (len(rounds) - 1)
    assert expert.statistics.counts.tolist() == [10] * 4


@given(st.lists(st.integers(0, 3), min_size=1, max_size=60))
def test_a_fifth_of_each_class_is_held_out(targets):
    targets = torch.tensor(targets)
    assert torch.equal(targets[a_fifth(targets, 0)].bincount(minlength=4), targets.bincount(minlength=4) // 5)
