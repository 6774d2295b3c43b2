"""A small encoder and a few real photos, so that a tuning takes seconds and has much to gain."""

import hashlib

from benchmarks.datasets import among, class_order, first_of_each, train_and_test
from pedcc.registry.rebuilding import Material

SMALL = "balanced:size=64,depth=4"


def digits(datasets):
    """Training and test images of ten handwritten characters."""
    train, test = train_and_test(datasets, "emnist")
    labels = class_order(train)[:10]
    return first_of_each(among(train, labels), 40), first_of_each(among(test, labels), 10)


def accuracy(client, test):
    answers = client.predict_many(item.data for item in test)
    return sum(answer.label == item.label for answer, item in zip(answers, test, strict=True)) / len(test)


def library(sizes, copies=1):
    def material(label, number, copy):
        group = hashlib.sha256(f"{label} {number}".encode()).hexdigest()
        return Material(f"{group} {copy}", group, "", "", "", str(label), 0, 1, True, "", "folder", True)

    return [material(k, n, copy) for k, size in enumerate(sizes) for n in range(size) for copy in range(copies)]
