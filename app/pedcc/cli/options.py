"""What several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pedcc import Client

Collection = Annotated[
    str, typer.Option("--collection", "-c", envvar="PEDCC_COLLECTION", help="An independent recogniser.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Paths = Annotated[list[Path], typer.Argument(exists=True, metavar="PATH...", show_default=False)]
DataDir = Annotated[Path | None, typer.Option(help="Where the registry, the experts and the admin key are kept.")]


def connect(collection: str = "default") -> "Client":
    from pedcc import Client

    return Client(collection=collection)


def group(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, rich_markup_mode=None)
