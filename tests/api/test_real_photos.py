from benchmarks.datasets import among, as_zip, class_order, first_of_each, train_and_test


def test_groceries_taught_a_few_classes_at_a_time_are_recognised_better_than_by_plain_cosine(client, datasets):
    train, test = train_and_test(datasets, "grocery")
    client.create_collection(client.collection, encoder="balanced")
    labels = class_order(train)[:12]
    for start in range(0, 12, 2):
        client.learn(as_zip(first_of_each(among(train, labels[start : start + 2]), 10)))
    questions = as_zip(first_of_each(among(test, labels), 8))
    gated, plain = (client.report(client.evaluate(questions, scoring=rule).id).accuracy for rule in ("gated", "cosine"))
    assert plain < gated
    assert gated > 0.85
