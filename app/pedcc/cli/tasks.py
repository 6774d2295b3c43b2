"""`pedcc tasks`, and how a task is shown."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from pedcc.cli.options import Collection, Json, connect, group
from pedcc.cli.output import count, plain, print_json, print_list, progress_bar, tell
from pedcc.errors import some

if TYPE_CHECKING:
    from pedcc import Client
    from pedcc.schemas.tasks import Task

_SHOWN = 20

app = group("List, follow, cancel and retry tasks.")


@app.callback(invoke_without_command=True)
def list_tasks(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, help="How many of the newest to list.")] = 50,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand is None:
        columns = ["id", "status", "created_at", "accepted", "version", "classes"]
        print_list(islice(connect(collection).tasks(), limit), columns, as_json, "There are no tasks yet.")


@app.command()
def show(task_id: str, as_json: Json = False) -> None:
    """Follow a task to its end, and print what came of it."""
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
    from pedcc.client.client import TaskFailed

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
    if as_json:
        return print_json(task.model_dump(mode="json"))
    lines = [f"Skipped {skip.name}: {skip.reason}" for skip in task.skipped[:_SHOWN]]
    if len(task.skipped) > _SHOWN:
        lines.append(f"…and {len(task.skipped) - _SHOWN:,} more. For all: pedcc tasks show {task.id} --json")
    lines += [f"Warning: {warning}" for warning in task.warnings]
    if task.status == "succeeded":
        learned = f"{count(len(task.classes), 'class')} from {count(task.accepted, 'image')}"
        lines.append(f"Learned {learned}: {some(task.classes, 10)}.")
        lines.append(f"The collection {task.collection!r} is now at version {task.version}.")
    else:
        lines.append(f"Task {task.id} {f'failed: {task.error}' if task.error else f'is {task.status}.'}")
    print("\n".join(map(plain, lines)))
