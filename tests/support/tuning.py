"""A small encoder and a few real photos, so that a tuning takes seconds and has much to gain."""

from benchmarks.datasets import among, class_order, first_of_each, train_and_test

SMALL = "balanced:size=64,depth=4"


def digits(datasets):
    """Training and test images of ten handwritten characters."""
    train, test = train_and_test(datasets, "emnist")
    labels = class_order(train)[:10]
    return first_of_each(among(train, labels), 40), first_of_each(among(test, labels), 10)


def accuracy(client, test):
    answers = client.predict_many(item.data for item in test)
    return sum(answer.label == item.label for answer, item in zip(answers, test, strict=True)) / len(test)
