"""The second paper, Tables 1 and 2: refinement against plain training for the same number of epochs."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import datasets, offline
from benchmarks.reporting import describe_machine, heading, row
from benchmarks.softmax import examples_of, train_softmax
from pedcc.ml.training.classifiers import Classifier
from pedcc.ml.training.distances import distance_matrix
from pedcc.ml.training.fitting import Examples, Fitter
from pedcc.ml.training.recipes import Recipe, recipe_for
from pedcc.ml.training.refinement import accuracy, phase_schedules, refine

EPOCHS = {"mnist": (100, 200), "letters": (500, 500)}  # special, global


def control(basic: Classifier, training: Examples, recipe: Recipe) -> Classifier:
    """One round's two phases, with the same restarts of the rate, but on all classes."""
    model = copy.deepcopy(basic)
    for number, schedule in enumerate(phase_schedules(recipe)):
        Fitter(recipe).fit(model, training, schedule, f"control {number}")
    return model


def heat_maps(models: dict[str, Classifier], validation: Examples, labels: list[str], path: Path) -> None:
    figure = Figure(figsize=(10, 4.6 * len(models)), layout="constrained")
    targets = validation.targets.cpu().numpy()
    for (name, model), panels in zip(models.items(), figure.subplots(len(models), 2), strict=True):
        distances = distance_matrix(model.deep_features(validation.inputs).cpu().numpy(), targets, len(labels))
        mistakes = np.zeros_like(distances)
        np.add.at(mistakes, (targets, model.answers(validation.inputs).cpu().numpy()), 1)
        for panel, matrix, title, colours in zip(
            panels, (distances, mistakes), ("dist_bt", "confusions"), ("Blues_r", "Reds"), strict=True
        ):
            np.fill_diagonal(matrix, np.nan)
            figure.colorbar(panel.imshow(matrix, cmap=colours), shrink=0.8)
            ticks = range(len(labels))
            panel.set(title=f"{name}: {title}", xticks=ticks, yticks=ticks, xticklabels=labels, yticklabels=labels)
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--plots", type=Path, default=Path("docs/images"))
    options = parser.parse_args()
    describe_machine()
    for name, (special, overall) in EPOCHS.items():
        splits = [datasets.read(options.data / f"{name}.zip", split) for split in ("train", "val", "test")]
        training, validation, test = (examples_of(offline.images_of(s, "lenet", spec=None)) for s in splits)
        labels = sorted({item.label for item in splits[0]})
        heading(f"{name}: test accuracy", "seed", "M0", "control", "method", "method − control", "underfitting set")
        figures = []
        for seed in range(options.seeds):
            recipe = replace(recipe_for(preset="paper2", seed=seed), special_epochs=special, global_epochs=overall)
            basic = train_softmax(training, recipe)
            refined, rounds = refine(basic, training, validation, Fitter(recipe))
            m0, plain, method = (100 * accuracy(m, test) for m in (basic, control(basic, training, recipe), refined))
            figures.append([m0, plain, method, method - plain])
            chosen = next(round.underfitting for round in rounds if round.kept)
            row(
                seed,
                *figures[-1],
                f"{' '.join(labels[k] for k in chosen) or 'none: M0 kept'}, {len(rounds) - 1} rounds",
            )
            if seed == 0:
                heat_maps({"M0": basic, "refined": refined}, validation, labels, options.plots / f"paper2-{name}.png")
        row("mean ± sd", *(f"{column.mean():.2f} ± {column.std(ddof=1):.2f}" for column in np.array(figures).T), "")


if __name__ == "__main__":
    main()
