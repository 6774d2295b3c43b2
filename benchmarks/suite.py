"""The suite through HTTP with default settings: each set is taught in five tasks, asked, tuned once and asked again."""

import time
from collections.abc import Sequence

from benchmarks import offline, protocol, serving
from benchmarks.datasets import Item
from benchmarks.installations import teach, tuned, tuning_arguments
from benchmarks.reporting import describe_machine, heading, row
from pedcc import Client
from pedcc.schemas.predictions import Prediction

SURE = 0.99
COLUMNS = *protocol.SCORES, "calibration error", f"wrong at {SURE}", "images a second"


def asked(client: Client, test: Sequence[Item]) -> tuple[list[Prediction], list[object]]:
    """The answers, and their `COLUMNS`."""
    started = time.perf_counter()
    answers = list(client.predict_many(item.data for item in test))
    speed = len(test) / (time.perf_counter() - started)
    sure = [a.label != i.label for a, i in zip(answers, test, strict=True) if a.confidence >= SURE and not a.unknown]
    error = f"{offline.calibration_error(answers, test):.3f}"
    scores = protocol.scores([answer.label for answer in answers], test)
    return answers, [*scores, error, f"{sum(sure)} of {len(sure)}", round(speed)]


def main() -> None:
    parser = tuning_arguments(__doc__)
    parser.add_argument("--tuned-only", action="store_true")
    options = parser.parse_args()
    describe_machine()
    heading("The suite", "set", "encoder", *COLUMNS, "minutes", "GB")
    for name, train, test in protocol.chosen_sets(options):
        with serving.service() as service, service.client() as client:
            teach(client, train)
            if not options.tuned_only:
                row(name, "untuned", *asked(client, test)[1], "", "")
            report, *costs = tuned(
                service, client, encoder=options.encoder, minutes=options.minutes, prefer=options.prefer
            )
            if report.published or options.tuned_only:
                row(
                    name,
                    f"tuned {report.after.encoder}" if report.published else "kept",
                    *asked(client, test)[1],
                    *costs,
                )
            else:
                row(name, "kept", *[""] * len(COLUMNS), *costs)


if __name__ == "__main__":
    main()
