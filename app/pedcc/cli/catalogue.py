"""`pedcc experts` and `pedcc classes`."""

import typer

from pedcc.cli.options import Collection, Json, connect, group
from pedcc.cli.output import print_json, print_list

_NOTHING = "Nothing has been taught yet. Start with: pedcc learn FOLDER"

experts = group("List and inspect experts.")
classes = group("List classes.")


@experts.callback(invoke_without_command=True)
def list_experts(context: typer.Context, collection: Collection = "default", as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        columns = ["id", "created_at", "architecture", "images", "classes"]
        print_list(connect(collection).experts(), columns, as_json, _NOTHING)


@experts.command()
def show(expert_id: str, collection: Collection = "default") -> None:
    """Print an expert's classes, settings and metrics."""
    print_json(connect(collection).expert(expert_id).model_dump(mode="json"))


@classes.callback(invoke_without_command=True)
def list_classes(context: typer.Context, collection: Collection = "default", as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        print_list(connect(collection).classes(), ["id", "label", "images", "metadata"], as_json, _NOTHING)
