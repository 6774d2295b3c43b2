from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcc.ml.training import distances


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30), st.sampled_from([4, 8, 1024]))
def test_dist_bt_is_the_mean_over_all_pairs_of_images_whatever_the_block_size(targets, block):
    targets = np.array(targets)
    features = np.random.default_rng(len(targets)).standard_normal((len(targets), 3))
    with patch.object(distances, "_BLOCK", block):
        matrix, closest = distances.distance_matrix(features, targets, 7), distances.closest_pairs(features, targets, 3)

    expected = {
        (a, b): np.mean([np.linalg.norm(x - y) for x in features[targets == a] for y in features[targets == b]])
        for a, b in combinations(sorted(set(targets)), 2)
    }
    for (a, b), distance in expected.items():
        assert matrix[a, b] == pytest.approx(distance)
        assert matrix[b, a] == pytest.approx(distance)
    assert [pair[:2] for pair in closest] == sorted(expected, key=expected.get)[:3]
    assert np.isnan(matrix).all(axis=1).tolist() == [k not in targets for k in range(7)]
