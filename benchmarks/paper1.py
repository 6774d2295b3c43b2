"""The first paper: Table 3 (EMNIST), Table 4 (CIFAR-100) and Algorithm 1."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import datasets, offline
from benchmarks.datasets import Item, among
from benchmarks.reporting import describe_machine, heading, row
from benchmarks.softmax import examples_of, train_softmax
from pedcc.ml.encoders.spec import BALANCED, EncoderSpec
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.training import refinement
from pedcc.ml.training.recipes import Recipe, recipe_for
from tests.support.experts import train_expert

TABLES = {
    "emnist": ["10+10", "20+20", "30+10", "20+10+10", "softmax"],
    "cifar100": ["50+50", "80+20", "40+30+30", "25+25+25+25", "20+20+20+20+20", "subsets"],
}


class Experiment:
    def __init__(self, train: list[Item], test: list[Item], recipe: Recipe, encoder: EncoderSpec | None) -> None:
        self._train, self._test, self._recipe, self._encoder = train, test, recipe, encoder
        self._order = datasets.class_order(train)
        self._expert = cache(self._trained)  # splits share some of their tasks

    def incremental(self, sizes: Sequence[int]) -> list[str]:
        """Accuracy over all classes seen, after each task: plain cosine, then gated. Then the final ECE."""
        pooled, plain, gated = None, [], []
        for labels in datasets.into_tasks(self._order, sizes):
            pooled = Pooled.of([(labels[0], self._expert(tuple(labels)))], pooled)
            ensemble = Ensemble(pooled)
            seen = among(self._test, ensemble.labels)
            plain.append(offline.accuracy(ensemble, seen, gated=False))
            if self._encoder:
                gated.append(offline.accuracy(ensemble, seen))
        error = f"{offline.calibration_error(offline.answers(ensemble, seen), seen):.3f}" if self._encoder else ""
        return [*(" → ".join(f"{figure:.2f}" for figure in figures) for figures in (plain, gated)), error]

    def softmax(self) -> float:
        train, test = (
            examples_of(offline.images_of(items, self._recipe.architecture, spec=None))
            for items in (self._train, self._test)
        )
        return 100 * refinement.accuracy(train_softmax(train, self._recipe), test)

    def subsets(self, size: int, draws: int = 20) -> str:
        """One expert on all classes, by plain cosine, on the images of random subsets."""
        ensemble = Ensemble(Pooled.of([("all", self._expert(tuple(self._order)))]))
        random, figures = np.random.RandomState(size), []
        for _ in range(draws):
            subset = random.choice(self._order, size, replace=False).tolist()
            items = among(self._test, subset)
            figures.append([offline.accuracy(ensemble, items, gated=False, classes=given) for given in ((), subset)])
        return "{:.2f} among all, {:.2f} among the subset".format(*np.mean(figures, axis=0))

    def _trained(self, labels: tuple[str, ...]) -> Expert:
        images = offline.images_of(among(self._train, labels), self._recipe.architecture, spec=self._encoder)
        return train_expert(images, self._recipe, device=offline.encoders().device)[0]


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("set", choices=TABLES)
    parser.add_argument("splits", nargs="*", help="such as 20+10+10, softmax or subsets; by default the whole table")
    parser.add_argument("--architecture")
    parser.add_argument("--preset")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--mirror", action="store_true")
    parser.add_argument("--no-encoder", action="store_true", help="plain cosine only")
    parser.add_argument("--train", type=Path, help="a larger training ZIP, in place of the folder's")
    options = parser.parse_args()

    train, test = datasets.train_and_test(options.data, options.set)
    train, test = (
        [item for item in items if item.label not in datasets.EMNIST_LEFT_OUT]
        for items in (datasets.read(options.train) if options.train else train, test)
    )
    recipe = recipe_for(options.architecture, options.preset, options.epochs, mirror=options.mirror)
    experiment = Experiment(train, test, recipe, None if options.no_encoder else BALANCED)
    describe_machine()
    heading(
        f"{options.set}, {recipe.architecture}, {len(train):,} images",
        "split",
        "plain cosine",
        "gated",
        "ECE",
        "seconds",
    )
    for split in options.splits or TABLES[options.set]:
        started = time.perf_counter()
        if split == "subsets":
            for size in (10, 20, 30):
                row(f"subsets of {size}", experiment.subsets(size), "", "", "")
            continue
        cells = (
            [experiment.softmax(), "", ""]
            if split == "softmax"
            else experiment.incremental([*map(int, split.split("+"))])
        )
        row(split, *cells, round(time.perf_counter() - started))


if __name__ == "__main__":
    main()
