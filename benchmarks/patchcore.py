"""The rival at inspection: anomalib's PatchCore, taught the good parts. It needs `pip install anomalib`."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from torch import Tensor

from benchmarks import offline, protocol
from benchmarks.datasets import Item, among
from benchmarks.inspection import GOOD
from benchmarks.reporting import describe_machine, heading, row
from pedcc.ml.inspection.curves import auroc

SIZE, LAYERS, BATCH = 256, ("layer2", "layer3"), 8
MEAN, STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


def batches(items: Sequence[Item]) -> Iterator[Tensor]:
    for start in range(0, len(items), BATCH):
        pixels = np.stack([offline.pixels_of(item, SIZE) for item in items[start : start + BATCH]])
        yield (torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255 - MEAN) / STD


@torch.no_grad()
def main() -> None:
    parser = protocol.arguments(__doc__)
    parser.add_argument("--backbone", default="wide_resnet50_2")
    parser.add_argument("--coreset", type=float, default=0.01, help="the share of the patches that it keeps")
    parser.set_defaults(sets=["tiles", "solar", "screws"])
    options = parser.parse_args()
    describe_machine()
    heading(f"PatchCore on {options.backbone}", "set", "AUROC", "images a second", "seconds to teach")
    for name, train, test in protocol.chosen_sets(options):
        torch.manual_seed(0)
        model, started = PatchcoreModel(LAYERS, options.backbone), time.perf_counter()
        model.train().feature_extractor.eval()
        for images in batches(among(train, [GOOD])):
            model(images)
        model.subsample_embedding(options.coreset)
        model.eval()
        taught = time.perf_counter()
        scores = torch.cat([model(images).pred_score.flatten() for images in batches(test)]).numpy()
        speed, good = len(test) / (time.perf_counter() - taught), np.array([item.label == GOOD for item in test])
        row(name, 100 * auroc(scores[good], scores[~good]), speed, taught - started)


if __name__ == "__main__":
    main()
