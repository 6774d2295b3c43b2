"""`pedcc versions`."""

from itertools import islice
from typing import TYPE_CHECKING

import typer

from pedcc.cli.options import NOTHING_TAUGHT, Collection, Json, Limit, connect, group
from pedcc.cli.output import print_list, print_result
from pedcc.cli.undoing import restore_line

if TYPE_CHECKING:
    from pedcc.schemas.catalogue import VersionInfo

app = group("Show a collection's history, and go back in it.")


@app.callback(invoke_without_command=True)
def list_versions(
    context: typer.Context, limit: Limit = 50, collection: Collection = "default", as_json: Json = False
) -> None:
    if context.invoked_subcommand is None:
        print_list(
            islice(connect(collection).versions(), limit), ["version", "created_at", "change"], as_json, NOTHING_TAUGHT
        )


@app.command()
def restore(version: int, collection: Collection = "default", as_json: Json = False) -> None:
    """Make a new version that is the same as this one."""
    print_change(connect(collection).restore_version(version), collection, as_json)


def print_change(made: VersionInfo, collection: str, as_json: bool, *, undo: bool = True) -> None:
    back = f" {restore_line(made.version - 1, collection)}" * undo
    print_result(made, f"{made.change} This is version {made.version}.{back}", as_json)
