"""`pedcc collections`."""

from typing import Annotated, Literal

import typer

from pedcc.cli.options import NOTHING_TAUGHT, Json, Scoring, Yes, confirm_loss, connect, given, group
from pedcc.cli.output import print_list, print_result, tell

Encoder = Annotated[Literal["fast", "balanced", "accurate", "none"] | None, typer.Option()]
UnknownRate = Annotated[
    str | None, typer.Option(metavar="SHARE|auto", help="The share of taught classes' images to flag as unknown.")
]

app = group("List, create, configure and delete collections.")


@app.callback(invoke_without_command=True)
def list_collections(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        columns = ["name", "encoder", "scoring", "unknown_rate", "version", "classes", "experts"]
        print_list(connect().collections(), columns, as_json, NOTHING_TAUGHT)


@app.command()
def create(
    name: str, encoder: Encoder = None, scoring: Scoring = None, unknown_rate: UnknownRate = None, as_json: Json = False
) -> None:
    """Start an independent recogniser."""
    made = connect().create_collection(name, **given(encoder=encoder, scoring=scoring), **_rate(unknown_rate))
    print_result(made, f"Created {made.name!r}. Teach it with: pedcc learn -c {made.name} FOLDER", as_json)


@app.command("set")
def configure(
    name: str, encoder: Encoder = None, scoring: Scoring = None, unknown_rate: UnknownRate = None, as_json: Json = False
) -> None:
    """Change a collection's settings."""
    changed = connect().configure_collection(name, **given(encoder=encoder, scoring=scoring), **_rate(unknown_rate))
    print_result(changed, f"The collection {changed.name!r} is now at version {changed.version}.", as_json)


@app.command()
def delete(name: str, yes: Yes = False) -> None:
    """Erase a collection, its history and its files."""
    confirm_loss(f"Erase the collection {name!r} for good?", yes)
    connect().delete_collection(name)
    tell("Erased.")


def _rate(text: str | None) -> dict[str, float | None]:
    try:
        return {} if text is None else {"unknown_rate": None if text == "auto" else float(text)}
    except ValueError:
        raise typer.BadParameter(f"--unknown-rate takes a share such as 0.02, or auto, not {text!r}.") from None
