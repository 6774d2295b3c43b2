"""`pedcc learn`."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal

import typer

from pedcc.cli.options import Collection, Json, Paths, connect
from pedcc.cli.output import progress_bar
from pedcc.cli.tasks import follow, show_task


def learn(
    paths: Paths,
    label: Annotated[str | None, typer.Option(help="One label for every image.")] = None,
    labels_from: Annotated[
        Literal["top", "parent"] | None, typer.Option(help="Which nested folder is the label.")
    ] = None,
    name_encoding: Annotated[str | None, typer.Option(help="The code page of names that are not UTF-8.")] = None,
    option: Annotated[
        list[str] | None,
        typer.Option("--option", "-o", metavar="NAME=VALUE", help="Any task option, such as epochs=20."),
    ] = None,
    wait: Annotated[bool, typer.Option(help="Follow the task to its end.")] = True,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Teach folders or archives that hold a folder for each class."""
    options = {"labels_from": labels_from, "name_encoding": name_encoding} | dict(map(_parsed, option or []))
    with connect(collection) as client:
        with progress_bar() as show:
            task = client.submit(
                paths, label, {name: value for name, value in options.items() if value is not None}, show
            )
        if wait:
            follow(client, task.id, as_json)
        else:
            show_task(client, task, as_json)


def _parsed(option: str) -> tuple[str, Any]:
    name, equals, value = option.partition("=")
    if not equals:
        raise typer.BadParameter(f"{option!r} is not NAME=VALUE.")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value
