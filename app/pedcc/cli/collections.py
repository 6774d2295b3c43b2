"""`pedcc collections`."""

from typing import Annotated, Any

import typer

from pedcc.cli.options import NOTHING_TAUGHT, Json, Scoring, Yes, confirm_loss, connect, given, group
from pedcc.cli.output import print_list, print_result, tell
from pedcc.names import EncoderName

Encoder = Annotated[EncoderName | None, typer.Option()]
UnknownRate = Annotated[
    str | None, typer.Option(metavar="SHARE|auto", help="The share of taught classes' images to flag as unknown.")
]
PixelRange = Annotated[
    str | None, typer.Option(metavar="LOW,HIGH|auto", help="Black and white in 16-bit and float images.")
]

app = group("List, create, configure and delete collections.")


@app.callback(invoke_without_command=True)
def list_collections(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        columns = ["name", "encoder", "scoring", "unknown_rate", "version", "classes", "experts"]
        print_list(connect().collections(), columns, as_json, NOTHING_TAUGHT)


@app.command()
def create(
    name: str,
    encoder: Encoder = None,
    scoring: Scoring = None,
    unknown_rate: UnknownRate = None,
    pixel_range: PixelRange = None,
    as_json: Json = False,
) -> None:
    """Start an independent recogniser."""
    settings = given(encoder=encoder, scoring=scoring) | _rate(unknown_rate) | range_setting(pixel_range)
    made = connect().create_collection(name, **settings)
    print_result(made, f"Created {made.name!r}. Teach it with: pedcc learn -c {made.name} FOLDER", as_json)


@app.command("set")
def configure(
    name: str,
    encoder: Encoder = None,
    scoring: Scoring = None,
    unknown_rate: UnknownRate = None,
    pixel_range: PixelRange = None,
    as_json: Json = False,
) -> None:
    """Change a collection's settings."""
    settings = given(encoder=encoder, scoring=scoring) | _rate(unknown_rate) | range_setting(pixel_range)
    changed = connect().configure_collection(name, **settings)
    print_result(changed, f"The collection {changed.name!r} is now at version {changed.version}.", as_json)


@app.command()
def delete(name: str, yes: Yes = False) -> None:
    """Erase a collection, its history, its files and its keys."""
    confirm_loss(f"Erase the collection {name!r} for good?", yes)
    connect().delete_collection(name)
    tell("Erased.")


def range_setting(text: str | None) -> dict[str, Any]:
    if text is None or text == "auto":
        return {"pixel_range": None} if text else {}
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter(f"--pixel-range takes two numbers such as 0,4095, or auto, not {text!r}.") from None
    return {"pixel_range": [low, high]}


def _rate(text: str | None) -> dict[str, Any]:
    try:
        return {} if text is None else {"unknown_rate": None if text == "auto" else float(text)}
    except ValueError:
        raise typer.BadParameter(f"--unknown-rate takes a share such as 0.02, or auto, not {text!r}.") from None
