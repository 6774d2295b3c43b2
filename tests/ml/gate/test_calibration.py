import numpy as np
import pytest

from pedcc.ml.gate.calibration import Calibration
from pedcc.ml.gate.posterior import Comparison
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


def test_a_tuned_encoder_s_sure_mistakes_lower_its_highest_confidence():
    random = np.random.default_rng(0)

    def readings(count):
        """Of images with any lead, 4% of which lead for the wrong class."""
        targets, distances = random.integers(0, 20, count), random.uniform(900, 1100, (count, 20))
        leaders = np.where(random.random(count) < 0.04, (targets + 1) % 20, targets)
        distances[np.arange(count), leaders] = random.uniform(300, 900, count)
        return targets, Comparison(distances, np.zeros_like(distances))

    probes, (targets, new) = readings(600), readings(3000)
    plain, hedged = (Calibration(*probes, np.full(20, 30), hedged=h).confidences(new.distances) for h in (False, True))
    assert hedged.sum(axis=1) == pytest.approx(1)
    right = [own[np.arange(len(targets)), targets] for own in (plain, hedged)]
    assert -np.log(right[1]).mean() < -0.7 * np.log(right[0]).mean()
    assert np.mean(hedged.max(axis=1) >= 0.99) < 0.7 * np.mean(plain.max(axis=1) >= 0.99)
