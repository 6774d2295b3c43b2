"""Made-up encoder features, for tests of the mathematics."""

import numpy as np

from pedcc.arrays import unit
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.training.experts import Images
from pedcc.ml.training.recipes import recipe_for
from tests.support.experts import train_expert


def both_views(features):
    return np.stack([features, features], axis=-2).astype(np.float32)


def clusters(classes, each, seed=0, noise=0.15, dimension=24):
    """Images around one fixed point for each class. Both views see the same."""
    random = np.random.default_rng(seed)
    labels = [f"class {k:02}" for k in classes for _ in range(each)]
    means = [unit(np.random.default_rng([1, k]).standard_normal(dimension)) for k in classes]
    features = np.repeat(means, each, axis=0) + noise * random.standard_normal((len(labels), dimension))
    return Images(labels, both_views(features))


def expert_for(images, epochs=60, **options):
    return train_expert(images, recipe_for(epochs=epochs), **options)[0]


def ensemble_of(experts, **options):
    return Ensemble(Pooled.of(experts), **options)
