"""The time from an upload of 200 new photos to a right answer, beside the time to predict them."""

import time

import numpy as np

from benchmarks import datasets, load, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from tests.support.processes import Service


def learning_and_predicting(service: Service, items: list[Item]) -> tuple[float, float]:
    client, archive, started = service.client(), datasets.as_zip(items), time.perf_counter()
    client.learn(archive)
    assert client.predict(items[0].data).label == items[0].label
    learning = time.perf_counter() - started
    return learning, load.drive(service.port, (item.data for item in items), 8, 600).seconds


def main() -> None:
    train = datasets.read(datasets.arguments(__doc__).parse_args().data / "grocery-train.zip")
    describe_machine()
    heading("Medians of five tasks", "seconds to a right answer", "to predict them", "ratio", "MB, gateway and trainer")
    with serving.service() as service:
        batches = [datasets.first_of_each(items, 25)[:200] for items in datasets.split_by_class(train, 6)]
        learning, predicting = np.median([learning_and_predicting(service, items) for items in batches][1:], axis=0)
        row(learning, predicting, learning / predicting, round(serving.megabytes(*service.family())))


if __name__ == "__main__":
    main()
