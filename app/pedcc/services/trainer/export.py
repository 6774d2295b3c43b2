"""Export one version, as a program of its own, so that torch never stays in a gateway.

It reads the settings from standard input, and takes the collection's name and id, the version and a file to write.
A refusal is written there in its place.
"""

import json
import logging
import os
import sys
import warnings
from pathlib import Path

from pedcc.arrays import shape_of
from pedcc.errors import PedccError
from pedcc.ml.encoders.backbones import load_network
from pedcc.ml.encoders.spec import spec_from_json
from pedcc.ml.export.graph import Asking, Graph
from pedcc.ml.export.onnx_file import to_onnx
from pedcc.registry.catalogue import Version
from pedcc.schemas.exports import ExportedClass, ExportInfo
from pedcc.services.admin.exports import REFUSED
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.tasks.protocol import SETTINGS
from pedcc.services.versions.sums_cache import load_snapshot
from pedcc.settings import Settings


def exported(backend: Backend, collection: str, version: Version) -> bytes:
    described = backend.catalogue.describe(version)
    snapshot, spec = load_snapshot(backend, version, described, None), spec_from_json(described.encoder)
    ensemble, inspector, settings = snapshot.ensemble, snapshot.inspector, described.settings
    assert spec
    assert ensemble
    experts = {output.label: expert_id for expert_id, stored in described.experts.items() for output in stored.outputs}
    classes = [(label, described.classes[label]) for label in ensemble.labels]
    info = ExportInfo(
        collection=collection,
        version=version.number,
        shape=shape_of(spec.input_size),
        settings=settings,
        anomaly_threshold=inspector.threshold if inspector else None,
        classes=[
            ExportedClass(label=at, metadata=c.metadata, group=c.group, expert_id=experts[at]) for at, c in classes
        ],
    )
    network = load_network(spec, encoders_for(backend.settings, backend.tuned_files).weights(spec))
    graph = Graph(network, spec, ensemble, inspector, Asking(settings.scoring == "gated", settings.unknown_rate))
    return to_onnx(graph, settings.region, {"labels": json.dumps(ensemble.labels), "pedcc": info.model_dump_json()})


if __name__ == "__main__":
    os.nice(10)  # predictions come first
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)  # the exporter's, about its own workings
    name, collection_id, number, path = sys.argv[1:]
    try:
        backend = Backend(Settings(**SETTINGS.validate_json(sys.stdin.buffer.read())))
        Path(path).write_bytes(exported(backend, name, Version(collection_id, int(number))))
    except PedccError as error:
        Path(path).write_text(str(error))
        sys.exit(REFUSED)
