"""The suite through HTTP with default settings: each set is taught in five tasks, asked, tuned once and asked again."""

import time
from collections.abc import Sequence

from benchmarks import datasets, offline, protocol, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from pedcc import Client
from pedcc.schemas.reports import TuningReport
from pedcc.schemas.tasks import ENDED
from tests.support.processes import Service

TASKS = 5
SURE = 0.99


def teach(client: Client, items: Sequence[Item], tasks: int = TASKS) -> None:
    for part in datasets.in_tasks(items, tasks):
        client.learn(datasets.as_zip(part))


def asked(client: Client, test: Sequence[Item]) -> list[object]:
    """The scores, the calibration error, the wrong among the sure answers, and images a second in one batch."""
    started = time.perf_counter()
    answers = list(client.predict_many(item.data for item in test))
    speed = len(test) / (time.perf_counter() - started)
    sure = [a.label != i.label for a, i in zip(answers, test, strict=True) if a.confidence >= SURE and not a.unknown]
    error = f"{offline.calibration_error(answers, test):.3f}"
    return [*protocol.scores([a.label for a in answers], test), error, f"{sum(sure)} of {len(sure)}", round(speed)]


def tuned(service: Service, client: Client, **options: object) -> tuple[TuningReport, float, float]:
    """With its minutes, and the most gigabytes that the service's processes held together."""
    started, task, peak, stages = time.perf_counter(), client.tune(wait=False, **options), 0.0, {}
    while (task := client.task(task.id, wait=1)).status not in ENDED:
        peak = max(peak, serving.megabytes(*service.family()))
        stages.setdefault(task.progress.stage, round(time.perf_counter() - started))
    report = client.report(client.wait(task.id).id).tuning
    print(f"<!-- {report.summary} {report.steps} steps. Stages began at {stages}. -->", flush=True)
    return report, (time.perf_counter() - started) / 60, peak / 1000


def main() -> None:
    parser = protocol.arguments(__doc__)
    parser.add_argument("--encoder", help="for the tuning")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--prefer")
    options = parser.parse_args()
    describe_machine()
    columns = *protocol.SCORES, "calibration error", f"wrong at {SURE}", "images a second", "minutes", "GB"
    heading("The suite", "set", "encoder", *columns)
    for name, train, test in protocol.chosen_sets(options):
        with serving.service() as service, service.client() as client:
            teach(client, train)
            row(name, "untuned", *asked(client, test), "", "")
            report, *costs = tuned(
                service, client, encoder=options.encoder, minutes=options.minutes, prefer=options.prefer
            )
            if report.published:
                row(name, f"tuned {report.after.encoder}", *asked(client, test), *costs)
            else:
                row(name, "kept", *[""] * (len(columns) - len(costs)), *costs)


if __name__ == "__main__":
    main()
