"""Inspection through HTTP with default settings: good parts alone, then a few bad ones, then all and one tuning."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import datasets, installations, protocol, serving
from benchmarks.datasets import Item, among
from benchmarks.reporting import describe_machine, heading, row
from pedcc import Client
from pedcc.ml.inspection.curves import auroc
from pedcc.schemas.predictions import Prediction

GOOD = "good"
COLUMNS = "AUROC", "good over the threshold", "good rejected", "bad caught", "mean recall", "peak on the defect"


def masks_in(clone: Path) -> dict[str, Path]:
    """The magnetic tiles' masks, by the digest of their photos."""
    return {hashlib.sha256(p.read_bytes()).hexdigest(): p.with_suffix(".png") for p in clone.glob("MT_*/Imgs/*.jpg")}


def peak_on_defect(answer: Prediction, mask: Path) -> bool:
    """Whether the hottest cell of the heat map holds a pixel of the mask."""
    heatmap = np.array(answer.anomaly.heatmap)
    marked = (np.asarray(Image.open(mask).convert("L")) > 127).astype(np.float32)
    cells = np.asarray(Image.fromarray(marked).resize(heatmap.shape[::-1], Image.Resampling.BOX))
    return bool(cells.ravel()[heatmap.argmax()] > 0)


def asked(client: Client, test: Sequence[Item], masks: dict[str, Path]) -> list[object]:
    """`COLUMNS` in percent, and images a second."""
    client.predict(test[0].data)
    started = time.perf_counter()
    answers = list(client.predict_many((item.data for item in test), heatmap=True))
    speed = len(test) / (time.perf_counter() - started)
    good, scores = np.array([item.label == GOOD for item in test]), np.array([a.anomaly.score for a in answers])
    over = scores > answers[0].anomaly.threshold
    rejected = np.array([answer.unknown or answer.label != GOOD for answer in answers])
    flagged = (
        (answers[at], masks.get(hashlib.sha256(test[at].data).hexdigest())) for at in np.flatnonzero(over & ~good)
    )
    hits = [peak_on_defect(answer, mask) for answer, mask in flagged if mask]
    shares = auroc(scores[good], scores[~good]), over[good].mean(), rejected[good].mean(), rejected[~good].mean()
    recall = protocol.scores([answer.label for answer in answers], test)[0]
    return [*(100 * float(share) for share in shares), recall, 100 * float(np.mean(hits)) if hits else "", speed]


def main() -> None:
    parser = installations.arguments(__doc__)
    parser.add_argument("--masks", type=Path, help="a clone of the magnetic tiles' repository")
    parser.add_argument("--bad", type=int, nargs="*", default=[0, 1, 5, 20], help="numbers of bad examples to try")
    parser.set_defaults(sets=["tiles", "solar", "screws"], normal=GOOD)
    options = parser.parse_args()
    masks = masks_in(options.masks) if options.masks else {}
    describe_machine()
    heading("Inspection", "set", "taught", *COLUMNS, "images a second")
    for name, train, test in protocol.chosen_sets(options):
        bad = [train[at] for at in np.random.default_rng(0).permutation(len(train)) if train[at].label != GOOD]
        if options.bad:
            with serving.service() as service, service.client() as client:
                client.create_collection(client.collection, encoder=options.encoder, normal=GOOD)
                for count in options.bad:
                    client.learn(datasets.as_zip(among(train, [GOOD]) + bad[:count]))
                    row(name, f"good parts and {count} bad", *asked(client, test, masks))
        with installations.prepared(name, train, options) as service:
            row(name, "all", *asked(service.client(), test, masks))


if __name__ == "__main__":
    main()
