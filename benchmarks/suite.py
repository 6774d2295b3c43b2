"""The suite through HTTP with default settings: each set is taught in five tasks, then asked about its test images."""

from benchmarks import datasets, protocol, serving
from benchmarks.reporting import describe_machine, heading, row

TASKS = 5


def main() -> None:
    parser = protocol.arguments(__doc__)
    parser.add_argument("--encoders", nargs="+", default=[None], help="each is the PEDCC_ENCODER of one run")
    options = parser.parse_args()
    describe_machine()
    heading("The suite", "set", "encoder", "taught", "asked", *protocol.SCORES)
    for encoder in options.encoders:
        with serving.service(encoder=encoder) as service:
            for name, train, test in protocol.chosen_sets(options):
                with service.client(name) as client:
                    for items in datasets.in_tasks(train, TASKS):
                        client.learn(datasets.as_zip(items))
                    answers = [answer.label for answer in client.predict_many(item.data for item in test)]
                    used = next(collection.encoder for collection in client.collections() if collection.name == name)
                row(name, used, len(train), len(test), *protocol.scores(answers, test))


if __name__ == "__main__":
    main()
