import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcc.ml.experts.centres import evenly_distributed_centres


def pair_cosines(count, dimension):
    centres = evenly_distributed_centres(count, dimension).astype(float)
    return (centres @ centres.T)[np.triu_indices(count, 1)]


@given(st.integers(2, 130), st.integers(-1, 40))
def test_up_to_one_more_than_the_dimension_they_form_the_regular_simplex(count, spare):
    assert pair_cosines(count, count + spare) == pytest.approx(-1 / (count - 1), abs=1e-6)


@pytest.mark.parametrize(("count", "dimension"), [(4, 2), (5, 3), (66, 64), (128, 64)])
def test_up_to_twice_the_dimension_they_meet_rankins_bound(count, dimension):
    assert pair_cosines(count, dimension).max() == 0


@pytest.mark.parametrize(("count", "dimension", "optimum"), [(5, 2, 72), (50, 2, 7.2), (8, 3, 74.858), (12, 3, 63.435)])
def test_beyond_that_they_come_within_a_percent_of_the_known_optima(count, dimension, optimum):
    assert np.degrees(np.arccos(pair_cosines(count, dimension).max())) == pytest.approx(optimum, rel=0.01)


@given(st.integers(1, 40), st.integers(1, 12))
def test_any_count_and_dimension_gives_the_same_unit_vectors_every_time(count, dimension):
    centres = evenly_distributed_centres(count, dimension)
    assert centres.shape == (count, dimension)
    assert np.linalg.norm(centres, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(centres, evenly_distributed_centres(count, dimension))
