"""An upgrade must not change the answers of a stored version unnoticed."""

import numpy as np
import pytest

from pedcc.arrays import unit
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.networks import Exemplars
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import measure
from pedcc.ml.scorer import Scorer
from tests.support.features import clusters, ensemble_of

# By images a class, what release 0.1 gave: the mean confidence, score and familiarity, and the share unknown.
RELEASED = {2: [0.7159, 0.2506, 0.1923, 0.1889], 30: [0.8437, 0.3226, 0.2571, 0.4111]}


def answers(each):
    """Of a collection with no trained weights, so that every machine agrees. With 30 a class it takes glances."""
    images = clusters(range(6), each, noise=0.22, dimension=48)
    images.features[:, 1] += np.random.default_rng(1).normal(0, 0.05, (len(images.labels), 48))
    sums, probes = measure(images.features, images.labels), Embeddings(tuple(images.labels), images.features)
    network = Exemplars(unit(sums.means[:, 0]).astype(np.float32))
    scorer = Scorer(ensemble_of([("e", Expert(network, sums.labels, sums, probes, probes.where(lambda _: False)))]))
    found = [scorer.answer(row) for row in clusters(range(9), 20, seed=5, noise=0.3, dimension=48).features]
    return np.mean([[a.top[0].confidence, a.top[0].score, a.familiarity, a.unknown] for a in found], axis=0).tolist()


@pytest.mark.parametrize("each", RELEASED)
def test_the_same_sums_give_the_answers_that_they_gave_when_released(each):
    assert answers(each) == pytest.approx(RELEASED[each], abs=2e-4)
