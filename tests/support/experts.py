"""Experts that carry their own sums, and their files as release 0.1 wrote them. The benchmarks use these too."""

import numpy as np

from pedcc.ml.experts.expert import Expert
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import measure
from pedcc.ml.tensor_files import pack
from pedcc.ml.training.experts import train_on
from pedcc.ml.training.recipes import Recipe


def train_expert(images, recipe=Recipe(), *, corrected=(), **options):
    """The expert and its rounds of refinement. The images of `corrected` labels are only remembered."""
    taught = images.where([label not in corrected for label in images.labels])
    network, outputs, rounds = train_on(taught, recipe, **options) if taught.labels else (None, (), [])
    probes = Embeddings(tuple(taught.labels), taught.features).sample()
    corrections = Embeddings(tuple(images.labels), images.features).where(lambda label: label in corrected)
    return Expert(network, outputs, measure(images.features, images.labels), probes, corrections), rounds


def in_format_1(expert):
    sums, network = expert.statistics, expert.network
    description = {
        "format": 1,
        "architecture": network.architecture if network else "correction",
        "labels": sums.labels,
        "degrees": sums.degrees,
        "outputs": expert.outputs,
        "probes": expert.probes.labels,
        "corrections": expert.corrections.labels,
    }
    tensors = {
        "counts": sums.counts,
        "means": sums.means.astype(np.float32),
        "scatter_factor": _factor(sums.scatter, sums.degrees).astype(np.float32),
        "probes": expert.probes.features,
        "corrections": expert.corrections.features,
    }
    weights = {f"network/{name}": value for name, value in network.tensors().items()} if network else {}
    return pack(description, weights | tensors)


def _factor(scatter, degrees):
    """Rows [rank, views, D] that have this scatter."""
    if not scatter.any():
        return np.empty((0, *scatter.shape[:-1]))
    # A few more random directions than the rank span it all, and leave a far smaller matrix to decompose.
    directions = np.random.default_rng(0).standard_normal((scatter.shape[-1], min(degrees + 8, scatter.shape[-1])))
    basis = np.linalg.qr(scatter @ directions).Q
    values, vectors = np.linalg.eigh(basis.swapaxes(1, 2) @ scatter @ basis)
    kept = (values > 1e-12 * max(values.max(), 1)).any(axis=0)
    return np.moveaxis(basis @ (vectors * np.sqrt(np.maximum(values, 0))[:, None])[..., kept], -1, 0)
