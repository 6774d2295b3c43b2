"""The sums that a collection answers by: those of its images and of release 0.1's experts together."""

import numpy as np

from pedcc.ml.gate.statistics import pool


def sums_of(installation, collection="default"):
    snapshot = installation.snapshot(collection)
    images, experts = snapshot.base
    labels = snapshot.description.labels
    parts = [experts and experts.pooled.statistics, images.statistics and images.statistics.relabelled(labels)]
    return pool(part for part in parts if part and part.labels)


def assert_same_sums(found, wanted, digits=1e-3):
    assert (found.labels, found.counts.tolist(), found.degrees) == (
        wanted.labels,
        wanted.counts.tolist(),
        wanted.degrees,
    )
    assert np.abs(found.means - wanted.means).max() < digits * np.abs(wanted.means).max()
    assert np.abs(found.scatter - wanted.scatter).max() < digits * np.abs(wanted.scatter).max()
