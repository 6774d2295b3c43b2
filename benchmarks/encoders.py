"""Final accuracy in ten tasks with each encoder, beside the rival's own features and rule."""

import numpy as np

from benchmarks import datasets, offline, rival_models
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from pedcc.ml.encoders.spec import ENCODERS, EncoderSpec
from pedcc.ml.encoders.views import GLANCE

SPECS = {name: spec for name, spec in ENCODERS.items() if spec}


def ours(train: list[Item], test: list[Item], spec: EncoderSpec) -> tuple[float, float, float]:
    """The accuracy, the percentage of images that a glance settles, and the accuracy if no glance is taken."""
    ensemble = offline.taught(datasets.in_ten_tasks(train), spec)
    with_glances, glance, settled = offline.accuracy(ensemble, test, spec=spec), ensemble.glance, 0.0
    if glance:
        glances = offline.features_of(test, spec)[:, GLANCE]
        settled = 100 * float(np.mean([glance.is_sure(glance.gate.read(row), None) for row in glances]))
    ensemble.glance = None
    return with_glances, settled, offline.accuracy(ensemble, test, spec=spec)


def theirs(train: list[Item], test: list[Item]) -> float:
    return offline.percent_right(rival_models.vit_answers(rival_models.vit() / "int8.onnx", train, test), test)


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("sets", nargs="+", help="NAME, for NAME-train.zip and NAME-test.zip")
    parser.add_argument("--encoders", nargs="+", choices=[*SPECS, "rival"], default=[*SPECS, "rival"])
    parser.add_argument("--each", type=int, default=10**9, help="the most images a class, in both splits")
    options = parser.parse_args()
    describe_machine()
    heading("Final accuracy", "set", "encoder", "accuracy", "settled by a glance", "accuracy without glances")
    for name in options.sets:
        train, test = (datasets.first_of_each(s, options.each) for s in datasets.train_and_test(options.data, name))
        for encoder in options.encoders:
            row(name, encoder, *([theirs(train, test)] if encoder == "rival" else ours(train, test, SPECS[encoder])))


if __name__ == "__main__":
    main()
