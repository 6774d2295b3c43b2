"""Whether a recommended threshold holds on other images, and whether an export answers as the service does."""

import io
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from benchmarks import datasets, installations, protocol, serving, suite
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row, seconds
from pedcc import Client
from pedcc.imaging.decoder import Decoder
from pedcc.ml.encoders.spec import spec_from_json
from pedcc.parallel import each_file
from pedcc.schemas.predictions import Prediction, PredictQuery
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.versions.model import ImageFile, Model
from pedcc.services.versions.sums_cache import load_snapshot
from pedcc.settings import Settings
from tests.support.processes import Service


def accepting(client: Client, test: Sequence[Item], answers: Sequence[Prediction], max_error: float) -> list[object]:
    """The threshold from every other image, and the others' share accepted and error."""
    task = client.evaluate(datasets.as_zip(test[::2]), max_error=max_error)
    if (threshold := client.report(task.id).acceptance.accept_above) is None:
        return ["none", "", ""]
    others = zip(answers[1::2], test[1::2], strict=True)
    wrong = [a.label != item.label for a, item in others if a.confidence >= threshold and not a.unknown]
    return [f"{threshold:g}", 100 * len(wrong) / len(test[1::2]), f"{sum(wrong)} of {len(wrong)}"]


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
    parser.add_argument("--max-error", type=float, default=0.01)
    parser.add_argument("--no-export", action="store_true")
    options = parser.parse_args()
    describe_machine()
    exports = "the export's label is the same", "its mean recall", "MB", "seconds"
    heading("At a till", "set", *suite.COLUMNS, "threshold", "accepted", "wrong", *exports)
    for name, train, ordered in protocol.chosen_sets(options):
        test = [ordered[at] for at in np.random.default_rng(0).permutation(len(ordered))]
        with installations.prepared(name, train, options) as service, serving.scratch() as folder:
            answers, cells = suite.asked(client := service.client(), test)
            cells += accepting(client, test, answers, options.max_error)
            row(name, *cells, *([] if options.no_export else exporting(service, test, folder / "export.onnx")))


if __name__ == "__main__":
    main()
