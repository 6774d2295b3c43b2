"""Plot final accuracy against the number of tasks that the same images arrive in."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import baselines, datasets, offline
from benchmarks.reporting import heading, row
from pedcc.ml.encoders.views import WHOLE

RIVALS = {"nearest class mean": baselines.nearest_mean, "10-NN": baselines.nearest_neighbours}


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/accuracy-by-tasks.png"))
    options = parser.parse_args()
    figure = Figure(figsize=(10, 4), layout="constrained")
    heading("Final accuracy", "set", "tasks", "default", "plain cosine")
    for name, panel in zip(("grocery", "cifar100"), figure.subplots(1, 2, sharey=True), strict=True):
        train, test = datasets.train_and_test(options.data, name)
        counts, figures = [1, 2, 5, 10, 20, 40], []
        for count in counts:
            ensemble = offline.taught(datasets.split_by_class(train, count))
            figures.append([offline.accuracy(ensemble, test, gated=gated) for gated in (True, False)])
            row(name, count, *figures[-1])
        panel.plot(counts, figures, "o-", label=["pedcc, default", "plain cosine"])
        for rival, rule in RIVALS.items():
            level = offline.percent_right(rule(train, *(offline.features_of(s)[:, WHOLE] for s in (train, test))), test)
            panel.plot(counts, [level] * len(counts), "--", label=rival)
        panel.set(title=name, xscale="log", xlabel="tasks", xticks=counts, xticklabels=counts, ylabel="accuracy (%)")
        panel.minorticks_off()
        panel.legend()
    figure.savefig(options.plot, dpi=90)


if __name__ == "__main__":
    main()
