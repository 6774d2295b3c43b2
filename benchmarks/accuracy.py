"""Final accuracy with default settings. The first rows teach and ask the running service over HTTP."""

from collections.abc import Sequence

from benchmarks import baselines, datasets, offline, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from pedcc import Client
from pedcc.ml.encoders.views import WHOLE


def few_of_every_other(train: list[Item]) -> list[Item]:
    """Half of the classes keep two or three images."""
    order = datasets.class_order(train)
    few = (datasets.first_of_each(datasets.among(train, order[start::4]), count) for start, count in ((1, 2), (3, 3)))
    return [*datasets.among(train, order[::2]), *(item for items in few for item in items)]


def over_http(client: Client, tasks: Sequence[list[Item]], test: list[Item]) -> float:
    for items in tasks:
        client.learn(datasets.as_zip(items))
    return offline.percent_right([answer.label for answer in client.predict_many(item.data for item in test)], test)


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("--served", type=int, choices=range(3), default=2, help="how many rows go through the service")
    options = parser.parse_args()
    describe_machine()
    heading("Final accuracy", "set", "tasks", "pedcc", "the gate alone", "plain cosine", "nearest class mean", "10-NN")
    runs = [("grocery", 10, False), ("cifar100", 10, False), ("grocery", 10, True), ("cifar100", 10, True)]
    with serving.service() as service:
        for number, (name, count, few) in enumerate([*runs, ("grocery", 5, False), ("grocery", 81, False)]):
            train, test = datasets.train_and_test(options.data, name)
            train = few_of_every_other(train) if few else train
            tasks, features = (
                datasets.split_by_class(train, count),
                [offline.features_of(s)[:, WHOLE] for s in (train, test)],
            )
            ensemble, served = offline.taught(tasks), number < options.served
            row(
                f"{name}, half of the classes with 2–3 images" if few else name,
                count,
                over_http(service.client(name), tasks, test) if served else offline.accuracy(ensemble, test),
                offline.gate_accuracy(ensemble, test),
                offline.accuracy(ensemble, test, gated=False),
                *(
                    offline.percent_right(rule(train, *features), test)
                    for rule in (baselines.nearest_mean, baselines.nearest_neighbours)
                ),
            )


if __name__ == "__main__":
    main()
