"""`pedcc tasks`, and how a task is shown."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

import typer

from pedcc.cli.options import Collection, Json, Limit, connect, group
from pedcc.cli.output import count, plain, print_json, print_list, progress_bar, tell
from pedcc.cli.report import print_report
from pedcc.errors import some

if TYPE_CHECKING:
    from pedcc import Client
    from pedcc.schemas.tasks import Skipped, Task

_SHOWN = 20

app = group("List, follow, cancel and retry tasks.")


@app.callback(invoke_without_command=True)
def list_tasks(
    context: typer.Context,
    limit: Limit = 50,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand is None:
        columns = ["id", "kind", "status", "created_at", "accepted", "version", "classes"]
        print_list(islice(connect(collection).tasks(), limit), columns, as_json, "There are no tasks yet.")


@app.command()
def show(task_id: str, as_json: Json = False) -> None:
    """Follow a task to its end, and print its report."""
    follow(connect(), task_id, as_json)


@app.command()
def cancel(task_id: str, as_json: Json = False) -> None:
    """Stop a task that has not ended."""
    client = connect()
    show_task(client, client.cancel(task_id), as_json)


@app.command()
def retry(task_id: str, as_json: Json = False) -> None:
    """Run a failed or cancelled task again, from its kept upload."""
    client = connect()
    follow(client, client.retry(task_id).id, as_json)


def follow(client: "Client", task_id: str, as_json: bool) -> None:
    from pedcc.client.teaching import TaskFailed

    try:
        with progress_bar() as on_progress:
            task = client.wait(task_id, on_progress)
    except TaskFailed as failure:
        show_task(client, failure.task, as_json)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        tell(f"The task goes on. To stop it: pedcc tasks cancel {task_id}")
        raise
    show_task(client, task, as_json)


def show_task(client: "Client", task: "Task", as_json: bool) -> None:
    report = client.report(task.id) if task.status == "succeeded" else None
    if as_json:
        return print_json(task.model_dump(mode="json") | {"report": report and report.model_dump()})
    print_skipped(task.skipped, f"pedcc tasks show {task.id} --json")
    for warning in task.warnings:
        print(plain(f"Warning: {warning}"))
    if report is None:
        return print(plain(f"Task {task.id} {f'{task.status}: {task.error}' if task.error else f'is {task.status}.'}"))
    if task.kind == "learn":
        learned = f"{count(len(task.classes), 'class')} from {count(task.accepted, 'image')}"
        print(plain(f"Learned {learned}: {some(task.classes, 10)}."))
        print(f"The collection {task.collection!r} is now at version {task.version}.")
    else:
        print(f"Scored version {task.version} of the collection {task.collection!r}.")
    print_report(report)


def print_skipped(skipped: Sequence["Skipped"], way_to_all: str) -> None:
    for skip in skipped[:_SHOWN]:
        print(plain(f"Skipped {skip.name}: {skip.reason}"))
    if len(skipped) > _SHOWN:
        print(f"…and {len(skipped) - _SHOWN:,} more. For all: {way_to_all}")
