"""A doubt about a taught photo stands only if a gate without the doubted photos shares it."""

import numpy as np
import pytest

from pedcc.ml.doubts import upheld
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.gate.calibration import Handicap
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.posterior import Gate
from pedcc.ml.gate.statistics import measure
from pedcc.ml.training.experts import Images
from tests.support.features import clusters, expert_for


def second_opinion(labels, features, rows=None, handicaps=()):
    """The rows that are doubted at first, and those that still are."""
    pooled = Pooled.of([("only", expert_for(Images(labels, features), epochs=1))])
    ensemble = Ensemble(pooled)
    rows = rows or [
        found.row for found in ensemble.left_out_answers(features, labels) if found.label != labels[found.row]
    ]
    doubted = Embeddings(tuple(labels), features[:, WHOLE]).rows(rows)
    stands = upheld(pooled, ensemble.calibration, doubted, handicaps)
    return set(rows), {row for row, holds in zip(rows, stands, strict=True) if holds}


def test_right_photos_are_not_doubted_for_the_wrong_labels_beside_them():
    images = clusters(range(3), 8, seed=1, noise=0.05, dimension=96)
    labels = list(images.labels)
    labels[0], labels[8] = labels[8], labels[16]
    first, last = second_opinion(labels, images.features)
    assert first > last == {0, 8}


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [0, 1, 2, 3, 4]])
def test_the_doubts_stand_where_a_class_has_no_other_photo(rows):
    images = clusters(range(3), 4, noise=0.02)
    assert second_opinion(images.labels, images.features, rows)[1] == {0, 1, 2, 3}


def test_an_anomaly_score_counts_in_the_second_opinion_too():
    images = clusters(range(2), 6)
    assert second_opinion(images.labels, images.features, [0, 1], [Handicap(0, 0), Handicap(0, 500)])[1] == {1}


def test_unseen_images_are_read_together_as_they_are_alone():
    taught, unseen = clusters(range(4), 5), clusters(range(4), 2, seed=1).features[:, WHOLE]
    gate = Gate(measure(taught.features[:, WHOLE], taught.labels))
    alone = np.array([gate.read(features) for features in unseen]).swapaxes(0, 1)
    np.testing.assert_allclose(gate.read_unseen(unseen), alone, rtol=1e-3, atol=1e-4)
