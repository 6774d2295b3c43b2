import numpy as np
import pytest

from pedcc.ml.scorer import Scorer
from tests.support.features import clusters, ensemble_of, expert_for


def taught(noise):
    tasks = [clusters(range(first, first + 10), 40, first, noise, dimension=64) for first in (0, 10)]
    return ensemble_of((str(number), expert_for(task, epochs=20)) for number, task in enumerate(tasks))


def ask(ensemble, classes, noise, **options):
    images, asking = clusters(classes, 50, 99, noise, dimension=64), Scorer(ensemble, **options)
    return images.labels, [asking.answer(features) for features in images.features]


@pytest.mark.parametrize("noise", [0.15, 0.3, 0.4])
def test_mean_confidence_follows_accuracy_on_new_images(noise):
    labels, answers = ask(taught(noise), range(20), noise)
    accuracy = np.mean([answer.top[0].label == label for answer, label in zip(answers, labels, strict=True)])
    assert np.mean([answer.top[0].confidence for answer in answers]) == pytest.approx(accuracy, abs=0.06)


def test_untaught_classes_are_unknown_and_the_rate_moves_the_threshold():
    ensemble = taught(0.1)

    def flagged(classes, rate=None):
        return np.mean([answer.unknown for answer in ask(ensemble, classes, 0.1, unknown_rate=rate)[1]])

    assert flagged(range(20)) < 0.03
    assert flagged(range(30, 40)) > 0.95
    assert flagged(range(20), 0.3) == pytest.approx(0.3, abs=0.07)
    assert flagged(range(30, 40), 0) == 0


def test_one_stray_photo_among_few_does_not_let_strangers_in():
    images = clusters(range(2), 6, noise=0.03, dimension=200)
    images.features[0] = clusters([40], 1, dimension=200, noise=0.03).features[0]
    scorer = Scorer(ensemble_of([("e", expert_for(images))]))
    strangers, known = (clusters(classes, 5, seed=9, noise=0.03, dimension=200) for classes in ([20, 21], [0, 1]))
    assert all(scorer.answer(features).unknown for features in strangers.features)
    assert sum(scorer.answer(features).unknown for features in known.features) <= 2
