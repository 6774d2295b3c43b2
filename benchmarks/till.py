"""Whether a recommended threshold holds on other images, and whether an export answers as the service does."""

import io
import json
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from benchmarks import datasets, protocol, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from benchmarks.suite import teach, tuned
from pedcc import Client


def accepting(client: Client, test: Sequence[Item], max_error: float) -> list[object]:
    """The threshold from one half of the images, and the other half's share accepted and error."""
    shuffled = [test[at] for at in np.random.default_rng(0).permutation(len(test))]
    task = client.evaluate(datasets.as_zip(shuffled[::2]), max_error=max_error)
    if (threshold := client.report(task.id).acceptance.accept_above) is None:
        return ["none", "", ""]
    client.configure_collection(client.collection, accept_above=threshold)
    answers = zip(client.predict_many(item.data for item in shuffled[1::2]), shuffled[1::2], strict=True)
    wrong = [answer.label != item.label for answer, item in answers if answer.accepted]
    return [f"{threshold:g}", 100 * len(wrong) / len(shuffled[1::2]), f"{sum(wrong)} of {len(wrong)}"]


def exporting(client: Client, test: Sequence[Item], path: Path) -> list[object]:
    """On plain ONNX Runtime. The service's answers may be a glance's, which an export never takes."""
    started = time.perf_counter()
    client.export(path)
    seconds, session = time.perf_counter() - started, onnxruntime.InferenceSession(path)
    labels = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    images = (np.asarray(Image.open(io.BytesIO(item.data)).convert("RGB")) for item in test)
    exported = [labels[session.run(["confidence"], {"image": image})[0].argmax()] for image in images]
    served = [answer.label for answer in client.predict_many(item.data for item in test)]
    same = sum(ours == theirs for ours, theirs in zip(exported, served, strict=True))
    return [f"{same} of {len(test)}", path.stat().st_size / 1e6, seconds]


def main() -> None:
    parser = protocol.arguments(__doc__)
    parser.add_argument("--part", choices=["accept", "export"], required=True)
    parser.add_argument("--max-error", type=float, default=0.01)
    parser.add_argument("--untuned", action="store_true")
    options = parser.parse_args()
    describe_machine()
    columns = {"accept": ["threshold", "accepted", "wrong"], "export": ["the same label", "MB", "seconds"]}
    heading("At a till", "set", *columns[options.part])
    for name, train, test in protocol.chosen_sets(options):
        with serving.service() as service, service.client() as client, serving.scratch() as folder:
            teach(client, train)
            if not options.untuned:
                tuned(service, client)
            if options.part == "accept":
                row(name, *accepting(client, test, options.max_error))
            else:
                row(name, *exporting(client, test, folder / "export.onnx"))


if __name__ == "__main__":
    main()
