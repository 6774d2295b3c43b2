"""`pedcc keys`."""

from typing import Annotated, Literal

import typer

from pedcc.cli.options import Json, connect, group
from pedcc.cli.output import print_json, print_list, tell

app = group("List, create and revoke keys.")


@app.callback(invoke_without_command=True)
def list_keys(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        columns = ["id", "role", "collection", "name", "created_at"]
        print_list(connect().keys(), columns, as_json, "There is only the admin key. Add one: pedcc keys create ROLE")


@app.command()
def create(
    role: Annotated[Literal["predict", "teach", "monitor"], typer.Argument()],
    name: Annotated[str | None, typer.Option(help="To recognise the key by.")] = None,
    collection: Annotated[str | None, typer.Option("--collection", "-c", help="The only one that it opens.")] = None,
    as_json: Json = False,
) -> None:
    """Print a new key, this once."""
    key = connect().create_key(role, name=name, collection=collection)
    if as_json:
        return print_json(key.model_dump(mode="json"))
    print(key.key)
    tell(f"Keep it now: it cannot be shown again. To revoke it: pedcc keys revoke {key.id}")


@app.command()
def revoke(key_id: str) -> None:
    """Stop a key from working, at once."""
    connect().revoke_key(key_id)
    tell("Revoked.")
