import numpy as np
import pytest
from numpy.testing import assert_allclose

from pedcc.ml.gate.posterior import Gate
from pedcc.ml.gate.statistics import measure, positions
from tests.support.features import clusters


@pytest.mark.parametrize("size", [24, 301])
def test_distances_are_mahalanobis_to_centres_of_the_images_length_with_an_allowance_for_small_classes(size):
    images = clusters(range(3), 20, dimension=size)
    sums = measure(images.inputs[17:], images.labels[17:])
    covariance = sums.scatter / (43 - 3)
    precision = np.linalg.inv(0.9 * covariance + 0.1 * covariance.diagonal().mean() * np.eye(size))
    point, centres = (vectors - sums.means.mean(axis=0) / 2 for vectors in (images.inputs[:1], sums.means))

    def squared_lengths(vectors):
        return np.einsum("kd,de,ke->k", vectors, precision, vectors)

    scaled = centres * np.sqrt(squared_lengths(point) / squared_lengths(centres))[:, None]
    expected = squared_lengths(point - scaled) / (1 + 0.35 / np.array([3, 20, 20]))
    assert_allclose(Gate(sums).read(images.inputs[0]).distances, expected, rtol=1e-3)


def test_leave_one_out_agrees_with_fitting_again_without_the_image():
    images = clusters(range(20), 10, dimension=100)
    sums = measure(images.inputs, images.labels)
    quick = Gate(sums).read_without(images.inputs, positions(images.labels, sums.labels))
    for row in (0, 57, 199):
        rest = images.where([other != row for other in range(200)])
        slow = Gate(measure(rest.inputs, rest.labels)).read(images.inputs[row])
        assert_allclose(quick.distances[row], slow.distances, rtol=0.01)
        assert_allclose(quick.similarities[row], slow.similarities, atol=0.01)
        assert Gate(sums).read(images.inputs[row]).distances.min() < 0.7 * slow.distances.min()
