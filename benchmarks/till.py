"""Whether a recommended threshold holds on other images, and whether an export answers as the service does."""

import io
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from benchmarks import installations, protocol, serving, suite
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row, seconds
from pedcc.imaging.decoder import Decoder
from pedcc.ml.encoders.spec import spec_from_json
from pedcc.parallel import each_file
from pedcc.schemas.predictions import Prediction, PredictQuery
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.trainer.acceptance import acceptance_report
from pedcc.services.versions.model import ImageFile, Model
from pedcc.services.versions.sums_cache import load_snapshot
from pedcc.settings import Settings
from tests.support.processes import Service

HALVINGS = 200
THRESHOLDS = "recommended", "of which held", "accepted, in percent", "of which wrong"


def accepting(test: Sequence[Item], answers: Sequence[Prediction], max_error: float) -> list[object]:
    """`THRESHOLDS`. One random half of the images recommends a threshold, and the other half tries it."""
    confidences = np.array([-1 if answer.unknown else answer.confidence for answer in answers])
    right = np.array([answer.label == item.label for answer, item in zip(answers, test, strict=True)])
    tried = []
    for seed in range(HALVINGS):
        first, other = np.array_split(np.random.default_rng(seed).permutation(len(test)), 2)
        if (threshold := acceptance_report(confidences[first], right[first], max_error).accept_above) is not None:
            accepted = right[other][confidences[other] >= threshold]
            tried.append((len(accepted) / len(other), 1 - accepted.mean()))
    if not tried:
        return [0, "", "", ""]
    shares, errors = np.transpose(tried)
    return [len(tried), int(np.sum(errors <= max_error)), 100 * shares.mean(), 100 * errors.mean()]


def whole_image_labels(service: Service, test: Sequence[Item]) -> list[str]:
    """As the service would answer if it took no glance, which an export never does."""
    backend, query = Backend(Settings(data_dir=service.data_dir)), PredictQuery()
    version = backend.catalogue.latest(query.collection)
    snapshot = load_snapshot(backend, version, backend.catalogue.describe(version), None)
    snapshot.ensemble.glance = None
    encoder = encoders_for(backend.settings, backend.tuned_files).get(spec_from_json(snapshot.description.encoder))
    model, decoder = Model(snapshot, encoder, query), Decoder()
    images = [ImageFile(decoder, partial(io.BytesIO, item.data)) for item in test]
    return [answer.label for answer in each_file(model.predict, images, encoder.concurrency)]


def exporting(service: Service, test: Sequence[Item], path: Path) -> list[object]:
    """On plain ONNX Runtime."""
    took, session = seconds(partial(service.client().export, path)), onnxruntime.InferenceSession(path)
    labels = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    images = (np.asarray(Image.open(io.BytesIO(item.data)).convert("RGB")) for item in test)
    exported = [labels[session.run(["confidence"], {"image": image})[0].argmax()] for image in images]
    same = sum(ours == theirs for ours, theirs in zip(exported, whole_image_labels(service, test), strict=True))
    return [f"{same} of {len(test)}", protocol.scores(exported, test)[0], path.stat().st_size / 1e6, took]


def main() -> None:
    parser = installations.arguments(__doc__)
    parser.add_argument("--max-errors", type=float, nargs="+", default=[0.01, 0.05])
    parser.add_argument("--no-export", action="store_true")
    options = parser.parse_args()
    describe_machine()
    for name, train, test in protocol.chosen_sets(options):
        with installations.prepared(name, train, options) as service, serving.scratch() as folder:
            answers, cells = suite.asked(service.client(), test)
            heading(name, *suite.COLUMNS)
            row(*cells)
            heading(f"Thresholds from {HALVINGS} halves", "tolerable error", *THRESHOLDS)
            for max_error in options.max_errors:
                row(max_error, *accepting(test, answers, max_error))
            if not options.no_export:
                heading("The export", "its label is the same", "its mean recall", "MB", "seconds")
                row(*exporting(service, test, folder / "export.onnx"))


if __name__ == "__main__":
    main()
