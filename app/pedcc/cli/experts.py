"""`pedcc experts`."""

from typing import Annotated

import typer

from pedcc.cli.options import NOTHING_TAUGHT, Collection, Json, Yes, confirm_loss, connect, group
from pedcc.cli.output import print_json, print_list
from pedcc.cli.versions import print_change

app = group("List, inspect and remove experts.")


@app.callback(invoke_without_command=True)
def list_experts(context: typer.Context, collection: Collection = "default", as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        columns = ["id", "created_at", "architecture", "images", "classes"]
        print_list(connect(collection).experts(), columns, as_json, NOTHING_TAUGHT)


@app.command()
def show(expert_id: str, collection: Collection = "default") -> None:
    """Print an expert's classes, settings and metrics."""
    print_json(connect(collection).expert(expert_id).model_dump(mode="json"))


@app.command()
def remove(
    expert_id: str,
    purge: Annotated[bool, typer.Option("--purge", help="Also erase it and its photos, for good.")] = False,
    yes: Yes = False,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Answer as if its task had never been sent."""
    if purge:
        loss = "No version that needs it can be restored."
        confirm_loss(f"Erase this expert for good, with the photos that only its task sent? {loss}", yes)
    print_change(connect(collection).remove_expert(expert_id, purge=purge), collection, as_json, undo=not purge)
