import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pedcc.ml.experts.expert import Expert
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import measure, pool
from pedcc.ml.hyperparameters import CALIBRATION_SAMPLE
from tests.support.experts import in_format_1


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 3)), min_size=1, max_size=40), st.integers(0, 99))
def test_pooled_sums_are_the_statistics_of_the_joined_images(images, seed):
    labels, tasks = (np.array(column) for column in zip(*images, strict=True))
    features = np.random.default_rng(seed).normal(3, 2, (len(images), 5))
    pooled = pool(measure(features[tasks == task], labels[tasks == task].tolist()) for task in set(tasks))

    groups = [features[labels == label] for label in sorted(set(labels))]
    assert pooled.labels == tuple(sorted(set(labels)))
    assert pooled.counts.tolist() == [len(group) for group in groups]
    assert pooled.degrees == len(images) - len(groups)
    assert_allclose(pooled.means, [group.mean(axis=0) for group in groups], atol=1e-9)
    assert_allclose(pooled.scatter, sum(len(group) * np.cov(group.T, bias=True) for group in groups), atol=1e-9)


def test_a_sample_of_samples_is_the_sample_of_everything():
    features = np.random.default_rng(0).standard_normal((3 * CALIBRATION_SAMPLE, 4))
    parts = [
        Embeddings(("a",) * len(part), part)
        for part in np.split(features, [CALIBRATION_SAMPLE // 4, 2 * CALIBRATION_SAMPLE])
    ]
    whole = Embeddings.joined(parts).sample()
    assert len(whole.labels) == CALIBRATION_SAMPLE
    assert_array_equal(Embeddings.joined(part.sample() for part in reversed(parts)).sample().features, whole.features)


@given(st.integers(0, 99))
def test_each_view_has_the_sums_that_it_would_have_alone(seed):
    features, labels = np.random.default_rng(seed).normal(3, 2, (12, 2, 5)), list("abc" * 4)
    pooled = pool([measure(features[:7], labels[:7]), measure(features[7:], labels[7:])])
    for view in (0, 1):
        alone = measure(features[:, view], labels)
        assert_allclose(pooled.view(view).means, alone.means, atol=1e-9)
        assert_allclose(pooled.view(view).scatter, alone.scatter, atol=1e-9)


@given(st.integers(1, 60), st.integers(1, 4), st.integers(0, 99))
def test_an_experts_file_keeps_its_scatter(images, classes, seed):
    random = np.random.default_rng(seed)
    features = random.standard_normal((images, 2, 30)) * np.geomspace(1, 1e-3, 30)
    photos = Embeddings(tuple(f"class {n % classes}" for n in range(images)), features)
    sums = measure(photos.features, photos.labels)
    stored = Expert.from_bytes(in_format_1(Expert(None, (), sums, photos, photos)))
    assert_allclose(stored.statistics.scatter, sums.scatter, atol=1e-5)
