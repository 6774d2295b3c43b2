"""`pedcc tasks`, and how a task is shown."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import typer

from pedcc.cli.options import Collection, Json, Limit, connect, group
from pedcc.cli.output import count, plain, print_json, print_list, print_some, progress_bar, tell
from pedcc.cli.report import print_report
from pedcc.cli.undoing import restore_line, undo_task_line
from pedcc.cli.versions import print_change
from pedcc.errors import Conflict, some

if TYPE_CHECKING:
    from pedcc import Client
    from pedcc.schemas.reports import Report, TuningReport
    from pedcc.schemas.tasks import Skipped, Task

app = group("List, follow, cancel, retry and undo tasks.")


@app.callback(invoke_without_command=True)
def list_tasks(
    context: typer.Context,
    limit: Limit = 50,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand is None:
        columns = ["id", "kind", "status", "created_at", "accepted", "removed", "version", "classes"]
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


@app.command()
def undo(task_id: str, collection: Collection = "default", as_json: Json = False) -> None:
    """Take back one task alone, and keep those after it."""
    client = connect(collection)
    client.collection = client.task(task_id).collection
    print_change(client.undo(task_id), client.collection, as_json)


def show_queued(client: Client, task: Task, wait: bool, as_json: bool) -> None:
    if wait:
        follow(client, task.id, as_json)
    else:
        show_task(client, task, as_json)


def follow(client: Client, task_id: str, as_json: bool) -> None:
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


def show_task(client: Client, task: Task, as_json: bool) -> None:
    report, absence = _report_of(client, task)
    if as_json:
        return print_json(task.model_dump(mode="json") | {"report": report and report.model_dump()})
    print_skipped(task.skipped, f"pedcc tasks show {task.id} --json")
    for warning in task.warnings:
        print(plain(f"Warning: {warning}"))
    if task.status != "succeeded":
        return print(plain(f"Task {task.id} {f'{task.status}: {task.error}' if task.error else f'is {task.status}.'}"))
    tuning = report and report.tuning
    for line in _tuned(task, tuning) if tuning else _outcome(task):
        print(plain(line))
    if report and not tuning:
        print_report(report)
    elif absence:
        print(plain(absence))


def tally(new: int, already_taught: int, moved: int, removed: int) -> str:
    counts = {"already taught": already_taught, "moved from another class": moved, "removed": removed}
    return ", ".join([count(new, "new image"), *(f"{n:,} {what}" for what, n in counts.items() if n)]) + "."


def print_skipped(skipped: Sequence[Skipped], way_to_all: str) -> None:
    print_some([f"Skipped {skip.name}: {skip.reason}" for skip in skipped], way_to_all)


def _report_of(client: Client, task: Task) -> tuple[Report | None, str]:
    """The report, or why a task that had one has none."""
    if task.status != "succeeded" or task.kind not in ("learn", "evaluate", "tuning"):
        return None, ""
    try:
        return client.report(task.id), ""
    except Conflict as error:
        return None, str(error)


def _tuned(task: Task, tuning: TuningReport) -> Iterator[str]:
    yield tuning.summary
    if tuning.published:
        yield f"The collection {task.collection!r} is now at version {task.version}."
        if tuning.reversible:
            yield restore_line((task.version or 1) - 1, task.collection)


def _outcome(task: Task) -> Iterator[str]:
    collection = f"collection {task.collection!r}"
    if task.kind == "evaluate":
        yield f"Scored version {task.version} of the {collection}."
    elif task.kind == "tuning":
        yield f"The tuning of the {collection} ended at version {task.version}."
    elif task.kind == "rebuild":
        yield f"Rebuilt the {collection}, as version {task.version}. Undoing it takes back any later change too."
        yield restore_line((task.version or 1) - 1, task.collection)
    elif task.kind == "learn" and not (task.expert_id or task.removed):
        yield f"Nothing new: {count(task.already_taught, 'image')} already taught. No class has changed."
    else:
        if task.kind == "change":
            yield f"Relabelled {count(task.relabelled, 'image')} and removed {task.removed:,}."
        elif task.accepted and task.already_taught:  # `classes` also has those that gained nothing
            yield f"Learned {count(task.accepted, 'image')}."
        elif task.accepted:
            learned = f"{count(len(task.classes), 'class')} from {count(task.accepted, 'image')}"
            yield f"Learned {learned}: {some(task.classes, 10)}."
        elif task.expert_id:
            yield f"Learned {count(len(task.classes), 'class')} again: {some(task.classes, 10)}."
        if task.kind == "learn" and (task.already_taught or task.relabelled or task.removed):
            yield tally(task.accepted - task.relabelled, task.already_taught, task.relabelled, task.removed)
        yield f"The {collection} is now at version {task.version}."
        yield undo_task_line(task.id, task.collection)
