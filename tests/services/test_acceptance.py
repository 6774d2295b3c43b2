import numpy as np
import pytest

from pedcc.services.trainer.acceptance import acceptance_report


def test_the_bound_is_clopper_and_pearson_s():
    report = acceptance_report(np.ones(100), np.arange(100) > 1, 0.1)
    assert report.thresholds[0].error_at_most == pytest.approx(0.0616, abs=1e-4)


@pytest.mark.parametrize(("images", "expected"), [(298, None), (299, 0)])
def test_one_percent_takes_299_right_answers(images, expected):
    assert acceptance_report(np.ones(images), np.ones(images, bool), 0.01).accept_above == expected


def test_a_recommended_threshold_holds_on_new_images_though_the_confidence_is_too_high():
    random, holds = np.random.default_rng(0), []

    def answers(count):
        doubts = random.uniform(size=count) ** 6 / 2
        return 1 - doubts / 3, random.uniform(size=count) > doubts

    new, right = answers(200_000)
    for _ in range(200):
        if (threshold := acceptance_report(*answers(1500), 0.01).accept_above) is not None:
            holds.append(np.mean(~right[new >= threshold]) <= 0.01)
    assert len(holds) > 150
    assert np.mean(holds) >= 0.95
